"""No table changes. Like every upgrade it makes the views again, and `traces` has a new definition."""

revision = "r0003"
down_revision = "r0002"


def upgrade() -> None:
    pass
