"""The first schema. docs/design.md describes the tables. Times are seconds since 1970."""

import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "r0001"
down_revision = None

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.Text().with_variant(postgresql.JSON(), "postgresql")
JSONB = sa.Text().with_variant(postgresql.JSONB(), "postgresql")
FLOATS = sa.LargeBinary().with_variant(postgresql.ARRAY(sa.REAL()), "postgresql")
INT, FLOAT, TEXT = sa.BigInteger, sa.Double, sa.Text


def required(name: str, kind: Any, *more: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, nullable=False, server_default=default)


def part_of(table: str, kind: Any, key: bool = True) -> sa.Column[Any]:
    owner = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(f"{table}_id", kind, owner, primary_key=key, nullable=False)


def index_where(name: str, table: str, columns: list[str], condition: str) -> None:
    op.create_index(name, table, columns, postgresql_where=sa.text(condition), sqlite_where=sa.text(condition))


def upgrade() -> None:
    _bookkeeping()
    _runs()
    _studies()
    _results()


def _bookkeeping() -> None:
    platform = op.create_table("platform", required("id", TEXT), required("reconciled_at", FLOAT))
    op.bulk_insert(platform, [{"id": uuid.uuid4().hex, "reconciled_at": 0.0}])
    op.create_table(
        "parameter", sa.Column("name", KEY, primary_key=True), required("kind", TEXT), required("position", INT)
    )
    op.create_table(
        "worker",
        sa.Column("id", KEY, primary_key=True),
        required("host", TEXT),
        required("pid", INT),
        required("process_start", FLOAT),
        required("slots", INT),
        required("cpu", TEXT),
        required("versions", JSON),
        required("seen_at", FLOAT),
        required("stopped", sa.Boolean(), default=sa.false()),
        sa.Column("note", TEXT),
    )


def _runs() -> None:
    op.create_table(
        "dataset",
        sa.Column("id", KEY, primary_key=True),
        required("description", JSON),
        required("arrays", sa.LargeBinary()),
    )
    op.create_table(
        "setup",
        sa.Column("id", KEY, primary_key=True),
        required("dataset_id", KEY, sa.ForeignKey("dataset.id")),
        required("params", JSONB),
        required("method_version", INT),
        required("shape", KEY),
        required("estimated_seconds", FLOAT),
    )
    op.create_table(
        "run",
        sa.Column("id", KEY, primary_key=True),
        required("setup_id", KEY, sa.ForeignKey("setup.id")),
        required("seed", INT),
        required("state", KEY, default="pending"),
        required("attempt", INT, default="0"),
        required("failures", INT, default="0"),
        required("solo", sa.Boolean(), default=sa.false()),
        required("stray", sa.Boolean(), default=sa.false()),
        sa.Column("worker_id", KEY),
        sa.Column("pid", INT),
        sa.Column("lease_until", FLOAT),
        sa.Column("error", TEXT),
        sa.CheckConstraint("state IN ('pending', 'running', 'done', 'failed')", name="run_state"),
        sa.CheckConstraint("(state = 'running') = (lease_until IS NOT NULL)", name="run_leased"),
    )
    op.create_index("run_by_setup", "run", ["setup_id", "seed", "state"])
    index_where("run_pending", "run", ["setup_id", "seed"], "state = 'pending'")
    index_where("run_running", "run", ["worker_id"], "state = 'running'")
    index_where("run_stray", "run", ["setup_id"], "stray")
    op.create_table(
        "checkpoint",
        part_of("run", KEY),
        required("kernel_version", INT),
        required("iteration", INT),
        required("seconds", FLOAT),
        required("arrays", sa.LargeBinary()),
    )


def _studies() -> None:
    op.create_table(
        "study",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("name", TEXT, nullable=False, unique=True),
        required("definition", JSON),
        required("source", TEXT),
        required("submitted_at", FLOAT),
        required("paused", sa.Boolean(), default=sa.false()),
        required("priority", INT),
        sa.Column("epoch", TEXT),
        sa.Column("publishing_until", FLOAT),
        sqlite_autoincrement=True,
    )
    op.create_table("study_seed", part_of("study", INT), sa.Column("seed", INT, primary_key=True))
    op.create_table(
        "cell",
        part_of("study", INT),
        sa.Column("dataset", KEY, primary_key=True),
        sa.Column("position", INT, primary_key=True),
        required("config_id", TEXT),
        sa.Column("variant", TEXT),
        required("levels", JSON),
        required("setup_id", KEY, sa.ForeignKey("setup.id")),
    )
    op.create_index("cell_by_setup", "cell", ["setup_id", "study_id"])


def _results() -> None:
    op.create_table(
        "result",
        part_of("run", KEY),
        required("e_t", FLOAT),
        required("e_g", FLOAT),
        *(sa.Column(name, FLOAT) for name in ("rho_f", "diversity", "error_rate", "train_error_rate", "e_v")),
        required("overflowed", sa.Boolean()),
        required("seconds", FLOAT),
        required("iterations", INT),
        required("evaluations", INT),
        required("model", JSON),
        required("kernel_version", INT),
        required("worker_id", KEY),
        required("attempts", INT),
        required("finished_at", FLOAT),
    )
    op.create_index("result_by_time", "result", ["finished_at"])
    op.create_table("trace", part_of("run", KEY), sa.Column("name", KEY, primary_key=True), required("points", FLOATS))
    op.create_table(
        "network",
        part_of("run", KEY),
        sa.Column("member", INT, primary_key=True),
        required("weights", sa.LargeBinary()),
    )
