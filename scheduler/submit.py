"""From a study to its stored runs."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from typing import Any, NamedTuple

import msgspec

from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.core.versions import METHOD_VERSION
from swarmsweep.db import submission, views
from swarmsweep.db.arrays import store_dataset
from swarmsweep.db.columns import Column
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.submission import RunEstimate, StagedCell
from swarmsweep.scheduler.batching import priority
from swarmsweep.study import identity, plugins
from swarmsweep.study.study import Study
from swarmsweep.trainer import cost
from swarmsweep.trainer.optimiser import optimiser_of
from swarmsweep.trainer.problem import problem_for
from swarmsweep.trainer.recorder import chosen_measures

_encode = msgspec.json.Encoder(enc_hook=lambda number: number.item()).encode  # a plug-in's default may be numpy's


class Submitted(NamedTuple):
    study_id: int
    priority: int
    estimated: RunEstimate
    kept_as: str | None  # the name now held by an earlier form of the study, if this one drops runs

    @property
    def notice(self) -> str | None:
        return (
            self.kept_as and f"This no longer covers all of the stored study, which stays, paused, as {self.kept_as!r}."
        )


def _dataset_ids(study: Study) -> dict[str, str]:
    return {name: identity.dataset_id(source.data) for name, source in study.datasets.items()}


def _declarations(settings: Settings) -> Iterator[Parameter | Measure]:
    """What the views must show of such a run."""
    yield from map(registry.parameter, settings)
    yield from (measure for measure in registry.components["measure"].values() if not measure.optional)
    yield from (*chosen_measures(settings), *(registry.measures[name] for name in optimiser_of(settings).observes))


def _staged_cells(study: Study, dataset_ids: dict[str, str], shown: dict[str, Any]) -> Iterator[StagedCell]:
    """Also gathers, in `shown`, the parameters and measures of these runs."""
    by_shape: dict[object, tuple[Any, ...]] = {}
    check_unchanged = cache(plugins.check_unchanged)
    for cell in study.cells():
        dataset_id, settings = dataset_ids[cell.dataset], cell.settings
        if (key := (dataset_id, cell.shape)) not in by_shape:
            for plugin in registry.plugins_in(settings).items():
                check_unchanged(*plugin)
            estimate = cost.estimate(problem_for(study.datasets[cell.dataset].data, settings))
            by_shape[key] = identity.shape_id(dataset_id, settings), *estimate
            shown |= {each.name: each for each in _declarations(settings)}
        yield StagedCell(
            cell.dataset,
            cell.position,
            cell.config_id,
            cell.levels.get("variant"),
            _encode(cell.levels).decode(),
            identity.setup_id(dataset_id, settings),
            cell.replicate_set,
            cell.round,
            dataset_id,
            _encode(dict(settings.items())).decode(),
            METHOD_VERSION,
            *by_shape[key],
        )


def dry_run(session: Session, study: Study) -> RunEstimate:
    estimated = submission.stage(session, _staged_cells(study, _dataset_ids(study), {}), study.replicates())
    submission.displaced(session, study.name)
    return estimated


def setup_ids(study: Study) -> set[str]:
    dataset_ids = _dataset_ids(study)
    return {identity.setup_id(dataset_ids[cell.dataset], cell.settings) for cell in study.cells()}


def submit(database: Database, study: Study) -> Submitted:
    """Store the study and its new runs in one transaction."""
    dataset_ids = _dataset_ids(study)
    definition = {
        "description": study.description,
        "datasets": list(study.datasets),
        "factors": study.factors,
        "comparisons": [asdict(spec) for spec in study.comparisons],
        "defaults": {name: dict(source.defaults) for name, source in study.datasets.items()},
        "code": {code.name: {"version": code.version, "sources": code.sources} for code in study.code},
        "inputs": [str(file) for file in (*study.input_files, *(code.file for code in study.code))],
    }
    with database.write() as session:
        session.lock_structure()
        shown: dict[str, Any] = {}
        estimated = submission.stage(session, _staged_cells(study, dataset_ids, shown), study.replicates())
        views.extend(session, map(Column.of, shown.values()))
        for name, source in study.datasets.items():
            store_dataset(session, dataset_ids[name], source.data)
        rank = priority(estimated.seconds)
        study_id, kept_as = submission.store(session, study.name, definition, study.source, rank, estimated.new)
    return Submitted(study_id, rank, estimated, kept_as)
