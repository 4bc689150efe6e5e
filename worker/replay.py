"""Computing a stored run again."""

from typing import NamedTuple

from threadpoolctl import threadpool_limits

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import reading, results
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.connection import Database
from swarmsweep.study.own_code import pointing_into_it
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problems.network.routes import LITERT
from swarmsweep.trainer.training import Training
from swarmsweep.worker.advice import INSTALL_FAST
from swarmsweep.worker.compatibility import incompatibility
from swarmsweep.worker.machine import arithmetic, arithmetic_here


class Replay(NamedTuple):
    differences: list[str]
    reasons: list[str]  # what differs between then and now that may move the last bits


def replay(database: Database, run_id: str) -> Replay:
    with database.read() as session:
        reason = incompatibility(reading.finished_run(session, run_id).setup)  # it also loads the run's own code
        run = reading.finished_run(session, run_id)
        data = load_dataset(session, run.setup.dataset_id)
        stored = results.load_outcome(session, run)
    if reason:
        raise SwarmsweepError(f"Runs like {run_id} cannot be computed here: {reason}.")
    with threadpool_limits(1), pointing_into_it():
        training = Training(data, [Run(run.setup.settings, run.seed, run.fold)], run.route)
        training.advance()
    then, now = arithmetic(run.route, run.cpu, run.kernel_version, run.versions), arithmetic_here(training.route)
    reasons = [
        f"The {what} was {then[what]} and is now {now[what]}." for what in now if then.get(what, now[what]) != now[what]
    ]
    if then["route"] == LITERT != now["route"]:
        reasons.append(f"That route needs the extra `fast`: {INSTALL_FAST}")
    reasons += [f"It was resumed from a checkpoint that was computed otherwise, {each}." for each in run.resumed_from]
    return Replay(stored.differences(training.outcomes[0]), reasons)
