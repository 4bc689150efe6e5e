"""Which parameters matter: each one's and each pair's share of a measure's variance over the searched space."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swarmsweep.analysis.results import StoredResults, as_number
from swarmsweep.analysis.table import Table
from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import format_number, join_names
from swarmsweep.core.validation import known_name
from swarmsweep.study.comparisons import CHOICES, usual_metric
from swarmsweep.tuning.effects import Effects, effects, held_out_fit
from swarmsweep.tuning.space import Range
from swarmsweep.tuning.surrogate import Axis, Surrogate

MIN_POINTS = 8
MAX_OBSERVATIONS, MAX_TO_FIT = 1024, 256
GRID = 48
HEAVY_TAIL = 20  # the largest value over the median, above which logarithms are taken
POOR_FIT = 0.5
REST = "three or more together"
SEPARATE = ("variant", "algorithm")  # their levels have parameters of their own


class Dimension(NamedTuple):
    name: str
    axis: Axis
    values: Sequence[Any]  # of the parameter, at the axis's grid
    log: bool = False


class Sample(NamedTuple):
    dataset: str
    given: str
    metric: str
    dimensions: list[Dimension]
    x: Array
    y: Array
    blocks: Array
    repeats: Array
    sign: int = 1  # a point without a value counts as the worst


@dataclass(frozen=True, eq=False)
class Importance:
    sample: Sample
    log: bool
    fit: float
    effects: Effects
    curves: list[Array]  # for each dimension, (3, grid): the low end, middle and high end, in the measure's unit

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.sample.dataset, self.sample.given.removeprefix("variant=")]))

    def shares(self) -> pd.DataFrame:
        """The largest first."""
        names = [each.name for each in self.sample.dimensions]
        rows = [
            (
                " × ".join(names[axis] for axis in axes) or REST,
                len(axes) or 3,
                draws.mean(),
                *np.quantile(draws, [0.025, 0.975]),
            )
            for axes, draws in self.effects.shares.items()
        ]
        return pd.DataFrame(rows, columns=["effect", "order", "share", "low", "high"]).sort_values(
            "share", ascending=False
        )


def _of_range(name: str, given: Range) -> Dimension:
    count = int(min(given.size, GRID))
    values = [given.value((place + 0.5) / count, 6) for place in range(count)]
    return Dimension(name, Axis(np.array([*map(given.share, values)]), not given.choices), values, given.log)


def _of_races(results: StoredResults, metric: str | None) -> Iterator[Sample]:
    present = {(row.dataset, str(row.config_id)) for row in results.means.itertuples()}
    for race in (each for each in results.races if each.plan.fold is None):
        if metric and race.metrics != [metric]:
            raise SwarmsweepError(f"The races recorded {join_names(race.metrics)}, not {metric}.")
        rounds = [(number, each, each.scores) for number, each in enumerate(race.rounds) if each.scores is not None]
        dimensions = [_of_range(name, each) for name, each in race.plan.space.items()]
        x = race.plan.race({}).shares(point for _, each, _ in rounds for point in each.points)
        blocks = np.array([number for number, each, _ in rounds for _ in each.points])
        repeats = np.array([len(each.seeds) for _, each, _ in rounds for _ in each.points])
        given = "" if race.stored.config_id == "default" else race.stored.config_id
        for column, (name, entrant) in enumerate(race.plan.entrants.items()):
            if rounds and any(name == dataset and config_id.endswith(given) for dataset, config_id in present):
                y = entrant.sign * np.concatenate([scores[:, :, column].mean(axis=1) for *_, scores in rounds])
                yield Sample(name, given, entrant.metric, dimensions, x, y, blocks, repeats, entrant.sign)


def _dimension(name: str, levels: pd.Series) -> tuple[Dimension, Array]:
    """Levels lie by their rank, so each counts as often as it was tried. That suits log ranges and grids alike."""
    levels = levels.cat.remove_unused_categories()
    names = list(levels.cat.categories)
    places, numbers = (np.arange(len(names)) + 0.5) / len(names), list(map(as_number, names))
    shown = np.unique(((np.arange(GRID) + 0.5) / GRID * len(names)).astype(int))
    finite = all(number is not None and np.isfinite(number) for number in numbers)
    values = [(numbers if finite else names)[index] for index in shown]
    return Dimension(name, Axis(places[shown], None not in numbers), values), places[levels.cat.codes.to_numpy()]


def _of_configurations(results: StoredResults, metric: str | None) -> Iterator[Sample]:
    metric = results.measure(metric or usual_metric(results.measures))
    separate = [name for name in SEPARATE if name in results.factors]
    for (dataset, *levels), rows in results.means.dropna(subset=metric).groupby(["dataset", *separate], observed=True):
        rows = rows.sample(min(len(rows), MAX_OBSERVATIONS), random_state=0)
        if found := [_dimension(name, rows[name]) for name in results.factors if rows[name].nunique() > 1]:
            given = " ".join(map("{}={}".format, separate, levels, strict=True))
            x, y = np.column_stack([places for _, places in found]), rows[metric].to_numpy()
            source, dimensions = results.source_of(metric, dataset), [each for each, _ in found]
            yield Sample(dataset, given, source, dimensions, x, y, np.zeros(len(y), int), rows["n"].to_numpy())


def _analysed(sample: Sample, scale: str | None) -> Importance | None:
    finite = sample.y[np.isfinite(sample.y)]
    if len(np.unique(sample.x, axis=0)) < MIN_POINTS or len(set(finite)) < 2:
        return None
    y = np.nan_to_num(
        sample.y, nan=sample.sign * (sample.sign * finite).max(), posinf=finite.max(), neginf=finite.min()
    )
    heavy = y.min() >= 0 and y.max() > HEAVY_TAIL * np.median(y)
    if (log := scale == "log" or (scale is None and heavy)) and y.min() < 0:
        raise SwarmsweepError(f"{sample.metric} has negative values on {sample.dataset}, so it has no log scale.")
    y = np.log(y.clip(y[y > 0].min())) if log else y
    centre, spread = y.mean(), y.std() or 1
    data = sample.x, (y - centre) / spread, sample.blocks, sample.repeats / sample.repeats.min()
    order, axes = np.random.default_rng(0).permutation(len(y)), [each.axis for each in sample.dimensions]
    x, y, blocks, repeats = (each[order[:MAX_TO_FIT]] for each in data)
    fitted = Surrogate(axes, x, y, blocks, repeats).fitted(passes=12)
    x, y, blocks, repeats = (each[order[:MAX_OBSERVATIONS]] for each in data)
    found = effects(model := replace(fitted, x=x, y=y, blocks=blocks, repeats=repeats))
    offset = (y - model.kernel(x, x) @ np.linalg.solve(model.covariance, y)).mean()
    curves = [centre + spread * (offset + np.quantile(each, [0.025, 0.5, 0.975], axis=0)) for each in found.curves]
    return Importance(sample, log, held_out_fit(model), found, [np.exp(each) if log else each for each in curves])


def importances(results: StoredResults, metric: str | None = None, scale: str | None = None) -> list[Importance]:
    """For each data set, and each variant or algorithm. A tuned study's come from its races."""
    scale = scale and known_name(scale, CHOICES["scale"], "scale", "importance")
    samples = (_of_races if results.races else _of_configurations)(results, metric)
    if found := [each for sample in samples if (each := _analysed(sample, scale))]:
        return found
    raise SwarmsweepError(
        f"Importance needs at least {MIN_POINTS} configurations of one variant on a data set, with differing results."
    )


def caption(found: Sequence[Importance]) -> str:
    metrics = join_names(dict.fromkeys(each.sample.metric for each in found))
    logs = [each.title for each in found if each.log]
    scale = (
        "" if not logs else " Its logarithm is taken" + ("." if len(logs) == len(found) else f" on {join_names(logs)}.")
    )
    poor = [each.title for each in found if each.fit < POOR_FIT]
    return (
        f"From a Gaussian process fitted to {metrics} over the parameters' ranges.{scale} R² is that of its "
        "predictions for points that it was not shown."
        + f" It is below {POOR_FIT} on {join_names(poor)}, so those shares say little."
        * bool(poor)
    )


def table(found: Sequence[Importance], least: float = 0.02) -> Table:
    """What is shown leaves out interactions below `least`."""
    parts = [each.shares().assign(dataset=each.sample.dataset, given=each.sample.given, r2=each.fit) for each in found]
    data = pd.concat(parts, ignore_index=True)[["dataset", "given", "effect", "order", "share", "low", "high", "r2"]]
    data = data.drop(columns=[] if data["given"].any() else "given")
    rows = data[(data["order"] == 1) | (data["share"] >= least)]
    shown = rows.drop(columns=["order", "low", "high", "r2"]).assign(share=rows["share"].map("{:.1%}".format))
    shown["95% interval"] = [f"[{low:.1%}, {high:.1%}]" for low, high in zip(rows["low"], rows["high"], strict=True)]
    shown["held-out R²"] = [format_number(round(value, 2)) for value in rows["r2"]]
    text = (
        "The share of the variance that each parameter causes alone, and each pair beyond that. "
        f"Pairs below {least:.0%} are only in the CSV form. {caption(found)}"
    )
    return Table.of("importance", "Which parameters matter", text, data, shown)


def headline(found: Sequence[Importance]) -> str:
    if not (trusted := [each for each in found if each.fit >= POOR_FIT]):
        return "The results are too noisy to say which parameters matter."
    shares = pd.concat(each.shares() for each in trusted).groupby("effect")["share"].sum() / len(trusted)
    first, *others = shares.drop(REST, errors="ignore").nlargest(3).items()
    scope = (
        f"on {trusted[0].title}"
        if len(trusted) == 1
        else f"on average over {join_names(f'({each.title})' if each.sample.given else each.title for each in trusted)}"
    )
    then = f" Next: {join_names(f'{name} with {share:.0%}' for name, share in others)}." * bool(others)
    return f"{first[0]} matters most, with {first[1]:.0%} of the variance {scope}.{then}"
