"""Claim, train, commit: the one path that every run takes, on a laptop and on a cluster."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from swarmsweep.db import claims, results, workers
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.claims import Claim, Holder, Setup
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.results import Checkpoint, Finished
from swarmsweep.scheduler.timing import Timing
from swarmsweep.trainer.data import Dataset
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import Training, groups
from swarmsweep.worker.ability import obstacle
from swarmsweep.worker.lease import renewed
from swarmsweep.worker.patience import write_patiently

T = TypeVar("T")

WORTH_SAVING_SECONDS = 1.0  # per run; shorter work is quicker to redo in a group than to resume alone


@dataclass
class Taken:
    claims: list[Claim]
    setups: dict[str, Setup]
    checkpoints: dict[str, Checkpoint]
    refusal: str | None  # why some runs were left to other workers


@dataclass
class BatchRunner:
    database: Database
    holder: Holder
    timing: Timing
    stop: threading.Event
    _datasets: dict[str, Dataset] = field(default_factory=dict)

    def work(self, run_ids: list[str]) -> str | None:
        """See the runs through, or hand them back when told to stop. Return why any could not be taken."""
        taken = self._write(lambda session: self._take(session, run_ids))
        if not taken.claims:
            return taken.refusal
        finished: dict[Claim, Finished] = {}
        with renewed(self.database, taken.claims, self.timing) as lost:
            for group in self._groups(taken):
                if not self.stop.is_set() and not lost.is_set():
                    finished |= self._train(group, taken, lost)

            def conclude(session: Session) -> None:
                if len(finished) < len(taken.claims):
                    claims.release(session, [claim for claim in taken.claims if claim not in finished])
                results.commit(session, finished, self.holder.worker_id)

            self._write(conclude)
        return taken.refusal

    def _write(self, step: Callable[[Session], T]) -> T:
        return write_patiently(self.database, self.stop, step)

    def _take(self, session: Session, run_ids: list[str]) -> Taken:
        setups = claims.setups_of(session, run_ids)
        obstacles = {key: reason for key, setup in setups.items() if (reason := obstacle(setup))}
        refusal = None
        if obstacles:
            refusal = f"Leaving runs to other workers: {min(obstacles.values())}."
            workers.set_note(session, self.holder.worker_id, refusal)
            run_ids = [run_id for run_id in run_ids if run_id.partition("-")[0] not in obstacles]
        held = claims.claim(session, run_ids, self.holder, self.timing.lease)
        if held:  # keep only the data in use: a worker meets any number of data sets
            self._datasets = {
                key: self._datasets.get(key) or load_dataset(session, key)
                for key in {setups[claim.setup_id].dataset_id for claim in held}
            }
        again = [claim.run_id for claim in held if claim.attempt > 1]
        return Taken(held, setups, results.load_checkpoints(session, again) if again else {}, refusal)

    def _groups(self, taken: Taken) -> Iterator[list[Claim]]:
        """A resumed run goes alone, since it stands at an iteration of its own."""
        yield from ([claim] for claim in taken.claims if claim.run_id in taken.checkpoints)
        for key, data in self._datasets.items():
            fresh = [
                claim
                for claim in taken.claims
                if claim.run_id not in taken.checkpoints and taken.setups[claim.setup_id].dataset_id == key
            ]
            yield from ([fresh[index] for index in indices] for indices in groups(data, _runs(fresh, taken)))

    def _train(self, group: list[Claim], taken: Taken, lost: threading.Event) -> dict[Claim, Finished]:
        began, earlier = time.monotonic(), 0.0
        training = Training(self._datasets[taken.setups[group[0].setup_id].dataset_id], _runs(group, taken))
        if saved := taken.checkpoints.get(group[0].run_id):
            training.restore(0, saved.arrays)
            earlier = saved.seconds

        def seconds_each() -> float:
            return earlier + (time.monotonic() - began) / len(group)

        def pause() -> bool:
            return self.stop.is_set() or lost.is_set() or time.monotonic() > due

        def save(session: Session) -> None:
            checkpoints = {
                claim: Checkpoint(training.iteration, seconds_each(), training.save(index))
                for index, claim in enumerate(group)
            }
            results.save_checkpoints(session, checkpoints)

        due = began + self.timing.checkpoint
        while not training.advance(pause):
            if lost.is_set() or (self.stop.is_set() and seconds_each() < WORTH_SAVING_SECONDS):
                return {}
            self._write(save)
            if self.stop.is_set():
                return {}
            due = time.monotonic() + self.timing.checkpoint
        outcomes = training.outcomes()
        seconds = seconds_each()
        return {claim: Finished(outcome, seconds) for claim, outcome in zip(group, outcomes, strict=True)}


def _runs(held: Sequence[Claim], taken: Taken) -> list[Run]:
    return [Run(taken.setups[claim.setup_id].settings, claim.seed) for claim in held]
