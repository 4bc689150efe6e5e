"""The saved state of long runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from swarmsweep.core.arrays import Array
from swarmsweep.core.versions import KERNEL_VERSION
from swarmsweep.db import bulk, provenance
from swarmsweep.db.arrays import pack, unpack
from swarmsweep.db.claims import Claim, lock_held
from swarmsweep.db.connection import Session
from swarmsweep.db.provenance import Segment

PART_BYTES = 32_000_000  # neither database hands back a value of any size


class Checkpoint(NamedTuple):
    iteration: int
    seconds: float
    arrays: dict[str, Array]
    history: Sequence[Segment]

    @property
    def route(self) -> str | None:
        return self.history[-1].arithmetic.get("route")


def save(session: Session, checkpoints: Mapping[Claim, Checkpoint]) -> None:
    held = lock_held(session, checkpoints)
    session.run("DELETE FROM checkpoint WHERE run_id IN :ids", ids=held)
    # A long run that has moved on is not to blame for having been killed earlier.
    session.run("UPDATE run SET failures = 0, losses = 0 WHERE id IN :ids", ids=held)
    for claim, saved in checkpoints.items():
        if claim.run_id not in held:
            continue
        row = claim.run_id, KERNEL_VERSION, saved.iteration, saved.seconds, provenance.to_json(saved.history)
        bulk.insert(session, "checkpoint", ("run_id", "kernel_version", "iteration", "seconds", "history"), [row])
        content = pack(saved.arrays)
        for part, start in enumerate(range(0, len(content), PART_BYTES)):
            piece = content[start : start + PART_BYTES]
            bulk.insert(session, "checkpoint_part", ("run_id", "part", "content"), [(claim.run_id, part, piece)])


def _content(session: Session, run_id: str) -> bytes:
    """A part at a time: PostgreSQL sends each as text, at twice its size."""
    parts = session.run("SELECT part FROM checkpoint_part WHERE run_id = :id ORDER BY part", id=run_id).scalars().all()
    sql = "SELECT content FROM checkpoint_part WHERE run_id = :id AND part = :part"
    return b"".join(session.run(sql, id=run_id, part=part).scalar_one() for part in parts)


def load(session: Session, run_ids: list[str]) -> dict[str, Checkpoint]:
    """Another kernel's checkpoints are passed over: those runs start afresh."""
    sql = "SELECT * FROM checkpoint WHERE run_id IN :ids AND kernel_version = :kernel"
    return {
        row.run_id: Checkpoint(
            row.iteration, row.seconds, unpack(_content(session, row.run_id)), provenance.from_json(row.history)
        )
        for row in session.run(sql, ids=run_ids, kernel=KERNEL_VERSION).all()
    }
