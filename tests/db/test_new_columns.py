"""A later release's parameter or measure needs no migration, and no stop of the workers."""

import pytest
from harness import study, unpack, wait_for

from swarmsweep.db import views
from swarmsweep.db.columns import TRACED, Column
from swarmsweep.db.connection import Database

LATER_RELEASE = """
from swarmsweep import trainer
from swarmsweep.core.measures import Measure
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import field
from swarmsweep.trainer.problems.network import objective, problem, settings

class Later(settings.NetworkSettings):
    dropout: float = field(0.0, "a parameter of classification", only_if=lambda s: s.task == "classification")

problem.NetworkProblem.settings_type = Later
objective.MEASURES += (size := Measure("size", final=lambda fit: fit.weights.size),)
registry.add("measure", {"size": size})
"""
pytestmark = pytest.mark.usefixtures("real_processes")


def test_old_workers_go_on_and_leave_only_the_runs_that_need_the_new_release(cluster):
    old = cluster.worker()
    cluster.ok("run", cluster.write(study("early", '["iris", "henon"]', seeds=1, more="v_max = 1e20")))
    with cluster.database.write() as session:
        session.run("CREATE VIEW mine AS SELECT e_g FROM results")
    revision = cluster.one("SELECT * FROM swarmsweep_version")

    cluster.patch_python(LATER_RELEASE)
    text = study(datasets='["iris", "wine"]', more="v_max = 1e20\n[grid]\ndropout = [0, 0.5]")
    assert "8 runs, 7 new, 1 reused" in cluster.ok("submit", cluster.write(text))
    assert cluster.sql("SELECT dataset, dropout, size FROM results WHERE study = 'early' ORDER BY 1") == [
        *(("henon", None, None), ("iris", 0, None))
    ]
    wait_for(lambda: cluster.count("done") == 5 and "know the parameter dropout" in old.log.read_text())
    cluster.worker()
    cluster.ok("run", "study.toml")
    assert cluster.sql(
        "SELECT dropout, count(*), count(size) FROM results WHERE study = 's' GROUP BY 1 ORDER BY 1"
    ) == [*((0, 4, 0), (0.5, 4, 4))]
    assert "matches" in cluster.ok("replay", cluster.one("SELECT min(run_id) FROM results WHERE study = 'early'"))
    assert (old.poll(), cluster.one("SELECT count(*) FROM mine")) == (None, 10)
    assert cluster.one("SELECT * FROM swarmsweep_version") == revision


def test_a_study_from_an_older_database_gets_the_defaults_where_it_arrives(user):
    user.ok("run", user.write(study("early")), "--db", "early.db")
    user.patch_python(LATER_RELEASE)
    user.ok("submit", user.write(study(datasets='["wine"]')))
    user.ok("transfer", "early", "--db", "early.db", "--to", user.db)
    assert user.sql("SELECT dropout FROM results") == [(0,), (0,)]


def test_a_plug_ins_column_keeps_its_values_when_a_release_takes_its_name(user):
    unpack(user)
    with Database(user.db).write() as session:
        session.run("INSERT INTO parameter SELECT 'loss', :kind, count(*) FROM parameter", kind=TRACED)
        session.run("INSERT INTO measure SELECT run_id, 'loss', e_t FROM result")
        session.run("INSERT INTO trace SELECT run_id, 'loss', points FROM trace WHERE name = 'e_t'")
    assert "now called plugin_loss" in user.call("status").stderr
    assert user.sql("SELECT loss, count(*) FROM results WHERE plugin_loss = e_t GROUP BY 1") == [("squared_error", 8)]
    assert user.one("SELECT count(*) FROM traces WHERE plugin_loss = e_t") == 40


def test_a_plug_ins_parameter_of_the_same_type_makes_way_too(user):
    unpack(user)
    with Database(user.db).write() as session:
        session.run("UPDATE parameter SET name = 'loss', kind = 'str' WHERE name = 'crossover'")
        renamed = "CAST(replace(CAST(params AS text), :old, :new) AS {jsonb})"
        session.run(f"UPDATE setup SET params = {renamed}", old='"hidden":', new='"loss":"huber","hidden":')
    user.ok("status")
    assert user.sql("SELECT DISTINCT loss, plugin_loss FROM results") == [("squared_error", "huber")]


def test_two_plug_ins_cannot_give_one_name_two_types(user):
    with user.database.write() as session:
        views.extend(session, [Column("leak", "float")])
        with pytest.raises(Exception, match="knows leak as float, not as str"):
            views.extend(session, [Column("leak", "str")])
