"""Code in plain files, and what a reviewer can do with a database alone."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from harness import ROOT, User, study, wait_for

from swarmsweep.study import own_code

MINE = (ROOT / "examples/mine.py").read_text()
COST = "from shifts import SHIFT\n\n\ndef cost(x):\n    return ((x - SHIFT) ** 2).sum(axis=-1)\n"
STUDY = """
datasets = [{ path = "rows.csv", target = "y" }, "iris"]
functions = [{ code = "lib/f.py:cost", bounds = [-5, 5], optimum = 0 }]
seeds = 2
[params]
iterations = 30
dimensions = 3
[grid]
algorithm = ["pso", "mine.py:DampedPso"]
"""
ONE_FUNCTION = (
    'name = "s"\nseeds = 2\nfunctions = [{ code = "f.py:cost", bounds = [-5, 5] }]\n[params]\niterations = 50'
)
USES_MINE = study(more='algorithm = "mine.py:DampedPso"')


@pytest.fixture(autouse=True)
def no_code_left_over():
    yield
    own_code.activate([])
    own_code.places.clear()


def write_all(user):
    (user.folder / "lib").mkdir()
    rows = "a,b,y\n" + "".join(f"{i % 7},{i * i % 11 / 3},{'uv'[i % 3 == 0]}\n" for i in range(40))
    for text, name in ((MINE, "mine.py"), (COST, "lib/f.py"), ("SHIFT = 1\n", "lib/shifts.py"), (rows, "rows.csv")):
        user.write(text, name)
    return user.write(STUDY, "paper.toml")


def test_code_and_its_local_imports_are_part_of_the_identity(user):
    assert "12 new" in user.ok("run", write_all(user))
    assert user.sql("SELECT DISTINCT algorithm, damping FROM results ORDER BY 1") == [
        ("mine.py:DampedPso", 0.8),
        ("pso", None),
    ]
    user.assert_undisturbed("paper.toml")
    user.write("SHIFT = 2\n", "lib/shifts.py")
    assert "4 new" in user.ok("run", "paper.toml")
    user.write("unrelated = 1", "lib/other.py")
    assert " 0 new" in user.ok("run", "paper.toml")


@pytest.mark.usefixtures("real_processes")
def test_a_transferred_file_is_enough_for_a_reviewer(cluster, tmp_path_factory):
    cluster.ok("submit", write_all(cluster))
    with User(tmp_path_factory.mktemp("reviewer")) as reviewer:
        cluster.ok("transfer", "paper", "--to", reviewer.db)
        assert "they need the code" in reviewer.refused("run", "paper")
        assert not list(reviewer.folder.glob("*.py"))
        reviewer.ok("code", "paper", "--out", "theirs")
        assert (reviewer.folder / "theirs/mine.py").read_text() == MINE
        reviewer.ok("run", "paper", "--code", "theirs")
        assert "12 of 12 runs match" in reviewer.ok("replay", "paper", "--sample", 20, "--code", "theirs")
        reviewer.ok("init", "again/copy.toml", "--from", "paper")
        assert "paper: 12 runs, 0 new" in reviewer.ok("run", "again/copy.toml")

        with closing(sqlite3.connect(reviewer.db)) as connection, connection:
            connection.execute("UPDATE result SET e_t = e_t / 2")
        assert "0 of 3 runs match" in reviewer.refused("replay", "paper", "--sample", 3, "--code", "theirs")


def test_stored_code_cannot_be_written_outside_its_folder_or_over_a_file(laptop):
    laptop.write(MINE, "mine.py")
    laptop.ok("submit", laptop.write(USES_MINE))
    laptop.write("edited", "mine.py")
    assert "exists already" in laptop.refused("code", "s")
    with closing(sqlite3.connect(laptop.db)) as connection, connection:
        connection.execute("""UPDATE study SET definition = replace(definition, '"mine.py":', '"../escaped.py":')""")
    assert "not Python in its folder" in laptop.refused("code", "s", "--out", "inner")
    assert not (laptop.folder / "escaped.py").exists()


def test_a_worker_runs_only_the_code_that_it_was_given(cluster, tmp_path_factory):
    cluster.write(MINE, "mine.py")
    cluster.ok("submit", cluster.write(USES_MINE))
    (other := tmp_path_factory.mktemp("other") / "mine.py").write_text(MINE + "\nraise SystemExit")
    workers = cluster.worker(), cluster.worker("--code", other)
    for worker, words in zip(workers, ("was not given", "differs from it"), strict=True):
        wait_for(lambda worker=worker, words=words: words in worker.log.read_text())
    assert cluster.count("pending") == 2
    cluster.worker("--code", ".")
    wait_for(lambda: cluster.count("done") == 2)
    cluster.assert_undisturbed()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return x[..., 99]", "f.py, line 3: IndexError"),
        ("return (x ** 2).sum()", "f.py:cost (line 2) got the shape"),
        ("pass", "returned NoneType"),
        ("return x[..., 0] * float('nan')", "returns NaN at all of"),
        ("return 'a', 'b'", "one real number for each point"),
        ("return (", "f.py, line 3: SyntaxError"),
        ("return np.random.rand(len(x))", "different values"),
        ("x += 1", "f.py, line 3: ValueError"),
    ],
)
def test_a_faulty_function_is_refused_before_anything_is_stored(laptop, body, words):
    laptop.write(f"import numpy as np\ndef cost(x):\n    {body}\n", "f.py")
    assert words in laptop.refused("run", laptop.write(ONE_FUNCTION))
    assert laptop.one("SELECT count(*) FROM run") == 0


def test_a_function_that_fails_later_is_named_with_its_line(laptop):
    laptop.write("def cost(x):\n    assert len(x) < 5, 'too many'\n    return x.sum(axis=-1)\n", "f.py")
    assert "f.py, line 2: AssertionError: too many" in laptop.refused("run", laptop.write(ONE_FUNCTION))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("1, self.damping)", "1, np.random.rand())", "different results"),
        ('group.each("damping")[:, None, None]', 'group.each("damping")[0]', "depends on the others"),
        (
            "        return super().tell",
            "        self.damping *= 0.9\n        return super().tell",
            "resumed run differs",
        ),
        ("self.best_errors)", "self.best_error)", "mine.py, line 16: AttributeError"),
        ("DampedPso", "DampedPSO", "Did you mean 'DampedPSO'"),
    ],
)
def test_new_code_is_checked_before_a_study_starts(laptop, old, new, words):
    assert old in MINE
    laptop.write(MINE.replace(old, new), "mine.py")
    assert words in laptop.refused("run", laptop.write(USES_MINE))
    assert laptop.one("SELECT count(*) FROM run") == 0


def test_an_optimiser_may_go_without_checkpoints(laptop):
    laptop.set(checkpoint_seconds=0.1)
    shrinking = MINE.replace("        return super().tell", "        self.damping *= 0.9\n        return super().tell")
    laptop.write(shrinking.replace("    parameters =", "    state = None\n    parameters ="), "mine.py")
    laptop.ok("run", laptop.write(USES_MINE.replace("iterations = 20", "iterations = 4000")))
    laptop.assert_undisturbed()


NOTEBOOK = """
import json, linecache, swarmsweep, numpy as np

def cell(number, text):
    name = f"<cell {number}>"
    linecache.cache[name] = (len(text), None, text.splitlines(True), name)
    exec(compile(text, name, "exec"), globals())

def errors():
    functions = [{"name": "bowl", "code": bowl, "bounds": [-5, 5]}]
    params = {"algorithm": Slow, "iterations": 20, "dimensions": 2, "measures": [size]}
    rows = swarmsweep.run(swarmsweep.make_study("n", functions=functions, seeds=1, params=params), workers=1)
    return [rows["run_id"].item(), rows["e_t"].item(), rows["size"].item()]

SLOW = '''class Slow(swarmsweep.Pso):
    share: Share = 1
    def tell(self, errors: np.ndarray) -> bool:
        self.velocities *= KEPT * Slow.__annotations__['share'](self.share)
        return super().tell(errors)'''
cell(0, "Share = float")
cell(1, "KEPT = 0.5\\ncentre = np.array([1.0, 2.0])\\nbowl = lambda x: ((x - centre) ** 2).sum(axis=-1)")
cell(2, SLOW)
cell(3, "def size(snapshot):\\n    return abs(snapshot.weights).sum(axis=(1, 2))")
found = [errors()]
cell(4, SLOW)
found.append(errors())
cell(5, "KEPT = 0.1")
print(json.dumps([*found, errors()]))
"""


@pytest.mark.slow
def test_code_from_notebook_cells_is_identified_by_all_that_it_uses(laptop):
    done = subprocess.run([sys.executable, "-c", NOTEBOOK], cwd=laptop.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    first, same, changed = json.loads(done.stdout)
    assert first == same
    assert first[2] == pytest.approx(3, abs=0.5)
    assert first[0] != changed[0]
    assert first[1] != changed[1]
    laptop.ok("code", "n")
    assert "1 of 1 run match" in laptop.ok("replay", "n", "--sample", 1)


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ("def best(self): return self.bests[:, 0], 0 * self.best_errors[:, 0]", "`best` returns the error 0 "),
        ("def best(self): return super().best()[::-1]", "Odd.best must return weights"),
        ("def tell(self, errors): return False", "would overspend its budget"),
        ("def ask(self): return self.positions[:, :0]", "Odd.ask must return"),
        ("parameters = (SWARM_SIZE)", "needs a comma"),
    ],
)
def test_an_optimiser_that_breaks_its_contract_is_refused(laptop, member, words):
    laptop.write(f"from swarmsweep import Pso, SWARM_SIZE\nclass Odd(Pso):\n    {member}\n", "odd.py")
    assert words in laptop.refused("run", laptop.write(study(more='algorithm = "odd.py:Odd"')))


def test_the_example_wraps_another_library(laptop):
    laptop.write((ROOT / "examples/wrapped.py").read_text(), "wrapped.py")
    text = (
        'functions = ["sphere"]\nseeds = 2\n[params]\ndimensions = 3\niterations = 40\nalgorithm = "wrapped.py:PyCma"'
    )
    laptop.ok("run", laptop.write(text))
    assert laptop.one("SELECT max(e_t) FROM results") < 1e-3


def test_a_wrong_optimum_and_copied_baselines_are_pointed_out(laptop):
    laptop.write(MINE, "mine.py")
    laptop.write("def cost(x): return (x ** 2).sum(axis=-1)", "f.py")
    text = ONE_FUNCTION.replace("5] }", "5], optimum = 1e4 }")
    laptop.ok("run", laptop.write(text + '\n[grid]\ndamping = [0.5, 0.9]\nalgorithm = ["pso", "mine.py:DampedPso"]'))
    told = laptop.ok("compare", "s", "--by", "config_id")
    assert "fell below its optimum" in told
    assert "over 3 tests" in told
