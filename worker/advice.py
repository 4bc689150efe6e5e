"""Telling the user, once, when the extra `fast` would about halve the time."""

import logging
from functools import cache

from swarmsweep.db import setups
from swarmsweep.db.connection import Database
from swarmsweep.trainer.problems.network.routes import misses_litert
from swarmsweep.trainer.problems.network.settings import NetworkSettings

INSTALL_FAST = 'run pip install ".[fast]" in the folder of swarmsweep\'s source, with Python 3.14'

log = logging.getLogger(__name__)


@cache
def _advise() -> None:
    log.warning("On this processor, the extra `fast` trains swarms up to twice as fast. To add it, %s", INSTALL_FAST)


def advise_worker() -> None:
    if misses_litert():
        _advise()


def advise_on_study(database: Database, study_id: int) -> None:
    if misses_litert():
        with database.read() as session:
            if any(
                isinstance(each, NetworkSettings) and misses_litert(each)
                for each in setups.one_of_each_shape(session, study_id)
            ):
                _advise()
