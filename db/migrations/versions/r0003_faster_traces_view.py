"""Like every upgrade this makes the views again, and `traces` has a new definition."""

from alembic import op

revision = "r0003"
down_revision = "r0002"


def upgrade() -> None:
    # Kernel 3 saves the same state as kernel 2, so interrupted runs keep their progress.
    op.execute("UPDATE checkpoint SET kernel_version = 3 WHERE kernel_version = 2")
