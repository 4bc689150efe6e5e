"""One run's state as named arrays: all that it needs to go on elsewhere with the same bits."""

from collections.abc import Mapping

import numpy as np

from swarmsweep.core.arrays import Array, rows_of
from swarmsweep.trainer.search import Search


def save(search: Search, run: int) -> dict[str, Array]:
    saved = {"progress": np.array([search.iteration, search.evaluations])}
    saved |= {name: values[rows_of(run, search.size, values)].copy() for name, values in search.arrays()}
    for purpose, stream in search.streams.items():
        saved[f"{purpose}.generators"], saved[f"{purpose}.unused"] = stream.save(rows_of(run, search.size, stream))
    return saved


def restore(search: Search, run: int, saved: Mapping[str, Array]) -> None:
    """All runs of a search must have been saved at one iteration."""
    search.iteration, search.evaluations = saved["progress"].tolist()
    for name, values in search.arrays():
        values[rows_of(run, search.size, values)] = saved[name]
    for purpose, stream in search.streams.items():
        stream.restore(rows_of(run, search.size, stream), saved[f"{purpose}.generators"], saved[f"{purpose}.unused"])
