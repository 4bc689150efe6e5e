"""How often each kind of claim is wrong, on sources whose truth is known. Every run is really trained.

In the tied source, y = x1 + x2 + ... + noise, and each level sees one of the inputs: on new data all levels are equally
good, but each table favours some. In the unequal source, one input weighs more.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import QUICK, print_header, print_row
from threadpoolctl import threadpool_limits

from swarmsweep import compare
from swarmsweep.analysis import families, overfitting, picking
from swarmsweep.analysis.compare import compare as compare_levels
from swarmsweep.analysis.frames import results_from_dataframe
from swarmsweep.study.resolve import resolve
from swarmsweep.trainer.model import Model
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.training import train

ROWS, FRESH_ROWS, NOISE = 90, 2000, 0.3
SMALL = {"hidden": 2, "iterations": 40, "swarm_size": 10}
SHOWN = ("lower", "higher")
PROTOCOLS: dict[str, tuple[int, dict[str, Any]]] = {
    "30 splits": (30, {}),
    "3 × 10 folds": (3, {"folds": 10}),
    "series, 3 × 8 folds": (3, {"folds": 8, "split": "ordered"}),
}


class Rate(NamedTuple):
    count: int
    trials: int

    @classmethod
    def of(cls, outcomes: Sequence[Any]) -> Rate:
        return cls(int(np.sum(outcomes)), len(outcomes))

    def __str__(self) -> str:
        share = self.count / self.trials
        return f"{share:.1%} ± {100 * math.sqrt(share * (1 - share) / self.trials):.1f}"


def draw(source: np.random.Generator, rows: int, weights: Sequence[float], noise: float = NOISE) -> Dataset:
    inputs = source.uniform(-1, 1, (rows, len(weights)))
    return Dataset("regression", inputs, (inputs @ weights + source.normal(0, noise, rows))[:, None], (), ())


def seeing(data: Dataset, column: int) -> Dataset:
    return replace(data, inputs=data.inputs[:, [column]])


def trained(
    data: Dataset, seeds: int, params: dict[str, Any], fresh: Dataset | None = None, stream: str = ""
) -> pd.DataFrame:
    """Rows like those of `results`, with each network's error on `fresh` rows as `truth`."""
    settings = resolve(data, [SMALL, params])
    runs = [Run(settings, *each, stream) for each in itertools.product(range(seeds), range(settings.fold_count))]
    rows = []
    for run, outcome in zip(runs, train(data, runs), strict=True):
        rows.append({"dataset": "d", "seed": run.seed, "fold": run.fold, **settings, **outcome.measures})
        if fresh:
            answers = Model(settings, outcome.model, outcome.weights, 0).predict(fresh.inputs)
            rows[-1]["truth"] = np.square(answers - fresh.targets).mean()
        rows[-1]["rise"] = overfitting.rise(outcome.traces["e_g"], outcome.traces.get("e_v"))[1]
    return pd.DataFrame(rows)


def each_input(
    table: int, weights: Sequence[float], seeds: int, params: dict[str, Any], judged: bool = False
) -> pd.DataFrame:
    source = np.random.default_rng([table, len(weights)])
    data, fresh = draw(source, ROWS, weights), draw(source, FRESH_ROWS, weights)
    data = replace(data, task="series") if params.get("split") == "ordered" else data
    levels = (
        trained(seeing(data, i), seeds, params, seeing(fresh, i) if judged else None).assign(config_id=f"input={i}")
        for i in range(len(weights))
    )
    return pd.concat(levels, ignore_index=True).rename_axis("run_id").reset_index()


def two_levels(tables: int, weights: Sequence[float], protocol: str) -> pd.DataFrame:
    """A test for each table, with the true difference on this source."""
    frames = [each_input(table, weights, *PROTOCOLS[protocol], judged=len(set(weights)) > 1) for table in range(tables)]
    truth = np.diff(pd.concat(frames).groupby("config_id")["truth"].mean()).item() if "truth" in frames[0] else 0
    tests = pd.concat(compare(frame).per_dataset for frame in frames)
    return tests.assign(covers=(tests["low_new_data"] <= truth) & (truth <= tests["high_new_data"]))


def idle_factors(table: int, seeds: int) -> pd.DataFrame:
    """Two factors that change nothing but the optimiser's random numbers."""
    data = draw(np.random.default_rng([table, 99]), ROWS, [1, 1])
    ids = [f"a={a} b={b}" for a in range(2) for b in range(2)]
    return pd.concat(trained(data, seeds, {}, stream=each).assign(config_id=each) for each in ids)


def has_primary_finding(frame: pd.DataFrame) -> bool:
    results = results_from_dataframe(frame, None, "e_g")
    plan = families.planned(results, ())
    said = [
        s for spec, primary in plan if primary for s in families.split_sentences(compare_levels(results, spec), True)[0]
    ]
    return any("gives a lower" in each or " differ in " in each.partition(";")[0] for each in said)


def across(studies: int, weights: Sequence[float], datasets: int = 10) -> Iterator[tuple[bool, bool, bool]]:
    """For each study, whether a pair, Friedman's test and the trend test show something."""
    for study in range(studies):
        tables = range(10_000 + study * datasets, 10_000 + (study + 1) * datasets)
        found = compare(pd.concat(each_input(table, weights, 2, {}).assign(dataset=table) for table in tables))
        friedman, trend = found.omnibus["p_adjusted"] <= found.spec.alpha
        yield found.across["verdict"].isin(SHOWN).any(), friedman, trend


def optimism(tables: int, params: dict[str, Any]) -> pd.DataFrame:
    """For each table, the true error less the reported one: of the winner by means, and of the honest pick."""
    rows = []
    for table in range(tables):
        results = results_from_dataframe(each_input(table, [1] * 6, 10, params, judged=True), None, "e_g")
        runs, picks = results.runs, picking.picks(results)
        means = runs.groupby("config_id", observed=True)[["e_v", "e_g", "truth"]].mean()
        winner = means.loc[means["e_v" if params else "e_g"].idxmin()]
        truth = runs.set_index("run_id")["truth"][picks["run_id"]].mean()
        rows.append(
            {"by means": (winner["truth"] - winner["e_g"]) / truth, "honest": 1 - picks["score"].mean() / truth}
        )
    return pd.DataFrame(rows)


def overfits(tables: int, weights: Sequence[float], params: dict[str, Any], seeds: int = 15) -> tuple[Rate, float]:
    """How often the verdict is given, and the median rise on fresh rows."""
    verdicts, rises = [], []
    for table in range(tables):
        source = np.random.default_rng([table, 7])
        runs = results_from_dataframe(trained(draw(source, ROWS, weights), seeds, params), None, "e_g").runs
        verdicts.append(overfitting.verdicts_on_rise(runs)["over"].item())
        with_fresh_rows = replace(draw(source, ROWS * 2 // 3 + FRESH_ROWS, weights), test_rows=FRESH_ROWS)
        rises.append(trained(with_fresh_rows, 1, params)["rise"].item())
    return Rate.of(verdicts), float(np.expm1(np.median(rises)))


def main() -> None:
    tables = 4 if QUICK else 400
    print_header("claim", "false positives", "95% interval covers", "power")
    idle = [idle_factors(table, 15) for table in range(tables)]
    same = pd.concat(compare(frame, by="a", where={"b": 0}).per_dataset for frame in idle)
    for protocol in PROTOCOLS:
        tied, unequal = two_levels(tables, [1, 1], protocol), two_levels(tables // 2, [1, 1.4], protocol)
        if protocol == "30 splits":
            covers = Rate.of((same["low"] <= 0) & (same["high"] >= 0))
            print_row(
                "on these rows", Rate.of(same["verdict"].isin(SHOWN)), covers, Rate.of(unequal["verdict"] == "lower")
            )
            print_row("the same test, misread as on new data", Rate.of(tied["verdict"].isin(SHOWN)), "", "")
        wrong, found = Rate.of(tied["verdict_new_data"].isin(SHOWN)), Rate.of(unequal["verdict_new_data"] == "lower")
        print_row(f"on new data, {protocol}", wrong, Rate.of(unequal["covers"]), found)
    null, real = (np.array(list(across(n, w))).T for n, w in ((tables // 2, [1, 1, 1]), (tables // 4, [1, 1.1, 1.2])))
    for name, wrong, found in zip(
        ("a pair across 10 data sets", "Friedman's test", "a trend"), null, real, strict=True
    ):
        print_row(name, Rate.of(wrong), "", Rate.of(found))
    print_row("a report's primary finding, two factors", Rate.of(list(map(has_primary_finding, idle))), "", "")
    never, flat = overfits(tables // 2, [1, 1], {"hidden": 3, "iterations": 1000})
    often, steep = overfits(tables // 4, [0.2] * 6, {"hidden": 8, "iterations": 600})
    print_row(f"overfits (true rise {flat:.0%}, and {steep:.0%} for power)", never, "", often)

    print_header("optimism of a winner among six", "its own mean e_g", "picked on other rows")
    for name, params in (("picked by e_g", {}), ("picked by e_v", {"validation_fraction": 0.25})):
        found_optimism = optimism(tables, params)
        print_row(name, *(f"{100 * each.mean():.1f}% ± {100 * each.sem():.1f}" for _, each in found_optimism.items()))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
