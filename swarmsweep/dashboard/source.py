"""The dashboard's view of the database: read-only, and loaded again only when a study has changed."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from swarmsweep.analysis.results import StoredResults, load
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import backlog, progress, schema, studies
from swarmsweep.db.connection import Database
from swarmsweep.db.progress import RunCounts
from swarmsweep.db.sqlite_file import SqliteFile

MAX_KEPT = 64
MAX_SNAPSHOTS = 16


class EmptyError(SwarmsweepError):
    def __init__(self, database: Database) -> None:
        super().__init__(f"There are no studies in {database} yet. Start one, for example: swarmsweep run quickstart")


class Source:
    def __init__(self, location: str) -> None:
        self._database = Database(location, read_only=True)
        self._kept: OrderedDict[Hashable, tuple[Hashable, Any]] = OrderedDict()
        self._snapshots: OrderedDict[Hashable, StoredResults] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def database(self) -> Database:
        """Checked on each use, since the first study may arrive after the dashboard has started."""
        if (revision := schema.revision_of(self._database)) is None:
            raise EmptyError(self._database)
        if revision != schema.newest_revision():
            if not (file := self._database.address.file) or SqliteFile(file).writable:
                raise SwarmsweepError(
                    "The database needs an upgrade. Any other command does that, such as `swarmsweep status`."
                )
            self._database = schema.open_database(file)  # through a copy
        return self._database

    def names(self) -> list[str]:
        with self.database.read() as session:
            if names := studies.names(session):
                return names
        raise EmptyError(self._database)

    def state(self, name: str) -> tuple[str, RunCounts]:
        """A text that changes whenever the study's results do."""
        with self.database.snapshot() as session:
            study = studies.find(session, name)
            counts, origin = progress.of_study(session, study.id), backlog.platform_id(session)
        facts = origin, study.id, study.source, counts.total, counts.done, counts.failed
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16], counts

    def results(self, name: str, wanted: str | None = None) -> tuple[str, StoredResults]:
        """With their state. The parts of an open page name the state that it shows, so that they agree with it."""
        with self._lock:
            found = self._snapshots.get((name, wanted))
        state = wanted if found and wanted else self.state(name)[0]
        if wanted and state != wanted:
            raise SwarmsweepError("The study has changed since this page was loaded. Reload it.")
        found = found or self._snapshots.get((name, state)) or load(self._database, name)
        with self._lock:
            found = self._snapshots.setdefault((name, state), found)
            self._snapshots.move_to_end((name, state))
            if len(self._snapshots) > MAX_SNAPSHOTS:
                self._snapshots.popitem(last=False)
        return state, found

    def kept[T](self, key: Hashable, state: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave last time, unless `state` has changed since."""
        with self._lock:
            known = self._kept.get(key)
        value: T = known[1] if known and known[0] == state else make()
        with self._lock:
            self._kept[key] = state, value
            self._kept.move_to_end(key)
            if len(self._kept) > MAX_KEPT:
                self._kept.popitem(last=False)
        return value
