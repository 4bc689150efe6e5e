"""Members' own errors, optional measures, and the parameters that ensembles and stopping brought."""

import json

import sqlalchemy as sa
from alembic import op

revision = "r0002"
down_revision = "r0001"

MEMBER_ERRORS = ("e_t", "e_g", "error_rate", "train_error_rate")
DEFAULTS = '{"hidden_layers": 1, "ensemble_size": 1, "weight_decay": 0.0, "stop": "none"}'


def upgrade() -> None:
    postgres = op.get_bind().dialect.name == "postgresql"
    key = sa.Text(collation="C" if postgres else None)
    op.create_table(
        "measure",
        sa.Column("run_id", key, sa.ForeignKey("run.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", key, primary_key=True),
        sa.Column("value", sa.Double(), nullable=False),
    )
    op.add_column("setup", sa.Column("shared_seconds", sa.Double(), nullable=False, server_default="0"))
    for name in MEMBER_ERRORS:
        op.add_column("network", sa.Column(name, sa.Double()))
    copied = ", ".join(f"{name} = result.{name}" for name in MEMBER_ERRORS)
    op.execute(f"UPDATE network SET {copied} FROM result WHERE result.run_id = network.run_id")
    _add_codings()

    if postgres:
        activation = "params ->> 'activation'"
        merged, output = (
            "params || CAST(:defaults AS jsonb)",
            f"params || jsonb_build_object('output_activation', {activation})",
        )
    else:
        activation = "json_extract(params, '$.activation')"
        merged, output = ("json_patch(params, :defaults)", f"json_set(params, '$.output_activation', {activation})")
    op.execute(sa.text(f"UPDATE setup SET params = {merged}").bindparams(defaults=DEFAULTS))
    op.execute(f"UPDATE setup SET params = {output} WHERE {activation} <> 'adaptive'")


def _add_codings() -> None:
    """Models so far were all of numbers without gaps. The middle of its range stands in for an input's median."""
    connection = op.get_bind()
    update = sa.text("UPDATE result SET model = :model WHERE run_id = :id")
    for run_id, text in connection.execute(sa.text("SELECT run_id, CAST(model AS text) FROM result")).all():
        old = json.loads(text)
        model = {
            "layers": [old["inputs"], old["hidden"], old["outputs"]],
            "fills": [-offset / factor for factor, offset in zip(*old["input_scale"], strict=True)],
            "levels": [None] * old["inputs"],
            "input_scale": old["input_scale"],
            "target_scale": old["target_scale"],
        }
        connection.execute(update, {"model": json.dumps(model), "id": run_id})
