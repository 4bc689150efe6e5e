"""From cells to the rows that store them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import msgspec

from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.core.versions import METHOD_VERSION
from swarmsweep.db.columns import Column
from swarmsweep.db.submission import StagedCell
from swarmsweep.study import identity, plugins
from swarmsweep.study.cell import Cell
from swarmsweep.study.tune import TUNING
from swarmsweep.trainer import cost
from swarmsweep.trainer.optimiser import optimiser_of
from swarmsweep.trainer.problem import ProblemData, problem_for
from swarmsweep.trainer.recorder import chosen_measures

_encoder = msgspec.json.Encoder(enc_hook=lambda number: number.item())  # a plug-in's default may be numpy's


def as_json(value: Any) -> str:
    return _encoder.encode(value).decode()


def _declarations(settings: Settings) -> Iterator[Parameter | Measure]:
    """What the views must show of such a run."""
    yield from map(registry.parameter, settings)
    yield from (measure for measure in registry.components["measure"].values() if not measure.optional)
    yield from (*chosen_measures(settings), *(registry.measures[name] for name in optimiser_of(settings).observes))


class Stager:
    """For one study's data sets, by name."""

    def __init__(self, data: Mapping[str, ProblemData], ids: Mapping[str, str] | None = None) -> None:
        self.data, self.ids = data, ids or {name: identity.dataset_id(each) for name, each in data.items()}
        self._shown: dict[str, Parameter | Measure] = {}
        self._by_shape: dict[object, tuple[Any, ...]] = {}

    @property
    def columns(self) -> list[Column]:
        """The parameters and measures of the cells staged so far."""
        return list(map(Column.of, self._shown.values()))

    def setup_id(self, cell: Cell) -> str:
        return identity.setup_id(self.ids[cell.dataset], cell.settings)

    def staged(self, cells: Iterable[Cell]) -> Iterator[StagedCell]:
        check_unchanged = cache(plugins.check_unchanged)
        for cell in cells:
            dataset_id, settings = self.ids[cell.dataset], cell.settings
            if (key := (dataset_id, cell.shape)) not in self._by_shape:
                for plugin in registry.plugins_in(settings).items():
                    check_unchanged(*plugin)
                estimate = cost.estimate(problem_for(self.data[cell.dataset], settings))
                self._by_shape[key] = identity.shape_id(dataset_id, settings), *estimate
                self._shown |= {each.name: each for each in _declarations(settings)}
            yield StagedCell(
                cell.dataset,
                cell.position,
                cell.config_id,
                cell.levels.get("variant"),
                as_json(cell.levels),
                self.setup_id(cell),
                cell.replicate_set,
                cell.round,
                cell.race,
                cell.levels.get(TUNING),
                dataset_id,
                as_json(dict(settings.items())),
                METHOD_VERSION,
                *self._by_shape[key],
            )
