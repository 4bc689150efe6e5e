"""The database of a command."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from swarmsweep.db.connection import Database

AT_EXIT = ExitStack()  # `main` closes it, however the command ends


def opened(location: str, upgrade_file: bool = True) -> Database:
    from swarmsweep.db.schema import open_database

    database = open_database(location, upgrade_file)
    AT_EXIT.callback(database.close)
    return database
