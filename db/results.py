"""Storing and loading what runs leave: their results."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from swarmsweep.core.versions import KERNEL_VERSION
from swarmsweep.db import bulk, provenance
from swarmsweep.db.claims import Claim, lock_held
from swarmsweep.db.columns import HALVES, MEMBER_MEASURES, RESULT_MEASURES
from swarmsweep.db.connection import Session
from swarmsweep.db.provenance import Segment
from swarmsweep.db.reading import StoredRun
from swarmsweep.trainer.outcome import Outcome

_COLUMNS = (*RESULT_MEASURES, *HALVES)


class Finished(NamedTuple):
    outcome: Outcome
    seconds: float
    route: str | None = None
    resumed_from: Sequence[Segment] = ()  # earlier segments, if their arithmetic was another


def commit(session: Session, finished: Mapping[Claim, Finished], worker_id: str) -> int:
    """Store the results whose claims still stand, and return how many those were."""
    held = lock_held(session, finished)
    session.run("DELETE FROM checkpoint WHERE run_id IN :ids", ids=held)
    session.run("UPDATE run SET state = 'done', lease_until = NULL, error = NULL WHERE id IN :ids", ids=held)
    now = session.run("SELECT {now}").scalar_one()
    by_id = {claim.run_id: (claim, *each) for claim, each in finished.items()}
    results, traces, networks, optional = [], [], [], []
    for claim, outcome, seconds, route, resumed_from in (by_id[run_id] for run_id in held):
        results.append(
            {
                "run_id": claim.run_id,
                **{name: outcome.measures.get(name) for name in _COLUMNS},
                "overflowed": outcome.overflowed,
                "seconds": seconds,
                "iterations": len(outcome.traces["e_t"]),
                "evaluations": outcome.evaluations,
                "model": json.dumps(outcome.model),
                "kernel_version": KERNEL_VERSION,
                "route": route,
                "resumed_from": provenance.to_json(resumed_from) if resumed_from else None,
                "worker_id": worker_id,
                "attempts": claim.attempt,
                "finished_at": now,
            }
        )
        traces += [(claim.run_id, name, points) for name, points in outcome.traces.items()]
        optional += [
            (claim.run_id, name, value)
            for name, value in outcome.measures.items()
            if value is not None and name not in _COLUMNS
        ]
        for member, (weights, errors) in enumerate(zip(outcome.weights, outcome.members, strict=True)):
            networks.append((claim.run_id, member, weights.tobytes(), *map(errors.get, MEMBER_MEASURES)))
    if held:
        bulk.insert(session, "result", list(results[0]), (list(row.values()) for row in results))
        bulk.insert(session, "trace", ("run_id", "name", "points"), traces)
        bulk.insert(session, "network", ("run_id", "member", "weights", *MEMBER_MEASURES), networks)
        bulk.insert(session, "measure", ("run_id", "name", "value"), optional)
    return len(held)


def load_outcome(session: Session, run: StoredRun) -> Outcome:
    """A finished run's outcome, as the trainer gave it."""
    run_id, precision = run.run_id, run.setup.settings.precision
    sql = f"SELECT {', '.join(_COLUMNS)}, overflowed, evaluations, CAST(model AS text) FROM result"
    *measures, overflowed, evaluations, model = session.run(f"{sql} WHERE run_id = :id", id=run_id).one()
    names = session.run("SELECT name FROM trace WHERE run_id = :id", id=run_id).scalars().all()
    optional = session.run("SELECT name, value FROM measure WHERE run_id = :id", id=run_id).all()
    members = session.run(
        f"SELECT weights, {', '.join(MEMBER_MEASURES)} FROM network WHERE run_id = :id ORDER BY member", id=run_id
    ).all()
    return Outcome(
        dict(zip(_COLUMNS, measures, strict=True)) | {row.name: row.value for row in optional},
        bool(overflowed),
        evaluations,
        weights=np.array([np.frombuffer(row.weights, precision) for row in members]),
        members=[dict(zip(MEMBER_MEASURES, row[1:], strict=True)) for row in members],
        traces={name: bulk.read_traces(session, [run_id], name)[run_id] for name in names},
        model=json.loads(model),
    )
