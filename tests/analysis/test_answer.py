"""The answer in words says what the tests show, and no more."""

import numpy as np
import pandas as pd
import pytest

from swarmsweep import compare


def answered(factors, seeds=20, metric="e_g", **options):
    """`factors` has, for each data set, each level's typical value."""
    noise = iter(np.random.default_rng(0).lognormal(0, 0.01, 10_000))
    rows = [
        (f"d{number}", level, seed, value * next(noise))
        for number, levels in enumerate(factors)
        for level, value in levels.items()
        for seed in range(seeds)
    ]
    frame = pd.DataFrame(rows, columns=["dataset", "algorithm", "seed", metric]).assign(train_fraction=2 / 3)
    return compare(frame, by="algorithm", metric=metric, **options).answer


def test_it_names_the_better_level_with_its_size_and_each_claim():
    found = answered([{"old": 1, "new": 0.8}] * 3)
    assert (
        found.headline == "On these rows, new gives a lower generalisation error than old, on each of the 3 data sets."
    )
    assert found.details[0].startswith("new against old: its mean is 20% lower on average. On these rows it is better")
    assert "For new data it is better on d0, d1 and d2" in found.details[0]


@pytest.mark.parametrize(
    ("factors", "options", "headline"),
    [
        ([{"a": 1, "b": 2}] * 8, {}, "a gives a lower generalisation error than b, across the 8 data sets."),
        ([{"a": 1, "b": 2}, {"a": 1, "b": 1}], {}, "a gives a lower generalisation error than b, on 1 of 2 data sets."),
        ([{"a": 1, "b": 2}, {"a": 3, "b": 1}], {}, "No level of algorithm is better throughout"),
        ([{"a": 1, "b": 1}], {}, "but is not shown to be better than"),
        ([{"a": 1, "b": 2}], {"seeds": 3}, "a ranks best by generalisation error, but the runs are too few"),
        ([{"a": 0.5, "b": 0.9}], {"metric": "accuracy"}, "b gives a higher accuracy than a, on d0."),
        ([{"a": 1, "b": 2, "c": 3}], {"control": "c"}, "a gives a lower generalisation error than c, on d0."),
    ],
)
def test_the_headline_follows_the_primary_tests(factors, options, headline):
    assert headline in answered(factors, **options).headline


def test_differences_that_go_both_ways_are_not_averaged_away():
    assert (
        "50% lower at best, and higher by a factor of 3 at worst"
        in answered([{"a": 1, "b": 2}, {"a": 3, "b": 1}], seeds=400).details[0]
    )
