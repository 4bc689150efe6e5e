"""Training on one core against PySwarms and JAX: CPU milliseconds per run, all three traces recorded.

python benchmarks/training.py [baseline] [velocity] [--avx2]
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import geometric_mean

import processor  # noqa: F401  # first: it sets the core and the instructions

# isort: split
import floors
import peers
from common import ARGUMENTS, QUICK, bundled, print_header, print_row

from swarmsweep.datasets.built_in import built_in
from swarmsweep.study.file import parse
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.routes import LITERT, available_routes
from swarmsweep.trainer.training import train
from swarmsweep.worker.machine import cpu_name

RUNS = 2 if QUICK else 30
PYSWARMS_RUNS = 2
JAX_WIDTHS = (2,) if QUICK else (5, 30)  # runs per vmap: the faster counts


def cpu_ms(work: Callable[[], object], runs: int) -> float:
    began = time.process_time()
    work()
    return (time.process_time() - began) * 1000 / runs


def shortened(runs: Sequence[Run], iterations: int) -> list[Run]:
    return [run._replace(settings=run.settings.replace(iterations=iterations)) for run in runs]


def ours(data: Dataset, runs: Sequence[Run], route: str | None = None) -> float:
    return cpu_ms(partial(train, data, runs, route), len(runs))


def numpy_alone(data: Dataset, runs: Sequence[Run]) -> float:
    """On the route of an installation without the extra `fast`."""
    return ours(data, runs, next(route for route in available_routes("float32") if route != LITERT))


def pyswarms(data: Dataset, runs: Sequence[Run]) -> float:
    peers.pyswarms_run(data, shortened(runs, 2)[0])  # its imports are not timed
    return cpu_ms(lambda: [peers.pyswarms_run(data, run) for run in runs], len(runs))


def jax(data: Dataset, runs: Sequence[Run], widths: Sequence[int] = JAX_WIDTHS) -> Callable[[], float]:
    """Compile, which is not timed. The call that is returned times it, at the better of these vmap widths."""
    compiled = {width: peers.jax_runs(data, runs[:width]) for width in widths}
    return lambda: min(cpu_ms(work, width) for width, work in compiled.items())


def compare(name: str) -> None:
    study = parse(bundled(name), name)
    ratios = (f"{peer} / {own}" for own in ("fast", "numpy") for peer in ("PySwarms", "JAX"))
    print_header(name, "fast", "numpy alone", "PySwarms", "JAX", "floor", "bound", *ratios)
    rows = []
    for dataset, (data, *_) in list(study.datasets.items())[: 1 if QUICK else None]:
        cells = [c for c in study.cells() if c.dataset == dataset and c.settings["algorithm"] == "pso"]
        # As a sweep is batched: one configuration's seeds, or one seed's configurations.
        runs = [Run(cells[0].settings, n) if len(cells) == 1 else Run(cells[n].settings, 0) for n in range(RUNS)]
        times = _times(data, runs)
        rows.append((*times, *(peer / own for own in times[:2] for peer in times[2:4])))
        print_row(dataset, *rows[-1])
    print_row("geometric mean", *map(geometric_mean, zip(*rows, strict=True)))


def _times(data: Dataset, runs: Sequence[Run]) -> tuple[float, ...]:
    settings, drawing = runs[0].settings, len({run.seed for run in runs}) / len(runs)
    floor = floors.evaluation_seconds(data, settings)
    bound = floors.evaluation_seconds(data, settings, True) + drawing * floors.move_seconds(data, settings)
    least = (1000 * settings["evaluations"] * seconds for seconds in (floor, bound))
    return ours(data, runs), numpy_alone(data, runs), pyswarms(data, runs[:PYSWARMS_RUNS]), jax(data, runs)(), *least


if __name__ == "__main__":
    print(cpu_name())
    assert LITERT in available_routes("float32"), "install the extra `fast`"
    ours(
        built_in("iris"), [Run(next(parse(bundled("quickstart"), "quickstart").cells()).settings, 0)]
    )  # no import is timed
    for each in ARGUMENTS or ["baseline", "velocity"][QUICK:]:
        compare(each)
