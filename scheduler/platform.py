"""A database with, or without, a queue: what the two settings name."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from swarmsweep.core.errors import SwarmsweepError, UnavailableError
from swarmsweep.core.formatting import join_names
from swarmsweep.db import backlog, studies
from swarmsweep.db.address import Address
from swarmsweep.db.connection import Database
from swarmsweep.db.schema import dry_run_session, open_database
from swarmsweep.db.submission import RunEstimate
from swarmsweep.scheduler import submit
from swarmsweep.scheduler.timing import Timing
from swarmsweep.study import decidable, own_code
from swarmsweep.study.cell import format_config_id
from swarmsweep.study.study import Study

if TYPE_CHECKING:
    from swarmsweep.scheduler.broker import Queue

MAX_NOTES = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Platform:
    database: Database
    queue: Queue | None

    @classmethod
    def connect(cls, db: str, broker_url: str | None) -> Platform:
        """Check every setting before anything is stored. Celery is imported only if there is a broker."""
        Timing.from_environment()
        if not broker_url:
            return cls(open_database(db), None)
        from swarmsweep.scheduler.broker import Broker

        if Address.parse(db).file:
            raise SwarmsweepError(
                "A broker needs PostgreSQL, since workers cannot share a SQLite file. "
                "Set SWARMSWEEP_DB to a postgresql:// URL, or unset SWARMSWEEP_BROKER."
            )
        broker = Broker(broker_url)
        broker.check()
        database = open_database(db)
        with database.read() as session:
            return cls(database, broker.queue(backlog.platform_id(session)))

    def submit(self, study: Study) -> submit.Submitted:
        if study.code:
            from swarmsweep.study.check_method import check_code

            with self.database.read() as session:
                known = [each.definition.get("code", {}) for each in studies.every(session)]
            checked = {(name, code["version"]) for each in known for name, code in each.items()}
            check_code(study, {code.version for code in study.code if (code.name, code.version) not in checked})
        submitted = submit.submit(self.database, study)
        own_code.places.extend(code.file for code in study.code)
        _log_notes(study)
        self._publish(submitted.study_id, submitted.priority)
        return submitted

    def take_up(self, name: str) -> int:
        """Let a stored study go on, with no file. Return its id."""
        with self.database.write() as session:
            studies.set_paused(session, study_id := studies.find(session, name).id, False)
            priority = studies.priority(session, study_id)
        self._publish(study_id, priority)
        return study_id

    def _publish(self, study_id: int, priority: int) -> None:
        if self.queue:
            from swarmsweep.scheduler.reconcile import publish_study

            try:
                publish_study(self.database, self.queue, study_id, priority)
            except UnavailableError as error:
                log.warning("%s The study is stored, and workers enqueue it when they can.", error)


def _log_notes(study: Study) -> None:
    for warning in decidable.warnings(study):
        log.warning("%s", warning)
    raced = {format_config_id(plan.levels) for plan in study.races if plan.space}
    if idle := dict.fromkeys(each for plan in study.races if (each := format_config_id(plan.levels)) not in raced):
        log.warning("No range applies, so these stay untuned: %s.", join_names(each.partition(" ")[2] for each in idle))
    for name, source in study.datasets.items():
        for note in source.notes[:MAX_NOTES]:
            log.warning("%s: %s", name, note)
        if len(source.notes) > MAX_NOTES:
            log.warning("%s: and %d more; `swarmsweep datasets check` lists them.", name, len(source.notes) - MAX_NOTES)


def estimate(db: str, study: Study) -> RunEstimate:
    """A dry run. It neither creates a database nor upgrades one."""
    _log_notes(study)
    with dry_run_session(db) as session:
        return submit.dry_run(session, study)
