"""The parameters and measures that a database knows. The views have a column for each."""

import json
import logging
from collections.abc import Iterable
from typing import NamedTuple

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.db import setups
from swarmsweep.db.connection import Session

TRACED, FINAL = "traced measure", "final measure"  # the other kinds are the types of parameters

# These have columns in `result` and `network`. Every other measure is rows of `measure`, so it needs no migration.
RESULT_MEASURES = ("e_t", "e_g", "rho_f", "diversity", "error_rate", "train_error_rate", "e_v")
MEMBER_MEASURES = ("e_t", "e_g", "error_rate", "train_error_rate")
USUAL_TRACES = ("e_t", "e_g", "diversity")  # an export has them even if its runs do not

log = logging.getLogger(__name__)


class Column(NamedTuple):
    name: str
    kind: str
    declaration: str | None = None  # of a measure, as JSON, for readers who lack its plug-in

    @classmethod
    def of(cls, item: Parameter | Measure) -> "Column":
        if isinstance(item, Parameter):
            return cls(item.name, item.kind.__name__)
        declaration = {key: getattr(item, key) for key in ("label", "unit", "better", "held_out")}
        return cls(item.name, TRACED if item.traced else FINAL, json.dumps(declaration))


def known(session: Session) -> list[Column]:
    return [Column(*row) for row in session.run("SELECT name, kind, declaration FROM parameter ORDER BY position")]


def parameters(session: Session) -> dict[str, str]:
    """The name of each one's type."""
    return {name: kind for name, kind, _ in known(session) if kind not in (TRACED, FINAL)}


def measures(session: Session) -> dict[str, Measure]:
    return {name: registry.measures[name] for name in RESULT_MEASURES} | {
        name: Measure(name, traced=kind == TRACED, **json.loads(declaration or "{}"))
        for name, kind, declaration in known(session)
        if kind in (TRACED, FINAL)
    }


def add(session: Session, columns: Iterable[Column]) -> bool:
    """Return whether any was new. None is ever removed, so that clients with other plug-ins can share a database."""
    before, new = {column.name: column for column in known(session)}, set()
    for column in columns:
        if column.name in RESULT_MEASURES or (stored := before.get(column.name)) == column:
            continue
        if not (column.name.isidentifier() and column.name.isascii()):
            raise SwarmsweepError(f"{column.name!r} cannot be the name of a column.")
        if stored and stored.kind != column.kind:
            _make_way(session, stored, column)
        if not stored or stored.kind != column.kind:
            new.add(column.name)
        session.run(
            """INSERT INTO parameter SELECT :name, :kind, count(*), :declaration FROM parameter WHERE true
            ON CONFLICT (name) DO UPDATE SET declaration = excluded.declaration""",
            **column._asdict(),
        )
    setups.write_defaults(session, new)
    return bool(new)


def _make_way(session: Session, stored: Column, wanted: Column) -> None:
    """A later release may take a name that a plug-in has used here. The plug-in's values then get another."""
    name, other = stored.name, f"plugin_{stored.name}"
    if name not in registry.built_in or Column.of(registry.built_in[name]).kind != wanted.kind:
        raise SwarmsweepError(f"This database knows {name} as {stored.kind}, not as {wanted.kind}. Rename it.")
    log.warning("%s is now a name of swarmsweep's own. The plug-in's column is now called %s.", name, other)
    for table in ("parameter", "measure", "trace"):
        session.run(f"UPDATE {table} SET name = :other WHERE name = :name", name=name, other=other)
    renamed = "CAST(replace(CAST(params AS text), :old, :new) AS {jsonb})"
    session.run(f"UPDATE setup SET params = {renamed}", old=f'"{name}":', new=f'"{other}":')
