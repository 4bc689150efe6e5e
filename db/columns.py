"""The parameters and measures that a database knows. The views have a column for each."""

import json
import logging
from collections.abc import Iterable
from typing import NamedTuple

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import PLUGINS, Parameter
from swarmsweep.core.registry import registry
from swarmsweep.db import setups
from swarmsweep.db.connection import Session

TRACED, FINAL = "traced measure", "final measure"  # the other kinds are the types of parameters

# These have columns in `result` and `network`. Every other measure is rows of `measure`, so it needs no migration.
SCORES = ("accuracy", "balanced_accuracy", "f1", "auc", "log_loss", "rmse", "mae", "r2")
RESULT_MEASURES = ("e_t", "e_g", "rho_f", "diversity", "error_rate", "train_error_rate", "e_v", *SCORES)
HALVES = ("e_g_half_1", "e_g_half_2")  # in `result`, and in no view
MEMBER_MEASURES = ("e_t", "e_g", "error_rate", "train_error_rate")
USUAL_TRACES = ("e_t", "e_g", "diversity")  # an export has them even if its runs do not

log = logging.getLogger(__name__)


class Column(NamedTuple):
    name: str
    kind: str
    declaration: str | None = None  # of a measure, as JSON, for readers who lack its plug-in
    built_in: bool = False

    @classmethod
    def of(cls, item: Parameter | Measure) -> Column:
        built_in = item.name in registry.built_in or item == PLUGINS
        if isinstance(item, Parameter):
            return cls(item.name, item.kind.__name__, None, built_in)
        declaration = {key: getattr(item, key) for key in ("label", "unit", "better", "held_out")}
        return cls(item.name, TRACED if item.traced else FINAL, json.dumps(declaration), built_in)


def known(session: Session) -> list[Column]:
    rows = session.run("SELECT name, kind, declaration, built_in FROM parameter ORDER BY position")
    return [Column(name, kind, declaration, bool(built_in)) for name, kind, declaration, built_in in rows]


def parameters(session: Session) -> dict[str, str]:
    """The name of each one's type."""
    return {name: kind for name, kind, *_ in known(session) if kind not in (TRACED, FINAL)}


def measures(session: Session) -> dict[str, Measure]:
    return {name: registry.measures[name] for name in RESULT_MEASURES} | {
        name: Measure(name, traced=kind == TRACED, **json.loads(declaration or "{}"))
        for name, kind, declaration, _ in known(session)
        if kind in (TRACED, FINAL)
    }


def add(session: Session, columns: Iterable[Column]) -> bool:
    """Return whether any was new. None is ever removed, so that clients with other plug-ins can share a database."""
    before, new = {column.name: column for column in known(session)}, set()
    for name in before.keys() & {*RESULT_MEASURES, "fold", "phase", "tuning", "race_round"}:
        _rename_plugin_column(session, name)
    for column in columns:
        if column.name in RESULT_MEASURES or (stored := before.get(column.name)) == column:
            continue
        if not (column.name.isidentifier() and column.name.isascii()):
            raise SwarmsweepError(f"{column.name!r} cannot be the name of a column.")
        if stored and column.built_in and not stored.built_in:
            _rename_plugin_column(session, column.name)
            stored = None
        if stored and (stored.kind, stored.built_in) != (column.kind, column.built_in):
            ours = "a built-in " if stored.built_in else ""
            raise SwarmsweepError(
                f"This database knows {column.name} as {ours}{stored.kind}, not as {column.kind}. Rename it."
            )
        if not stored:
            new.add(column.name)
        session.run(
            """INSERT INTO parameter SELECT :name, :kind, count(*), :declaration, :built_in FROM parameter WHERE true
            ON CONFLICT (name) DO UPDATE SET declaration = coalesce(excluded.declaration, parameter.declaration)""",
            **column._asdict(),
        )
    setups.write_defaults(session, new)
    return bool(new)


def _rename_plugin_column(session: Session, name: str) -> None:
    """A later release may take a name that a plug-in has used here. The plug-in's values then get another."""
    other = f"plugin_{name}"
    log.warning("%s is now a name of swarmsweep's own. The plug-in's column is now called %s.", name, other)
    for table in ("parameter", "measure", "trace"):
        session.run(f"UPDATE {table} SET name = :other WHERE name = :name", name=name, other=other)
    renamed = "CAST(replace(CAST(params AS text), :old, :new) AS {jsonb})"
    session.run(f"UPDATE setup SET params = {renamed}", old=f'"{name}":', new=f'"{other}":')
