"""Scoring the stored networks of runs that an earlier release finished."""

import logging
import math
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import sqlalchemy as sa
from threadpoolctl import threadpool_limits

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import pluralise
from swarmsweep.db import bulk, setups
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.connection import Session
from swarmsweep.study import plugins
from swarmsweep.trainer.outcome import final_measures
from swarmsweep.trainer.problems.network.data import Split, network_for
from swarmsweep.trainer.problems.network.fit import Fit
from swarmsweep.trainer.problems.network.measures import HALVES, MEASURES, SCORES
from swarmsweep.trainer.problems.network.settings import NetworkSettings

CHUNK_RUNS = 500
CHUNK_SECONDS = 2  # the server ends a transaction that stays silent for long
SAME_NETWORK = 1e-6  # relative difference in e_g

_WANTED = (*SCORES, *HALVES, *(measure for measure in MEASURES if measure.name == "e_g"))

log = logging.getLogger(__name__)


def _unscored(session: Session) -> Iterator[tuple[Any, setups.Setup, list[bytes]]]:
    runs = session.run(
        """SELECT run.id, seed, fold, e_g FROM result JOIN run ON run.id = run_id JOIN setup ON setup.id = setup_id
        WHERE coalesce(accuracy, mae) IS NULL AND e_g IS NOT NULL ORDER BY dataset_id, seed"""
    ).all()
    if len(runs) > CHUNK_RUNS:
        log.warning("Adding the newer measures to %s.", pluralise(len(runs), "stored run"))
    for chunk in bulk.chunks(runs, CHUNK_RUNS):
        ids, weights = [run.id for run in chunk], {run.id: list[bytes]() for run in chunk}
        for run_id, row in session.run(
            "SELECT run_id, weights FROM network WHERE run_id IN :ids ORDER BY member", ids=ids
        ):
            weights[run_id].append(row)
        of_runs = setups.of_runs(session, ids)
        yield from ((run, of_runs[run.id], weights[run.id]) for run in chunk)


def _store(session: Session, rows: list[dict[str, Any]]) -> None:
    changes = ", ".join(f"{each.name} = :{each.name}" for each in (*SCORES, *HALVES))
    if rows:
        session.connection.execute(sa.text(f"UPDATE result SET {changes} WHERE run_id = :id"), rows)
    else:
        session.run("SELECT 1")


@np.errstate(all="ignore")
@threadpool_limits.wrap(1)
def add_scores(session: Session) -> None:
    """A run whose activation is missing, or has other code now, is left as it is."""
    plugins.load()
    dataset, rows, left, written = lru_cache(1)(lambda key: load_dataset(session, key)), [], 0, time.monotonic()
    for run, (_, dataset_id, settings, _), members in _unscored(session):
        assert isinstance(settings, NetworkSettings)
        try:
            split = Split(data := dataset(dataset_id), settings, run.seed, run.fold)
            network = network_for(data, settings, split.train.inputs.shape[1])
            weights = np.array([np.frombuffer(member, settings.precision) for member in members])
            found = final_measures(_WANTED, Fit.of(data, network, split, weights), settings)
        except KeyError, SwarmsweepError:
            found = {}
        if math.isclose(found.get("e_g") or 0, run.e_g, rel_tol=SAME_NETWORK) and found:
            rows.append(found | {"id": run.id})
        else:
            left += 1
        if len(rows) == CHUNK_RUNS or time.monotonic() - written > CHUNK_SECONDS:
            _store(session, rows)
            rows, written = [], time.monotonic()
    _store(session, rows)
    if left:
        log.warning("%s need plug-in code that is not installed, and lack the newer measures.", pluralise(left, "run"))
