"""We replace only what we wrote."""

import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from harness import User, study, unpack
from hypothesis import given
from hypothesis import strategies as st

import swarmsweep
from swarmsweep.analysis.output import RECORD, STAGING, FileSet, Writer
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import schema, views
from swarmsweep.db.columns import Column
from swarmsweep.db.connection import Database

OWN_DATA = '[{ path = "results.csv", target = "y" }]'


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name != RECORD}


@pytest.fixture(scope="module")
def two_studies(tmp_path_factory):
    with User(tmp_path_factory.mktemp("two")) as user:
        user.write("x,y\n" + "".join(f"{n * 7 % 11 / 3},{n / 7}\n" for n in range(30)), "results.csv")
        user.ok("run", user.write(study("a", OWN_DATA, more="[grid]\nc1 = [1, 2]"), "a.toml"))
        user.ok("run", user.write(study("b"), "b.toml"))
        user.run_id = user.one("SELECT min(run_id) FROM results WHERE study = 'a'")
        yield user


@pytest.mark.parametrize("name", ["swarmsweep.db", "swarmsweep.db-wal", "link.csv", "results.csv", "a.toml", "new.csv"])
def test_not_even_force_replaces_a_database_or_an_input(two_studies, name):
    user = two_studies
    user.write("x\n1.5\n", "new.csv")
    user.sql("SELECT 1")  # an open connection keeps the log there
    if name == "link.csv":
        (user.folder / name).symlink_to("swarmsweep.db")
    before = (user.folder / name).stat()
    assert "never replaced" in user.refused("predict", user.run_id, "new.csv", "--out", name, "--force")
    after = (user.folder / name).stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("name", ["own.csv", "done.toml"])
def test_nor_the_inputs_of_a_study_whose_folder_is_not_on_record(laptop, name):
    unpack(laptop)
    run_id, rows = laptop.one("SELECT min(run_id) FROM results"), laptop.write("size,colour\n1,red\n", "new.csv")
    assert "is an input" in laptop.refused("predict", run_id, rows, "--out", name, "--force")


def test_an_export_does_not_replace_the_data_of_any_study(two_studies):
    before = contents(two_studies.folder)["results.csv"]
    assert "results.csv is an input" in two_studies.refused("export", "b", "--out", ".", "--force")
    assert contents(two_studies.folder)["results.csv"] == before
    assert "traces.csv" not in contents(two_studies.folder)


@pytest.mark.parametrize(
    ("command", "mine"),
    [
        (["report", "b", "--out", "{}"], "overfitting.tex"),
        (["export", "b", "--out", "{}"], "traces.csv"),
        (["compare", "a", "--out", "{}"], "per-dataset.md"),
        (["plot", "b", "errors", "--out", "{}/figure"], "figure.svg"),
        (["predict", "RUN", "results.csv", "--out", "{}/answers.csv"], "answers.csv"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_users_file_is_replaced_only_by_force(two_studies, tmp_path, command, mine):
    command = [word.format(tmp_path).replace("RUN", two_studies.run_id) for word in command]
    (tmp_path / mine).write_text("mine")
    (tmp_path / mine).chmod(0o600)
    assert mine in two_studies.refused(*command)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(mine, "mine")]
    two_studies.ok(*command, "--force")
    assert (tmp_path / mine).read_text() != "mine"
    assert (tmp_path / mine).stat().st_mode & 0o777 == 0o600


def test_a_folder_holds_one_studys_current_files_and_the_users_own(two_studies, tmp_path):
    db, out = two_studies.db, tmp_path / "out"
    swarmsweep.report("b", tmp_path / "fresh", db=db)
    swarmsweep.report("a", out, db=db)
    two_studies.ok("export", "a", "--out", out)
    assert {"index.html", "traces.csv", "best.csv"} <= contents(out).keys()
    (out / "notes.txt").write_text("mine")
    swarmsweep.report("b", out, db=db)
    assert contents(out) == contents(tmp_path / "fresh") | {"notes.txt": b"mine"}

    two_studies.ok("export", "a", "--out", out)
    two_studies.ok("export", "b", "--out", out, "--no-traces")
    assert contents(out).keys() == {"results.csv", "notes.txt"}
    assert set(pd.read_csv(out / "results.csv")["study"]) == {"b"}


def test_answers_can_go_to_a_device(two_studies, real_processes):
    assert two_studies.ok("predict", two_studies.run_id, "results.csv", "--out", "/dev/stdout").startswith("y\n")


def write(folder, files, file_set=None, force=False):
    with Writer(frozenset(), force).folder(folder, file_set) as staging:
        for name, content in files.items():
            (staging / name).write_bytes(content)


names = st.sampled_from("abcd")
sets = st.none() | st.builds(FileSet, st.sampled_from(["report", "export"]), st.sampled_from("12"))


@given(st.lists(names | st.tuples(st.sets(names, min_size=1), sets), max_size=12))
def test_whatever_is_written_and_edited_no_edit_is_lost_and_no_states_mix(tmp_path_factory, steps):
    folder, edits = tmp_path_factory.mktemp("folder"), {}
    for number, step in enumerate(steps):
        if isinstance(step, str):
            (folder / step).write_bytes(edits.setdefault(step, b"mine"))
            continue
        before, (files, file_set) = contents(folder), step
        content = f"{file_set.state if file_set else '-'} {number}".encode()
        if files & edits.keys():
            with pytest.raises(SwarmsweepError, match="--force"):
                write(folder, dict.fromkeys(files, content), file_set)
            assert contents(folder) == before
        else:
            write(folder, dict.fromkeys(files, content), file_set)
            assert all(contents(folder)[name] == content for name in files)
        assert edits.items() <= contents(folder).items()
        assert not {b"1", b"2"} <= {text[:1] for text in contents(folder).values()}


def test_output_that_is_cut_short_leaves_the_earlier_files_and_can_be_repeated(tmp_path, monkeypatch):
    write(tmp_path, {"a": b"old", "b": b"old"})
    with pytest.raises(KeyboardInterrupt), Writer(frozenset(), False).folder(tmp_path) as staging:
        (staging / "a").write_bytes(b"ha")
        raise KeyboardInterrupt
    assert (contents(tmp_path), len(list(tmp_path.iterdir()))) == ({"a": b"old", "b": b"old"}, 3)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # between two files
        patch.setattr(shutil, "copymode", lambda path, _: 1 / (path.name == "a"))
        write(tmp_path, {"a": b"new", "b": b"new"})
    write(tmp_path, {"a": b"newer", "b": b"newer"})
    assert contents(tmp_path) == {"a": b"newer", "b": b"newer"}


def test_two_writers_share_a_folder_and_what_a_killed_one_left_goes(tmp_path):
    (tmp_path / f"{STAGING}killed").mkdir()
    with Writer(frozenset(), False).folder(tmp_path) as staging:
        write(tmp_path, {"a": b"quick"})
        (staging / "b").write_bytes(b"slow")
    write(tmp_path, {"a": b"again", "b": b"again"})
    assert {path.name for path in tmp_path.iterdir()} == {"a", "b", RECORD}


@pytest.mark.parametrize("theirs", ["VIEW summary AS SELECT 7 AS x", "TABLE run AS SELECT 7 AS x"])
def test_a_users_own_view_or_table_stops_a_new_schema(user, theirs):
    name = theirs.split()[1]
    with closing(Database(user.db)) as database:
        if database.sqlite:
            database.sqlite.create()
        with database.write() as session:
            session.run(f"CREATE {theirs}")
        assert f"needs: {name}." in user.refused("status")
        with database.read() as session:
            assert session.run(f"SELECT x FROM {name}").all() == [(7,)]
        assert schema.revision_of(database) is None


def test_a_users_view_in_the_place_of_ours_is_not_renewed_away(user):
    with user.database.write() as session:
        session.run("DROP VIEW progress")
        session.run("CREATE VIEW progress AS SELECT count(*) AS x FROM result")
    with pytest.raises(SwarmsweepError, match="of yours now has that name"), user.database.write() as session:
        views.extend(session, [Column("leak", "float")])
    assert user.sql("SELECT x FROM progress") == [(0,)]


def test_the_names_that_a_new_schema_checks_are_those_that_it_makes(laptop):
    with laptop.database.read(), closing(sqlite3.connect(laptop.db)) as connection:
        made = connection.execute("SELECT name FROM sqlite_master WHERE type <> 'index' AND name NOT LIKE 'sqlite%'")
        assert {name for (name,) in made} == {*schema.TABLES, *schema.VIEWS, schema.VERSION_TABLE}
