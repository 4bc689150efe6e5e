"""Claim, train, commit: the one path that every run takes, on a laptop and on a cluster."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from swarmsweep.db import checkpoints, claims, crashes, results, setups, workers
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.checkpoints import Checkpoint
from swarmsweep.db.claims import Claim, LeaseHolder
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.provenance import Segment, extended
from swarmsweep.db.results import Finished
from swarmsweep.db.setups import Setup
from swarmsweep.scheduler.timing import Timing
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problem import ProblemData
from swarmsweep.trainer.training import Training, groups
from swarmsweep.worker.compatibility import incompatibility
from swarmsweep.worker.lease import renewed
from swarmsweep.worker.machine import arithmetic_here
from swarmsweep.worker.retry import retry_transaction

MIN_CHECKPOINT_SECONDS = 1.0  # shorter work is quicker to redo than to save
BACK_OFF_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass
class ClaimedBatch:
    claims: list[Claim]
    setups: dict[str, Setup]  # by run id
    refusal: str | None  # why some runs were left to other workers
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)


@dataclass
class BatchRunner:
    database: Database
    holder: LeaseHolder
    timing: Timing
    stop: threading.Event
    _datasets: dict[str, ProblemData] = field(default_factory=dict)

    def work(self, run_ids: list[str]) -> str | None:
        """See the runs through, or hand them back when told to stop. Return why any could not be taken."""
        if (taken := self._write(lambda session: self._take(session, run_ids))) is None:
            self.stop.wait(BACK_OFF_SECONDS)  # so that another node gets the next message
            return None
        if not taken.claims:
            return taken.refusal
        finished: dict[Claim, Finished] = {}
        with renewed(self.database, taken.claims, self.timing) as lost:
            retry_transaction(self.database.read, self.stop, lambda session: self._load(session, taken))
            for group in self._groups(taken):
                if not self.stop.is_set() and not lost.is_set():
                    finished |= self._train(group, taken, lost)

            def conclude(session: Session) -> None:
                if len(finished) < len(taken.claims):
                    claims.release(session, [claim for claim in taken.claims if claim not in finished])
                results.commit(session, finished, self.holder.worker_id)

            self._write(conclude)
        return taken.refusal

    def _write[T](self, step: Callable[[Session], T]) -> T:
        return retry_transaction(self.database.write, self.stop, step)

    def _take(self, session: Session, run_ids: list[str]) -> ClaimedBatch | None:
        """None for a run that crashed on this node, while another may do better."""
        if len(run_ids) == 1 and crashes.left_to_others(session, run_ids[0], self.holder.worker_id):
            return None
        found, refusal = setups.of_runs(session, run_ids), None
        if (first_run := next(iter(found.values()), None)) and first_run.settings.plugin_versions:
            incompatibility(first_run)  # it loads their code, whose parameters the settings then follow
            found = setups.of_runs(session, run_ids)
        distinct = {setup.id: setup for setup in found.values()}
        if reasons := {key: reason for key, setup in distinct.items() if (reason := incompatibility(setup))}:
            first = min(reasons)  # a batch has one shape
            refusal = f"Leaving runs to other workers: {reasons[first]}."
            workers.refuse(session, self.holder.worker_id, first, refusal)
            run_ids = [run_id for run_id, setup in found.items() if setup.id not in reasons]
        return ClaimedBatch(claims.claim(session, run_ids, self.holder, self.timing.lease), found, refusal)

    def _load(self, session: Session, taken: ClaimedBatch) -> None:
        """Only once the claim stands, so that running out of memory here counts against the run."""
        self._datasets = {  # only those in use: a worker meets any number of data sets
            key: self._datasets.get(key) or load_dataset(session, key)
            for key in {taken.setups[claim.run_id].dataset_id for claim in taken.claims}
        }
        taken.checkpoints = checkpoints.load(session, [c.run_id for c in taken.claims if c.attempt > 1])

    def _groups(self, taken: ClaimedBatch) -> Iterator[list[Claim]]:
        """Resumed runs go together only if they stand at one iteration, on one route."""
        alike: dict[tuple[str, object], list[Claim]] = {}
        for claim in taken.claims:
            saved = taken.checkpoints.get(claim.run_id)
            key = taken.setups[claim.run_id].dataset_id, saved and (saved.iteration, saved.route)
            alike.setdefault(key, []).append(claim)
        for (dataset_id, _), held in alike.items():
            for indices in groups(self._datasets[dataset_id], _runs(held, taken)):
                yield [held[index] for index in indices]

    def _train(self, group: list[Claim], taken: ClaimedBatch, lost: threading.Event) -> dict[Claim, Finished]:
        """The group's runs that finish before a stop, with checkpoints for the others."""
        began, resumed = time.monotonic(), [taken.checkpoints.get(claim.run_id) for claim in group]
        data = self._datasets[taken.setups[group[0].run_id].dataset_id]
        training = Training(data, _runs(group, taken), resumed[0].route if resumed[0] else None)
        for index, saved in enumerate(resumed):
            if saved:
                training.restore(index, saved.arrays)
        resumed_at, earlier = training.iteration, [saved.seconds if saved else 0.0 for saved in resumed]

        if resumed[0] and resumed[0].history[-1].arithmetic != arithmetic_here(training.route):
            log.warning(
                "Resuming %s on another processor, route or version, so `replay` will differ. It was computed %s.",
                group[0].run_id,
                resumed[0].history[-1],
            )

        def history(index: int) -> list[Segment]:
            saved = resumed[index]
            return extended(
                saved.history if saved else (), Segment(training.iteration, arithmetic_here(training.route))
            )

        def seconds() -> list[float]:
            """The group's time, shared out by the iterations that each run has had here."""
            ends = [
                len(o.traces["e_t"]) if (o := training.outcomes.get(i)) else training.iteration
                for i in range(len(group))
            ]
            shares = [max(1, end - resumed_at) for end in ends]
            each = (time.monotonic() - began) / sum(shares)
            return [before + share * each for before, share in zip(earlier, shares, strict=True)]

        def save(session: Session) -> None:
            spent = seconds()
            saved = {
                group[i]: Checkpoint(training.iteration, spent[i], training.save(i), history(i))
                for i in training.unfinished
            }
            checkpoints.save(session, saved)

        def pause() -> bool:
            return self.stop.is_set() or lost.is_set() or time.monotonic() > due

        due = began + self.timing.checkpoint
        while not training.advance(pause) and not lost.is_set():
            if training.resumable and (not self.stop.is_set() or sum(seconds()) >= MIN_CHECKPOINT_SECONDS):
                self._write(save)
            if self.stop.is_set():
                break
            due = time.monotonic() + self.timing.checkpoint
        spent = seconds()
        return {
            group[index]: Finished(outcome, spent[index], training.route, history(index)[:-1])
            for index, outcome in training.outcomes.items()
        }


def _runs(held: Sequence[Claim], taken: ClaimedBatch) -> list[Run]:
    return [Run(taken.setups[claim.run_id].settings, claim.seed, claim.fold) for claim in held]
