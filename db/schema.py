"""Opening a database: its schema is created or upgraded on first use, however many processes start at once."""

import logging
from pathlib import Path

import sqlalchemy as sa

from swarmsweep.db import views, workers
from swarmsweep.db.connection import Database, Session
from swarmsweep.study.errors import SwarmsweepError

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "swarmsweep_version"  # not Alembic's default, which other tools in the database may use

log = logging.getLogger(__name__)


def newest_revision() -> str:
    """Read off the file names, since importing Alembic would slow every command."""
    return max(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("r*.py"))


def open_database(location: str | Path, quiet: bool = False) -> Database:
    database = Database(location)
    with database.read() as session:
        ready = _is_ready(session)
    if not ready:
        with database.write() as session:
            session.lock_structure()
            if not _is_ready(session):
                if _revision(session):
                    log.warning("Upgrading %s, which older versions of swarmsweep then cannot open.", database)
                elif not quiet:
                    log.info("Creating a new database: %s", database)
                upgrade(session)
    return database


def exists(database: Database) -> bool:
    """For readers, which neither create nor upgrade."""
    if database.address.file and not database.address.file.exists():
        return False
    with database.read() as session:
        if not (ready := _is_ready(session)) and _revision(session):
            raise SwarmsweepError(
                "The database needs an upgrade. Any other command does that, such as `swarmsweep status`."
            )
    return ready


def _revision(session: Session) -> str | None:
    if not sa.inspect(session.connection).has_table(VERSION_TABLE):
        return None
    return session.run(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def _is_ready(session: Session) -> bool:
    revision = _revision(session)
    if revision and revision > newest_revision():
        raise SwarmsweepError("The database was upgraded by a newer swarmsweep. Upgrade this installation too.")
    return revision == newest_revision()


def upgrade(session: Session) -> None:
    """Migrate to the newest revision, and generate the views from the parameters known by now."""
    from alembic import command
    from alembic.config import Config

    from swarmsweep.trainer.catalogue import PARAMETERS, PLUGINS
    from swarmsweep.trainer.measures import OPTIONAL_MEASURES

    if _revision(session) and (live := workers.live(session)):
        hosts = ", ".join(sorted({worker.host for worker in live}))
        raise SwarmsweepError(
            f"This swarmsweep needs to upgrade the database, but workers of an older one are running on "
            f"{hosts}. Stop them first: their runs resume afterwards."
        )
    config = Config(attributes={"connection": session.connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    columns = {parameter.name: parameter.kind.__name__ for parameter in (*PARAMETERS.values(), PLUGINS)}
    columns |= {name: views.TRACED if traced else views.FINAL for name, traced in OPTIONAL_MEASURES.items()}
    views.create(session, columns)
