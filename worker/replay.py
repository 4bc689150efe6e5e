"""Computing a stored run again."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from swarmsweep.db import reading, results
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.claims import Setup
from swarmsweep.db.connection import Database
from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import train
from swarmsweep.trainer.versions import KERNEL_VERSION
from swarmsweep.worker.ability import obstacle
from swarmsweep.worker.machine import cpu_name


class Replay(NamedTuple):
    differences: list[str]
    reasons: list[str]  # what differs between then and now that may move the last bits


def replay(database: Database, run_id: str) -> Replay:
    with database.read() as session:
        run = reading.finished_run(session, run_id)
        data = load_dataset(session, run.dataset_id)
        stored = results.load_outcome(session, run.run_id, run.settings["precision"])
    if reason := obstacle(Setup(run.dataset_id, run.settings, run.method_version)):
        raise SwarmsweepError(f"Runs like {run_id} cannot be computed here: {reason}.")
    with threadpool_limits(1):
        (again,) = train(data, [Run(run.settings, run.seed)])
    circumstances = {
        "kernel version": (run.kernel_version, KERNEL_VERSION),
        "processor": (run.cpu, cpu_name()),
        "numpy version": (run.versions["numpy"], np.__version__),
    }
    reasons = [f"The {what} was {then} and is now {now}." for what, (then, now) in circumstances.items() if then != now]
    return Replay(stored.differences(again), reasons)
