"""The stored races of tuned studies."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from swarmsweep.db.connection import Session

POINT = "_point"  # among a winner's parameters: its value of each range

_IN_ITS_ROUND = """SELECT 1 FROM cell JOIN replicate USING (study_id, replicate_set)
    JOIN run ON (run.setup_id, run.seed, run.fold) = (cell.setup_id, replicate.seed, replicate.fold)
    WHERE cell.study_id = race.study_id AND cell.race = race.number AND cell.round = race.rounds"""

# A failed run holds its race up, since to guess its score would let a fault choose the winner.
GOING_ON = f"winner IS NULL AND NOT EXISTS ({_IN_ITS_ROUND} AND state = 'failed')"


class StoredRace(NamedTuple):
    number: int
    dataset: str | None
    config_id: str
    variant: str | None
    fold: int | None
    plan: str  # as JSON, like the history and the winner's parameters
    history: str
    rounds: int
    runs_spent: int
    runs_to_come: int  # at most: those of later rounds, and those that will confirm the winner
    winner: str | None


_COLUMNS = ", ".join(StoredRace._fields)


def of_study(session: Session, study_id: int) -> list[StoredRace]:
    rows = session.run(f"SELECT {_COLUMNS} FROM race WHERE study_id = :id ORDER BY number", id=study_id)
    return list(map(StoredRace._make, rows))


def store(session: Session, study_id: int, races: Iterable[StoredRace]) -> None:
    from swarmsweep.db import bulk  # `status` needs this module, and no numpy

    session.run("DELETE FROM race WHERE study_id = :id", id=study_id)
    bulk.insert(session, "race", ("study_id", *StoredRace._fields), ((study_id, *race) for race in races))


def runs_to_come(session: Session, study_id: int | None = None) -> int:
    """In this study, or in any that is not paused."""
    scope = "NOT paused" if study_id is None else "study_id = :id"
    sql = f"SELECT sum(runs_to_come) FROM race JOIN study ON study.id = study_id WHERE {scope} AND {GOING_ON}"
    return int(session.run(sql, id=study_id).scalar() or 0)


def undecided(session: Session, study_id: int | None = None) -> Sequence[tuple[int, int, bool]]:
    """Each such race's study and number, and whether its round has all its results."""
    rows = session.run(
        f"""SELECT study_id, number, NOT EXISTS ({_IN_ITS_ROUND} AND state <> 'done')
        FROM race JOIN study ON study.id = study_id
        WHERE winner IS NULL AND NOT paused AND (:id IS NULL OR study_id = :id) ORDER BY priority, study_id, number""",
        id=study_id,
    )
    return [(study, number, bool(ready)) for study, number, ready in rows]


def find(session: Session, study_id: int, number: int) -> StoredRace | None:
    sql = f"SELECT {_COLUMNS} FROM race WHERE study_id = :id AND number = :number"
    return next(map(StoredRace._make, session.run(sql, id=study_id, number=number)), None)


def replace(session: Session, study_id: int, before: StoredRace, after: StoredRace) -> bool:
    """Unless someone has moved the race on meanwhile, or changed its study."""
    sql = """UPDATE race SET history = :history, rounds = :rounds, runs_spent = :runs_spent, winner = :winner,
        runs_to_come = :runs_to_come
        WHERE study_id = :id AND number = :number AND plan = :plan AND rounds = :before AND winner IS NULL"""
    return bool(session.run(sql, id=study_id, before=before.rounds, **after._asdict()).rowcount)


def dataset_id(session: Session, study_id: int, name: str) -> str:
    sql = """SELECT dataset_id FROM cell JOIN setup ON setup.id = setup_id
        WHERE study_id = :id AND dataset = :name LIMIT 1"""
    return session.run(sql, id=study_id, name=name).scalar_one()
