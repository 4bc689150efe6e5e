import tomllib

import pytest
from harness import study
from hypothesis import given
from hypothesis import strategies as st

from swarmsweep.api.catalogue import BUNDLED
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.papers.published import printed
from swarmsweep.papers.studies import COLLECTIONS
from swarmsweep.study import identity
from swarmsweep.study.file import from_mapping, parse, read
from swarmsweep.study.template import template


def setups(text):
    parsed = parse(text, "s")
    ids = {name: identity.dataset_id(source.data) for name, source in parsed.datasets.items()}
    return [identity.setup_id(ids[cell.dataset], cell.settings) for cell in parsed.cells()]


def test_values_come_from_the_strongest_layer():
    cells = parse(
        """datasets = ["iris", "wine"]
        params = { c1 = 0.1, c2 = 0.1, inertia = 0.1, v_max = 0.1 }
        per_dataset.iris = { c2 = 0.2, inertia = 0.2, v_max = 0.2 }
        grid.inertia = [0.3]
        variants.a = { v_max = 0.4, per_dataset.wine.v_max = 0.5 }""",
        "s",
    ).cells()
    found = {c.dataset: (c.config_id, *map(c.settings.get, ["c1", "c2", "inertia", "v_max", "hidden"])) for c in cells}
    assert found == {
        "iris": ("inertia=0.3 variant=a", 0.1, 0.2, 0.3, 0.4, 8),
        "wine": ("inertia=0.3 variant=a", 0.1, 0.1, 0.3, 0.5, 10),
    }


def test_a_stronger_budget_replaces_a_weaker_one_of_the_other_kind():
    first, second = parse(study(more="swarm_size = 75\n[grid]\nevaluations = [75, 50000]"), "s").cells()
    assert (first.settings["iterations"], second.settings["iterations"]) == (1, 667)


def test_defaults_keep_generalisation_patterns_out_of_training():
    iris, sunspots = (cell.settings for cell in parse('datasets = ["iris", "sunspots"]', "s").cells())
    assert (iris["scale_on"], iris["split"], sunspots["split"]) == ("train", "shuffled", "ordered")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("v_max = 1", "v_max = 1.0"),
        ("", 'inertia = 0.729844\nv_max = "None"\nhidden = 8.0'),
        ('topology = "gbest"', 'Topology = "GBEST"\nneighbourhood-size = 3'),
        ("", "initial_rho = 3"),
        ("inertia = 0", "inertia = -0.0"),
    ],
)
def test_equal_runs_have_one_identity(one, other):
    assert setups(study(more=one)) == setups(study("another", more=other))


def test_different_runs_have_different_identities():
    found = setups(
        study(datasets='["iris", "wine"]', more='[grid]\nc1 = [1, 1.0000001]\nprecision = ["float32", "float64"]')
    )
    assert len(set(found)) == 8


def test_identities_are_those_of_the_first_release():
    assert setups('datasets = ["iris", "wine", "sunspots"]\n[params]\nv_max = 0.2') == [
        "4b01360361c2bee4dfe8",
        "3eb570bce891bb748c7b",
        "58bdcc302ba745ef5c0f",
    ]


def test_more_sobol_points_extend_a_study():
    few, many = (setups(study(more=f"[sobol]\npoints = {n}\nc1 = [0, 2]\nhidden = [2, 9]")) for n in (5, 12))
    assert many[:5] == few
    assert len(set(many)) == 12


def test_the_thesis_best_and_worst_settings_are_among_the_sobol_points():
    points = [tuple(cell.levels.values()) for cell in read(BUNDLED["velocity"]).cells() if cell.dataset == "iris"]
    for levels in printed().query("study == 'velocity'")["levels"]:
        wanted = [float(level.partition("=")[2]) for level in levels.split()]
        assert any(point == pytest.approx(wanted, abs=5.1e-6) for point in points)


def test_the_thesis_has_its_stated_runs():
    studies = [read(BUNDLED[name]) for name in COLLECTIONS["thesis"]]
    assert [each.size for each in studies] == [600, 3000, 19200, 2700, 900, 3300, 900]
    assert (
        len({key for each in studies for key in setups(each.source)}) * 30 == 29_970
    )  # WDBC's tuned values are a Sobol point


def test_the_template_works_also_with_every_line_switched_on():
    text = template("mine")
    assert parse(text, "s").name == "mine"
    defaults = text.partition("\n[params]\n")[2].replace("# iterations", "# #").replace("\n# ", "\n").removeprefix("# ")
    assert setups(f'datasets = ["wine"]\n[params]\n{defaults}') == setups('datasets = ["wine"]')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (study(more="inertai = 0.5"), "unknown parameter \"inertai\". Did you mean 'inertia'"),
        (study(more='algorithm = "gcspo"'), "Did you mean 'gcpso'"),
        (study(datasets='["irsi"]'), "Did you mean 'iris'"),
        ('dataset = ["iris"]', "Did you mean 'datasets'"),
        ('name = "x"', "datasets is missing"),
        ('[params]\ndatasets = ["iris"]', "move it above"),
        ('datasets = ["iris"]\nc1 = 2', r"put it under \[params\]"),
        (study(more="swarm_size = 0"), "params.swarm_size must be a whole number, at least 1"),
        (study(more="swarm_size = 2.5"), "whole number"),
        (study(more="swarm_size = true"), "whole number"),
        (study(more="inertia = nan"), "params.inertia must be a number"),
        (study(more="v_max = -1"), "above 0"),
        (study(more="c1 = [1, 2]"), r"under \[grid\]"),
        (study(more="evaluations = 5"), "both evaluations and iterations"),
        (study(more="train_fraction = 0.001"), "leave a part of iris empty"),
        (study(more="swarm_size = 100000\nhidden = 10000"), "the limit is"),
        (study(more="[grid]"), r"\[grid\] is empty"),
        (study(more="[grid]\nc1 = []"), "grid.c1 is empty"),
        (study(more="[grid]\nc1 = [1, 1.0]"), "twice"),
        (study(more="[grid]\nc1 = [1]\n[sobol]\npoints = 2\nc1 = [0, 1]"), "c1 is set in both"),
        (study(more="[grid]\nc1 = [1]\n[variants.a.per_dataset.iris]\nc1 = 2"), "c1 is set in both"),
        (study(more="[sobol]\npoints = 2\nc1 = [1, 0]"), "low below high"),
        (study(more="[per_dataset.wine]\nc1 = 1"), "not in datasets"),
        (study(more='[grid]\nc1 = [1, 2]\n[[compare]]\nby = "c3"'), "Did you mean 'c1'"),
        (study(seeds=0), "seeds must be"),
        (study(seeds="[1, 1]"), "twice"),
        (study(name=""), "name must be"),
        ("datasets = [", "not valid TOML"),
        ("a = " + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_input_names_its_cause(text, message):
    with pytest.raises(SwarmsweepError, match=message):
        parse(text, "s")


@pytest.mark.parametrize("text", [study(seeds=10**9), study(more="[sobol]\npoints = 1000000000\nc1 = [0, 1]")])
def test_a_huge_study_is_refused_before_it_is_expanded(text, monkeypatch):
    monkeypatch.delattr("swarmsweep.study.study.Study.cells")
    with pytest.raises(SwarmsweepError, match="the limit is 10,000,000"):
        parse(text, "s")


def test_a_file_from_windows_reads_the_same(tmp_path):
    (tmp_path / "w.toml").write_bytes(study().replace("\n", "\r\n").encode("utf-8-sig"))
    assert list(read(tmp_path / "w.toml").cells()) == list(parse(study(), "s").cells())


words = st.sampled_from(["iris", "c1", "hidden", "points", "none", "algorithm", "per_dataset", "by", "path", "name"])
values = st.recursive(
    words | st.integers(-2, 5) | st.floats() | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "key", ["name", "datasets", "seeds", "params", "grid", "sobol", "variants", "per_dataset", "compare"]
)
@given(value=values)
def test_any_document_is_a_study_or_a_clear_refusal(key, value):
    try:
        parsed = from_mapping(tomllib.loads(study()) | {key: value}, "", "s")
    except SwarmsweepError as error:
        assert str(error)
    else:
        assert 0 < len(list(parsed.cells())) * len(parsed.seeds) <= parsed.size
