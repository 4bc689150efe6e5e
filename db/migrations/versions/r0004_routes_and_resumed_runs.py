"""Each result's route to the sigmoid, and where the earlier segments of a resumed run were computed."""

import sqlalchemy as sa
from alembic import op

revision = "r0004"
down_revision = "r0003"

TANH_FAMILY = "('sigmoid', 'tanh', 'adaptive')"


def upgrade() -> None:
    postgres = op.get_bind().dialect.name == "postgresql"
    op.add_column("result", sa.Column("route", sa.Text()))
    op.add_column("result", sa.Column("resumed_from", sa.Text()))
    op.add_column("checkpoint", sa.Column("history", sa.Text(), nullable=False, server_default="[]"))

    hidden, output = (
        f"params ->> '{name}'" if postgres else f"json_extract(params, '$.{name}')"
        for name in ("activation", "output_activation")
    )
    op.execute(
        f"""UPDATE result SET route = 'tanh' WHERE run_id IN (SELECT run.id FROM run JOIN setup ON setup.id = setup_id
        WHERE {hidden} IN {TANH_FAMILY} OR {output} IN {TANH_FAMILY})"""
    )
    # Kernel 4 saves the same state as kernel 3, so interrupted runs keep their progress.
    history = """'[{"until": ' || iteration || ', "arithmetic": {"kernel version": 3}}]'"""
    op.execute(f"UPDATE checkpoint SET kernel_version = 4, history = {history} WHERE kernel_version = 3")
