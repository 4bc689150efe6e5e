import json
import math
import pickle

import pytest
from harness import settings_for
from hypothesis import given
from hypothesis import strategies as st

from swarmsweep import Group, Parameter, SwarmsweepError
from swarmsweep.core.validation import checked
from swarmsweep.study.identity import setup_id
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problems.network.settings import NetworkSettings


def test_settings_are_attributes_and_a_flat_mapping_of_what_applies():
    settings = settings_for("sunspots", activation="adaptive", c1=2)
    assert (settings.hidden, settings.activation, settings["c1"]) == (10, "adaptive", 2.0)
    assert ("steepness" in settings, settings.get("steepness"), settings.steepness) == (False, None, 1.0)
    assert pickle.loads(pickle.dumps(settings)) == settings == json.loads(json.dumps(dict(settings)))


def test_settings_are_frozen():
    settings = settings_for("iris")
    with pytest.raises(AttributeError, match="frozen"):
        settings.hidden = 3
    assert (settings.replace(hidden=3).hidden, settings.hidden) == (3, 8)


def test_a_misspelt_name_raises():
    group = Group([Run(settings_for("iris"), 0)])
    for look_up in (group.each, group.shared, group.settings.get, group.settings.__getitem__):
        with pytest.raises(SwarmsweepError, match="Did you mean 'v_max'"):
            look_up("vmax")
    assert (group.each("v_max").item(), group.shared("rate")) == (math.inf, None)


@given(st.data(), st.sampled_from(["pso", "gcpso", "backprop"]))
def test_stored_settings_that_lack_any_defaults_load_whole_and_keep_their_identity(data, algorithm):
    settings = settings_for("iris", algorithm=algorithm, stop="stagnation", activation="tanh", c2=1)
    defaults = settings.keys() - {"algorithm", "stop", "activation", "c2", "hidden", "split", "rate", "iterations"}
    lacking = data.draw(st.sets(st.sampled_from(sorted(defaults))))
    loaded = NetworkSettings.load("classification", {name: settings[name] for name in settings.keys() - lacking})
    assert (loaded, setup_id("d", loaded)) == (settings, setup_id("d", settings))


def test_the_settings_of_a_plug_in_that_is_not_installed_load_as_they_are():
    stored = {"algorithm": "gone", "activation": "bent", "bend": 2, "output_activation": "tanh", "plugins": "gone=1"}
    loaded = NetworkSettings.load("series", stored)
    assert stored.items() <= loaded.items()
    assert (loaded.plugin_versions, loaded["loss"]) == ({"gone": "1"}, "squared_error")


@given(
    st.floats() | st.integers(-3, 3) | st.booleans() | st.text(max_size=1),
    st.sampled_from([int, float]),
    st.sampled_from([(-1, 2), (0, math.inf), (-math.inf, math.inf)]),
    st.booleans(),
)
def test_a_number_is_accepted_exactly_if_it_is_finite_and_in_its_range(value, kind, ends, is_open):
    parameter = Parameter("x", kind, 0, least=ends[0], most=ends[1], above_least=is_open, below_most=is_open)
    fits = type(value) in (int, float) and math.isfinite(value) and ends[0] <= value <= ends[1]
    if fits and not (is_open and value in ends) and (kind is float or value % 1 == 0):
        assert (found := checked(parameter, value, "x"), type(found)) == (value, kind)
    else:
        with pytest.raises(SwarmsweepError, match="x must be a"):
            checked(parameter, value, "x")
