"""The race and the surrogate, on scores whose truth is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmsweep.tuning import history
from swarmsweep.tuning.race import Race, least_budget
from swarmsweep.tuning.space import Range

MIXED = {"a": Range(0.0, 1.0), "b": Range(1e-5, 0.1, log=True), "c": Range(1, 9, whole=True), "d": Range(choices="xyz")}


def truth(point):
    a, b, c, d = point
    return 4 * (a - 0.3) ** 2 + (math.log10(b) + 4) ** 2 / 8 + (c - 7) ** 2 / 40 + (d != "y") / 2


def scored(race, score):
    rounds = []
    while each := race.next_round(rounds):
        scores = np.array([[[score(point, seed)] for seed in each.seeds] for point in each.points], float)
        rounds = history.from_json(history.to_json([*rounds, each._replace(scores=scores)]))
    return rounds


def noisy(point, seed):
    """A seed's luck is far larger than the differences between good points, so only pairing can see those."""
    return truth(point) + 3 * np.random.default_rng(seed).normal() + 0.03 * math.sin(1e4 * (point[0] + seed))


@pytest.mark.parametrize("seed", range(4))
def test_a_race_beats_a_noiseless_random_search_of_its_size(seed):
    race = Race(MIXED, 200, 24, seed)
    random = np.random.default_rng(0).random((4000, 4))
    values = [truth([each.value(share, 6) for each, share in zip(MIXED.values(), row, strict=True)]) for row in random]
    assert truth(race.leader(scored(race, noisy))) < np.quantile(values, 1 / 50)


@given(st.integers(least_budget(MIXED), 90), st.integers(1, 40), st.integers(4, 40))
def test_a_budget_is_kept_and_a_larger_one_goes_on_from_it(budget, more, round_size):
    def runs(budget):
        rounds = scored(Race(MIXED, budget, round_size), noisy)
        return {(point, seed) for each in rounds for point in each.points for seed in each.seeds}

    few = runs(budget)
    assert 0.85 * budget <= len(few) <= budget
    assert few <= runs(budget + more)


@pytest.mark.parametrize("choices", ["xy", "xyz", "wxyz"])
def test_a_few_choices_are_not_decided_by_their_first_runs(choices):
    """The best is half a standard deviation ahead, which 400 runs show and a handful do not."""
    for repetition in range(6):
        race = Race({"d": Range(choices=choices)}, 400, 24, repetition)
        random = np.random.default_rng(repetition)
        rounds = scored(race, lambda point, _, random=random: (point != ("y",)) / 2 + random.normal())
        assert race.leader(rounds) == ("y",)


@pytest.mark.parametrize("value", [0.0, math.inf, math.nan])
def test_equal_scores_leave_the_untuned_point_the_winner(value):
    race = Race(MIXED, 60, 24, start=(0.5, 0.01, 3, "x"))
    assert race.leader(scored(race, lambda *_: value)) == race.start


def test_points_that_are_not_allowed_are_never_run():
    rounds = scored(Race(MIXED, 100, 24, allowed=lambda point: point[2] < 5), noisy)
    assert {point[2] for each in rounds for point in each.points} == {1, 2, 3, 4}


@given(st.floats(0, 1), st.sampled_from([*MIXED.values(), Range(8, 100, True, True), Range(1.00001, 1.00002)]))
def test_a_value_lies_in_its_range_and_maps_back_to_itself(share, each):
    value = each.value(share, each.digits(3))
    assert each.holds(value)
    assert each.value(each.share(value), each.digits(3)) == value
