"""Where runs crashed and how often they were lost, what each worker has, serves and refuses; checkpoints in parts."""

import sqlalchemy as sa
from alembic import op

revision = "r0005"
down_revision = "r0004"


def upgrade() -> None:
    key = sa.Text(collation="C" if op.get_bind().dialect.name == "postgresql" else None)
    op.add_column("worker", sa.Column("memory", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("worker", sa.Column("study_id", sa.BigInteger()))
    op.add_column("worker", sa.Column("process_space", sa.Text()))
    op.add_column("run", sa.Column("losses", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_table(
        "crash",
        sa.Column("run_id", key, sa.ForeignKey("run.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("host", sa.Text(), primary_key=True),
        sa.Column("memory", sa.BigInteger(), primary_key=True),
    )
    op.create_table(
        "refusal",
        sa.Column("worker_id", key, sa.ForeignKey("worker.id"), primary_key=True),
        sa.Column("shape", key, primary_key=True),
        sa.Column("reason", sa.Text(), nullable=False),
    )

    # Made anew, since SQLite drops a column only from 3.35.
    op.execute("CREATE TEMPORARY TABLE old_checkpoint AS SELECT * FROM checkpoint")
    op.drop_table("checkpoint")
    op.create_table(
        "checkpoint",
        sa.Column("run_id", key, sa.ForeignKey("run.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("kernel_version", sa.BigInteger(), nullable=False),
        sa.Column("iteration", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("history", sa.Text(), nullable=False),
    )
    op.create_table(
        "checkpoint_part",
        sa.Column("run_id", key, sa.ForeignKey("checkpoint.run_id", ondelete="CASCADE"), primary_key=True),
        sa.Column("part", sa.BigInteger(), primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.execute("INSERT INTO checkpoint SELECT run_id, kernel_version, iteration, seconds, history FROM old_checkpoint")
    op.execute("INSERT INTO checkpoint_part SELECT run_id, 0, arrays FROM old_checkpoint")
    op.execute("DROP TABLE old_checkpoint")
