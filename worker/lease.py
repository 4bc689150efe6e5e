"""Keeping claims alive while they are worked on."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import claims
from swarmsweep.db.claims import Claim
from swarmsweep.db.connection import Database
from swarmsweep.scheduler.timing import Timing


@contextmanager
def renewed(database: Database, held: Sequence[Claim], timing: Timing) -> Iterator[threading.Event]:
    """Renew the leases from a thread. The event is set once the runs have gone to others, or were deleted."""
    over, lost = threading.Event(), threading.Event()

    def renew() -> None:
        while not over.wait(timing.renew):
            with suppress(SwarmsweepError), database.write() as session:
                if not claims.renew(session, held, timing.lease):
                    lost.set()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield lost
    finally:
        over.set()
