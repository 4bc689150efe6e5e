"""Any set of runs in a study; races; declared measures; more scores; a series' lags."""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "r0006"
down_revision = "r0005"

# "+ 0" hides the seed from the index, so that a setup's runs are read as one range and not looked up one by one.
# `run` stands first, since on SQLite a CROSS JOIN to this view fixes the place of its first table alone.
STUDY_RUN = """CREATE VIEW study_run AS
    SELECT study.id AS study_id, study.name AS study, paused, priority, dataset, position, config_id, variant, round,
        race, tuning, run.id AS run_id, run.setup_id, seed, fold, state, solo, attempt, failures, error,
        worker_id, lease_until
    FROM run JOIN cell ON cell.setup_id = run.setup_id JOIN study ON study.id = cell.study_id
    WHERE EXISTS (SELECT 1 FROM replicate AS r
        WHERE (r.study_id, r.replicate_set, r.seed, r.fold)
            = (cell.study_id, cell.replicate_set, run.seed + 0, run.fold))"""

ON_POSTGRES = """ALTER TABLE study_seed RENAME TO replicate;
    ALTER TABLE replicate ADD replicate_set bigint NOT NULL DEFAULT 0, ADD fold bigint NOT NULL DEFAULT 0,
        DROP CONSTRAINT study_seed_pkey, ADD PRIMARY KEY (study_id, replicate_set, seed, fold);
    ALTER TABLE cell ADD replicate_set bigint NOT NULL DEFAULT 0, ADD round bigint NOT NULL DEFAULT 0,
        DROP CONSTRAINT cell_pkey, ADD PRIMARY KEY (study_id, dataset, position, round)"""

# SQLite cannot change a primary key.
ON_SQLITE = """CREATE TABLE replicate (study_id BIGINT NOT NULL REFERENCES study ON DELETE CASCADE,
        seed BIGINT NOT NULL, replicate_set BIGINT NOT NULL, fold BIGINT NOT NULL,
        PRIMARY KEY (study_id, replicate_set, seed, fold));
    INSERT INTO replicate SELECT study_id, seed, 0, 0 FROM study_seed;
    DROP TABLE study_seed;
    CREATE TEMPORARY TABLE old_cell AS SELECT * FROM cell;
    DROP TABLE cell;
    CREATE TABLE cell (study_id BIGINT NOT NULL REFERENCES study ON DELETE CASCADE, dataset TEXT NOT NULL,
        position BIGINT NOT NULL, config_id TEXT NOT NULL, variant TEXT, levels TEXT NOT NULL,
        setup_id TEXT NOT NULL REFERENCES setup, replicate_set BIGINT NOT NULL, round BIGINT NOT NULL,
        PRIMARY KEY (study_id, dataset, position, round));
    INSERT INTO cell SELECT *, 0, 0 FROM old_cell;
    DROP TABLE old_cell;
    CREATE INDEX cell_by_setup ON cell (setup_id, study_id)"""

RACE = """CREATE TABLE race (study_id BIGINT NOT NULL REFERENCES study ON DELETE CASCADE, number BIGINT NOT NULL,
    dataset TEXT, config_id TEXT NOT NULL, variant TEXT, fold BIGINT, plan TEXT NOT NULL, history TEXT NOT NULL,
    rounds BIGINT NOT NULL, runs_spent BIGINT NOT NULL, runs_to_come BIGINT NOT NULL, winner TEXT,
    PRIMARY KEY (study_id, number))"""

BUILT_IN = """algorithm topology neighbourhood_size swarm_size constriction inertia c1 c2 v_max inertia_end c1_end
    c2_end v_max_decay weight_bound initial_rho success_threshold failure_threshold parts niche_threshold merge
    max_radius rate momentum evaluations iterations hidden activation hidden_layers output_activation steepness
    start_range ensemble_size weight_decay stop stop_loss patience target_error encoding scaling scale_on split
    train_fraction validation_fraction generator precision measures plugins disagreement niches saturation"""

SCORES = "accuracy balanced_accuracy f1 auc log_loss rmse mae r2 e_g_half_1 e_g_half_2"


def _let_e_g_be_null(connection: sa.Connection) -> None:
    if connection.dialect.name == "postgresql":
        op.alter_column("result", "e_g", nullable=True)
        return
    sql = "SELECT sql FROM sqlite_master WHERE tbl_name = 'result' AND sql IS NOT NULL ORDER BY type <> 'table'"
    table, *others = connection.exec_driver_sql(sql).scalars()
    for statement in (
        *("CREATE TEMPORARY TABLE old_result AS SELECT * FROM result", "DROP TABLE result"),
        re.sub(r"(\be_g \w+) NOT NULL", r"\1", table),
        *("INSERT INTO result SELECT * FROM old_result", "DROP TABLE old_result", *others),
    ):
        connection.exec_driver_sql(statement)


def upgrade() -> None:
    connection = op.get_bind()
    for statement in (ON_POSTGRES if connection.dialect.name == "postgresql" else ON_SQLITE).split(";"):
        op.execute(statement)
    op.add_column("run", sa.Column("fold", sa.Integer(), nullable=False, server_default="0"))
    op.drop_index("run_by_setup")
    op.create_index("run_by_setup", "run", ["setup_id", "seed", "fold", "state"])
    op.add_column("cell", sa.Column("race", sa.BigInteger()))
    op.add_column("cell", sa.Column("tuning", sa.Text()))
    op.execute("CREATE INDEX cell_by_race ON cell (study_id, race, round) WHERE race IS NOT NULL")
    op.execute(RACE)
    op.execute("CREATE INDEX undecided_race ON race (study_id) WHERE winner IS NULL")
    op.execute(STUDY_RUN)
    _let_e_g_be_null(connection)
    for name in SCORES.split():
        op.add_column("result", sa.Column(name, sa.Double()))
    op.add_column("parameter", sa.Column("declaration", sa.Text()))
    op.add_column("parameter", sa.Column("built_in", sa.Boolean()))
    op.execute(f"UPDATE parameter SET built_in = name IN {tuple(BUILT_IN.split())}")

    for key, text in connection.execute(sa.text("SELECT id, CAST(description AS text) FROM dataset")).all():
        if (data := json.loads(text))["task"] == "series":  # its inputs are called NAME[t-LAG]
            names = data["input_names"][:: len(data["target_names"])]
            data["lags"] = [int(name.rpartition("[t-")[2][:-1]) for name in names]
            update = sa.text("UPDATE dataset SET description = :text WHERE id = :id")
            connection.execute(update, {"text": json.dumps(data), "id": key})
