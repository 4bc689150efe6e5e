"""Opening a database: its schema is created or upgraded on first use, however many processes start at once."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import postgres, workers
from swarmsweep.db.connection import Database, Session

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "swarmsweep_version"  # not Alembic's default, which other tools in the database may use
TABLES = (
    *("platform", "parameter", "worker", "refusal", "dataset", "setup", "run", "crash", "checkpoint"),
    *("checkpoint_part", "study", "replicate", "cell", "result", "measure", "trace", "network", "race"),
)
USER_VIEWS = ("results", "traces", "summary", "progress", "members", "runs", "winners")
VIEWS = (*USER_VIEWS, "study_run")

log = logging.getLogger(__name__)


def newest_revision() -> str:
    """Read off the file names, since importing Alembic would slow every command."""
    return max(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("r*.py"))


def open_database(location: str | Path, upgrade_file: bool = True) -> Database:
    """An older SQLite file that cannot be written, or without `upgrade_file` must not be, is read through a copy."""
    database = Database(location)
    try:
        if database.sqlite and not database.sqlite.path.exists():
            database.sqlite.create()
        if (revision := revision_of(database)) == newest_revision():
            return database
        if revision and database.sqlite and not (upgrade_file and database.writable):
            database.use_copy(_upgrade)
            return database
        with database.read() as session:  # before the first write, which itself changes a SQLite file
            _check_names_are_free(session)
        with database.write() as session:
            session.lock_structure()
            if (revision := _revision(session)) != newest_revision():
                if revision:
                    _check_no_workers(session)
                    log.warning("Upgrading %s, which older versions of swarmsweep then cannot open.", database)
                else:
                    log.info("Creating a new database: %s", database)
                (_upgrade if revision else _migrate)(session)
        return database
    except BaseException:
        database.close()
        raise


@contextmanager
def dry_run_session(location: str | Path) -> Iterator[Session]:
    """A transaction that is rolled back. An older database is upgraded inside it, or in a copy."""
    with closing(Database(location)) as database:
        if (revision := revision_of(database)) and database.sqlite and revision != newest_revision():
            database.use_copy(_migrate)
        if revision or not database.sqlite or database.sqlite.path.exists():
            with database.read() as session:
                _check_names_are_free(session)
                if revision:
                    if _revision(session) != newest_revision():
                        session.lock_structure()
                        _check_no_workers(session)
                        _migrate(session)
                    yield session
                    return
    with sa.create_engine("sqlite://").connect() as connection:  # an empty stand-in
        _migrate(session := Session(connection))
        yield session


def revision_of(database: Database) -> str | None:
    if database.sqlite and not database.sqlite.path.exists():
        return None
    with database.read() as session:
        return _revision(session)


def _revision(session: Session) -> str | None:
    if not sa.inspect(session.connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = session.run(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if revision and revision > newest_revision():
        raise SwarmsweepError("The database was upgraded by a newer swarmsweep. Upgrade this installation too.")
    return revision


def _check_names_are_free(session: Session) -> None:
    """A new schema takes no name that the user has taken, and needs UTF-8."""
    inspector = sa.inspect(session.connection)
    names = inspector.get_view_names(inspector.default_schema_name)
    if session.postgres:
        names += inspector.get_materialized_view_names(inspector.default_schema_name)
    names += inspector.get_table_names(inspector.default_schema_name)  # last, since another process may be creating all
    if VERSION_TABLE in names:  # perhaps since a moment ago
        return
    if taken := [name for name in names if (name if session.postgres else name.lower()) in (*TABLES, *VIEWS)]:
        raise SwarmsweepError(
            f"The database already has tables or views with names that swarmsweep needs: {', '.join(taken)}. "
            "It was left as it is. Rename them, or use another database."
        )
    if session.postgres and (encoding := session.run("SHOW server_encoding").scalar()) != "UTF8":
        raise SwarmsweepError(f"The database's encoding is {encoding}, and must be UTF8. {postgres.NEEDS_UTF8}.")


def _check_no_workers(session: Session) -> None:
    if live := workers.present(session):
        hosts = ", ".join(sorted({worker.host for worker in live}))
        raise SwarmsweepError(
            f"This swarmsweep needs to upgrade the database, but workers of an older one are running on "
            f"{hosts}. Stop them first: their runs resume afterwards."
        )


def _upgrade(session: Session) -> None:
    from swarmsweep.db.backfill import add_scores

    _migrate(session)
    add_scores(session)


def _migrate(session: Session) -> None:
    """To the newest revision, with views generated from the parameters known by now."""
    from alembic import command
    from alembic.config import Config

    from swarmsweep.core.parameters import PLUGINS
    from swarmsweep.core.registry import registry
    from swarmsweep.db import columns, views

    config = Config(attributes={"connection": session.connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    columns.add(session, map(columns.Column.of, [*registry.built_in.values(), PLUGINS]))
    views.create(session)
