"""From a study to its stored runs."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from typing import Any, NamedTuple

from swarmsweep.db import submission, views
from swarmsweep.db.arrays import store_dataset
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.submission import StagedCell, Tally
from swarmsweep.scheduler.batching import priority
from swarmsweep.study import identity, plugins
from swarmsweep.study.study import Study
from swarmsweep.trainer import cost
from swarmsweep.trainer.catalogue import PARAMETERS, PLUGINS, traced_by
from swarmsweep.trainer.versions import METHOD_VERSION


class Submitted(NamedTuple):
    study_id: int
    priority: int
    tally: Tally
    kept_as: str | None  # the name now held by an earlier form of the study, if this one drops runs

    @property
    def notice(self) -> str | None:
        return (
            self.kept_as and f"This no longer covers all of the stored study, which stays, paused, as {self.kept_as!r}."
        )


def _dataset_ids(study: Study) -> dict[str, str]:
    return {name: identity.dataset_id(source.data) for name, source in study.datasets.items()}


def _staged_cells(study: Study, dataset_ids: dict[str, str], columns: dict[str, str]) -> Iterator[StagedCell]:
    """Also gathers, in `columns`, what the views must show of these runs."""
    by_shape: dict[object, tuple[Any, ...]] = {}
    check_plugins = cache(plugins.check_unchanged)
    for cell in study.cells():
        dataset_id, settings = dataset_ids[cell.dataset], cell.settings
        if (key := (dataset_id, cell.shape)) not in by_shape:
            check_plugins(settings.get(PLUGINS.name))
            estimate = cost.estimate(study.datasets[cell.dataset].data, settings)
            by_shape[key] = identity.shape_id(dataset_id, settings), *estimate
            columns |= {name: PARAMETERS.get(name, PLUGINS).kind.__name__ for name in settings}
            columns |= dict.fromkeys(traced_by(settings), views.TRACED)
        yield StagedCell(
            cell.dataset,
            cell.position,
            cell.config_id,
            cell.levels.get("variant"),
            json.dumps(cell.levels),
            identity.setup_id(dataset_id, settings),
            dataset_id,
            json.dumps(settings),
            METHOD_VERSION,
            *by_shape[key],
        )


def dry_run(session: Session, study: Study) -> Tally:
    tally = submission.stage(session, _staged_cells(study, _dataset_ids(study), {}), study.seeds)
    submission.displaced(session, study.name)
    return tally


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
        "comparisons": [asdict(question) for question in study.comparisons],
        "inputs": [str(file) for file in study.input_files],
    }
    with database.write() as session:
        session.lock_structure()
        columns: dict[str, str] = {}
        tally = submission.stage(session, _staged_cells(study, dataset_ids, columns), study.seeds)
        views.extend(session, columns)
        for name, source in study.datasets.items():
            store_dataset(session, dataset_ids[name], source.data)
        rank = priority(tally.seconds)
        study_id, kept_as = submission.store(session, study.name, definition, study.source, rank, tally.new)
    return Submitted(study_id, rank, tally, kept_as)
