"""Users' own code, in packages that pip installs."""

import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT, settings_for, study, wait_for

from swarmsweep import Activation, Measure, Parameter, SwarmsweepError, check_method, compare, takes
from swarmsweep.analysis import summaries
from swarmsweep.analysis.results import load
from swarmsweep.datasets.built_in import built_in
from swarmsweep.study import plugins
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.optimisers.pso import Pso
from swarmsweep.trainer.training import train

EXAMPLE = ROOT / "examples/differential_evolution"
DE = study(
    seeds=6, iterations=40, more='[variants.pso]\n[variants.de]\nalgorithm = "de"\n[grid]\ncrossover = [0.1, 0.9]'
)

PARTS = """
import numpy as np
from swarmsweep import Activation, Parameter, takes

@takes(Parameter("hub", int, 0, least=0))
def star(particles, hub):
    return [range(particles) if i == hub else [i, hub] for i in range(particles)]

leaky = Activation(lambda net, leak: np.where(net > 0, net, leak * net), parameters=(Parameter("leak", float, 0.1),))

@takes(Parameter("squared", bool, False))
def weight_norm(snapshot, squared):
    return np.linalg.norm(snapshot.weights, axis=(1, 2)) ** (1 + squared)
"""
ENTRIES = """[swarmsweep.topologies]\nstar = parts:star\n[swarmsweep.activations]\nleaky = parts:leaky
[swarmsweep.measures]\nweight_norm = parts:weight_norm\n[swarmsweep.optimisers]\nbroken = parts:missing"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(EXAMPLE, folder / "source")
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation", "--no-index"]
    subprocess.run([*command, "--target", folder / "site", folder / "source"], check=True)
    return folder / "site"


def test_the_example_passes_the_check(installed, laptop, real_processes):
    code = "import swarmsweep; swarmsweep.check_method(algorithm='de', ensemble_size=2)"
    subprocess.run([sys.executable, "-c", code], env=laptop.environment | {"PYTHONPATH": str(installed)}, check=True)


def test_an_installed_optimiser_is_swept_on_workers_and_its_code_is_part_of_a_runs_identity(installed, cluster):
    assert 'unknown value "de"' in cluster.refused("submit", cluster.write(DE))
    cluster.worker()  # it lacks the plug-in
    site = shutil.copytree(installed, cluster.folder / "site")
    cluster.environment["PYTHONPATH"] = str(site)
    assert "at most 1" in cluster.refused("submit", cluster.write(DE.replace("0.9", "9"), "bad.toml"))
    assert "18 runs, 18 new" in cluster.ok("submit", "study.toml")  # PSO has no crossover
    wait_for(lambda: cluster.one("SELECT count(note) FROM worker"))
    assert "plug-ins de=0.1.0+" in cluster.ok("status")

    cluster.worker()
    cluster.ok("run", "study.toml")
    assert cluster.sql("SELECT DISTINCT variant, crossover, scale_factor FROM results ORDER BY 1, 2") == [
        *(("de", 0.1, 0.5), ("de", 0.9, 0.5), ("pso", None, None))
    ]
    assert cluster.one("SELECT max(e_t) FROM results") < 0.2
    assert "crossover=0.9" in cluster.ok("compare", "s", "--by", "variant")
    assert "matches" in cluster.ok("replay", cluster.one("SELECT min(run_id) FROM results WHERE variant = 'de'"))

    source = site / "swarmsweep_de.py"
    source.write_text(source.read_text().replace("(b - c)", "(c - b)"))
    assert "18 runs, 12 new, 6 reused" in cluster.ok("submit", "study.toml")


def test_a_topology_an_activation_and_a_measure_need_no_more_than_a_function_each(user, real_processes):
    (user.folder / "site/parts-1.dist-info").mkdir(parents=True)
    user.write(PARTS, "site/parts.py")
    user.write(ENTRIES, "site/parts-1.dist-info/entry_points.txt")
    user.write("Metadata-Version: 2.1\nName: parts\nVersion: 1\n", "site/parts-1.dist-info/METADATA")
    user.environment["PYTHONPATH"] = str(user.folder / "site")
    more = 'topology = "star"\nhub = 3\nactivation = "leaky"\nmeasures = ["weight_norm"]\n'
    more += "[grid]\nleak = [0, 0.5]\nsquared = [false, true]"
    done = user.call("run", user.write(study(more=more)))
    assert done.returncode == 0, done.stderr
    assert "The plug-in broken (parts:missing) is left out" in done.stderr

    rows = user.sql(
        """SELECT r.weight_norm, t.weight_norm FROM results r JOIN traces t USING (run_id)
        WHERE seed = 0 AND hub = 3 AND iteration = 20 ORDER BY leak, squared"""
    )
    (plain, squared, other, _), traced = zip(*rows, strict=True)
    assert (plain, squared) == traced[:2]
    assert squared == pytest.approx(plain**2)
    assert other != plain
    assert user.one("SELECT count(weight_norm_median) FROM summary") == 4
    del user.environment["PYTHONPATH"]  # analysis needs no plug-in
    assert "weight_norm by leak" in user.ok(
        "compare", "s", "--by", "leak", "--metric", "weight_norm", "--at-evaluations", 100
    )


FINAL = """
from swarmsweep import Measure
hits = Measure("hits", "share of right answers", better="higher", held_out=True,
               final=lambda fit: (fit.generalisation.predicted == fit.generalisation.actual).mean())
"""


def test_a_final_measure_that_is_better_when_higher_is_ranked_so_also_without_its_plug_in(user, real_processes):
    (user.folder / "site/final-1.dist-info").mkdir(parents=True)
    user.write(FINAL, "site/final.py")
    user.write("[swarmsweep.measures]\nhits = final:hits", "site/final-1.dist-info/entry_points.txt")
    user.write("Metadata-Version: 2.1\nName: final\nVersion: 1\n", "site/final-1.dist-info/METADATA")
    user.environment["PYTHONPATH"] = str(user.folder / "site")
    more = 'measures = "hits"\n[grid]\nv_max = [1e-5, 1]'
    user.ok("run", user.write(study(datasets='["iris", "wine"]', iterations=80, more=more)))
    assert user.one("SELECT max(abs(hits + error_rate - 1)) FROM results") < 1e-12

    results = load(user.database, "s")
    table = summaries.mean_table(results, "hits")
    assert (table.title, table.bold) == ("Share of right answers (hits)", {(0, 2), (1, 2)})
    assert "The highest on each" in table.caption
    assert set(results.means["v_max"][summaries.in_share(results, "hits", 0, best=True)]) == {"1.0"}
    assert compare("s", metric="hits", db=user.db).ranks["rank"].tolist() == [2, 1]


def install_bent(user, helper):
    """An activation whose work is done in a second module of its distribution."""
    (user.folder / "site/bent-1.dist-info").mkdir(parents=True, exist_ok=True)
    user.write(
        "import scipy, shapes\nfrom swarmsweep import Activation\nbent = Activation(shapes.bend)", "site/bent.py"
    )
    user.write("def bend(net):\n    import slopes\n    return net * slopes.SLOPE", "site/shapes.py")
    user.write(helper, "site/slopes.py")
    user.write("[swarmsweep.activations]\nbent = bent:bent", "site/bent-1.dist-info/entry_points.txt")
    user.write("Metadata-Version: 2.1\nName: bent\nVersion: 1\n", "site/bent-1.dist-info/METADATA")
    user.environment |= {"PYTHONPATH": str(user.folder / "site"), "PYTHONDONTWRITEBYTECODE": "1"}


def test_every_module_of_a_plug_in_is_part_of_its_identity_and_of_its_networks(laptop, real_processes):
    install_bent(laptop, "SLOPE = 1")
    laptop.ok("run", laptop.write(study(more='activation = "bent"')))
    predict = "predict", laptop.one("SELECT min(run_id) FROM results"), laptop.write("5,3,1,0.2\n", "rows.csv")
    answers = laptop.ok(*predict)
    laptop.write("print('no part of it')", "site/unrelated.py")
    assert "0 new" in laptop.ok("submit", "study.toml", "--dry-run")

    install_bent(laptop, "SLOPE = -1")
    assert "2 new" in laptop.ok("submit", "study.toml", "--dry-run")
    assert "trained with the plug-in code bent=1+" in laptop.refused(*predict)

    # A released version hashed the first module alone. Such a network must give its stored errors again.
    partial = laptop.one("SELECT plugins FROM results").partition("/")[0]
    with laptop.database.write() as session:
        session.run("UPDATE setup SET params = json_set(params, '$.plugins', :partial)", partial=partial)
    assert "trained with the plug-in code" in laptop.refused(*predict)
    install_bent(laptop, "SLOPE = 1")
    assert laptop.ok(*predict) == answers


NOTEBOOK = """
import importlib, pathlib, pytest, swarmsweep
run_id = swarmsweep.run("study.toml")["run_id"][0]
swarmsweep.predict(run_id, "rows.csv")
pathlib.Path("site/slopes.py").write_text("SLOPE = -1")
importlib.reload(importlib.import_module("slopes"))
for step in (lambda: swarmsweep.run("study.toml"), lambda: swarmsweep.predict(run_id, "rows.csv")):
    with pytest.raises(swarmsweep.SwarmsweepError, match="Restart Python"):
        step()
"""


def test_a_notebook_does_not_go_on_with_a_plug_in_that_was_edited(laptop, real_processes):
    install_bent(laptop, "SLOPE = 1")
    laptop.write(study(more='activation = "bent"'))
    laptop.write("5,3,1,0.2\n", "rows.csv")
    subprocess.run([sys.executable, "-c", NOTEBOOK], cwd=laptop.folder, env=laptop.environment, check=True)


class Unseeded(Pso):
    def tell(self, errors):
        return super().tell(errors * np.random.default_rng().random(errors.shape))


class Sociable(Pso):
    def tell(self, errors):
        return super().tell(errors + errors.mean())


class Forgetful(Pso):
    state = tuple(name for name in Pso.state if name != "velocities")


@pytest.mark.parametrize(
    ("kind", "advice"), [(Unseeded, "group.uniforms"), (Sociable, "run axis"), (Forgetful, "`state`")]
)
def test_the_check_catches_each_broken_promise(register, kind, advice):
    register("optimiser", {"pso": kind})
    with pytest.raises(SwarmsweepError, match=advice):
        check_method(algorithm="pso")


@pytest.mark.parametrize(
    "parameter",
    [Parameter("inertia", float, 1.0), Parameter('a"b', int, 1), Parameter("seed", int, 1), Parameter("x", int, "1")],
)
def test_a_plug_ins_parameter_cannot_clash_with_a_column(parameter):
    with pytest.raises(ValueError, match=parameter.name):
        plugins.validated("topology", "mine", takes(parameter)(lambda particles: []))


class InDoubles(Pso):
    def __init__(self, group, start):
        super().__init__(group, start.astype(float))


class Transposed(Pso):
    def tell(self, errors):
        self.moving, self.positions = self.positions, np.asfortranarray(self.positions)
        return super().tell(errors)

    def ask(self):
        self.positions = getattr(self, "moving", self.positions)
        return super().ask()


@pytest.mark.parametrize("kind", [InDoubles, Transposed])
def test_diversity_ignores_the_batch_whatever_the_type_and_layout_of_positions(register, kind):
    register("optimiser", {"pso": kind})
    check_method(hidden=60)  # alone such a swarm waits to be measured, and in a group it does not


def test_any_ufunc_can_be_an_activation(register):
    register("activation", {"relu": Activation(np.frompyfunc(math.atan, 1, 1))})
    check_method(activation="relu", hidden=1, swarm_size=2)


class Silent(Pso):
    def tell(self, errors):
        super().tell(errors)


def test_a_tell_that_returns_nothing_is_named(register):
    register("optimiser", {"pso": Silent})
    with pytest.raises(SwarmsweepError, match=r"Silent\.tell must return True"):
        check_method()


def with_measure(register, **options):
    register("measure", {"mine": plugins.validated("measure", "mine", Measure("mine", **options))})
    settings = settings_for("iris", iterations=3, measures="mine")
    return train(built_in("iris"), [Run(settings, 0), Run(settings, 1)])[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"each_iteration": lambda snapshot: np.linalg.norm(snapshot.weights)}, "mine must return one number per run"),
        ({"each_iteration": lambda snapshot: None}, "mine must return one number per run"),
        ({"each_iteration": lambda snapshot: snapshot.positions.fill(0)}, "read-only"),
        ({"final": lambda fit: fit.weights.fill(0)}, "read-only"),
        ({"final": lambda fit: fit.train.residuals}, "mine must return a number or None"),
    ],
)
def test_a_measure_can_neither_mix_runs_nor_change_them(register, options, message):
    with pytest.raises((SwarmsweepError, ValueError), match=message):
        with_measure(register, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"final": takes(Parameter("value", float, 1.0))(lambda fit, value: value * np.nan)},
        {"each_iteration": lambda snapshot: np.full(2, np.nan if snapshot.iteration > 1 else 0)},
    ],
)
def test_nan_is_never_the_best_value(register, options):
    assert with_measure(register, better="higher", **options).measures["mine"] == -math.inf


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        (Parameter("loss", str, "huber"), "another parameter is already called loss"),
        (Parameter("split", int, 2), "another parameter is already called split"),
        (Parameter("reach", float, math.inf), "must be finite"),
    ],
)
def test_a_plug_in_cannot_displace_a_parameter_or_default_to_infinity(parameter, message):
    with pytest.raises(ValueError, match=message):
        plugins.validated("optimiser", "mine", type("Mine", (Pso,), {"parameters": (*Pso.parameters, parameter)}))


def test_a_default_may_be_a_numpy_number(register, user):
    parameters = (*Pso.parameters, Parameter("reach", float, np.sqrt(0.25)))
    register("optimiser", {"mine": type("Mine", (Pso,), {"parameters": parameters})})
    user.ok("submit", user.write(study(more='[grid]\nalgorithm = ["mine"]')))
    assert '"reach":0.5' in user.one("SELECT CAST(params AS text) FROM setup").replace(" ", "")
