"""Summary tables: means, the best and worst configurations, and where they lie."""

import math

import numpy as np
import pandas as pd

from swarmsweep.analysis import picking
from swarmsweep.analysis.results import CELL, Results, as_number
from swarmsweep.analysis.table import Table
from swarmsweep.core.formatting import format_number, join_names
from swarmsweep.core.measures import SQUARED_TARGET_UNITS
from swarmsweep.study.comparisons import EITHER_ERROR

MAX_COLUMNS = 6
MAX_ROWS = 200
SHARE = 0.2
PICKED_ANEW = (
    "A winner's own held-out means flatter it, since those rows took part in the pick. So the pick is made anew for "
    "each seed, and judged on rows that it did not see. That needs configurations that share their splits."
)
TRIVIAL = "trivial predictor"


def statistics(results: Results, measure: str) -> pd.DataFrame:
    """n, mean, sd and median for each data set and configuration."""
    grouped = results.runs.dropna(subset=measure).groupby(CELL, observed=True)[measure]
    found = grouped.agg(n="size", mean="mean", sd="std", median="median")
    return found.assign(sd=found["sd"].mask(np.isinf(found["mean"]), math.inf)).reset_index()


def mean_table(results: Results, measure: str, trivial: pd.Series | None = None) -> Table:
    """`trivial` is the trivial predictor's value, by data set."""
    data, declared = statistics(results, measure), results.declared[measure]
    texts = [
        f"{format_number(m)} ({format_number(sd, 2)})".removesuffix(" ()")
        for m, sd in zip(data["mean"], data["sd"], strict=True)
    ]
    best = (declared.sign * data["mean"]).groupby(data["dataset"], observed=True).rank(method="min") == 1
    contest = data["config_id"].nunique() > 1 and not (
        results.mixes_encodings and declared.unit == SQUARED_TARGET_UNITS
    )
    index, columns = CELL if data["config_id"].nunique() <= MAX_COLUMNS else CELL[::-1]
    cells = data.assign(text=texts, best=best & contest)
    text, bold = (
        cells.pivot(index=index, columns=columns, values=v).sort_index().sort_index(axis=1) for v in ("text", "best")
    )
    if trivial is not None:
        beside = trivial.reindex(text.index if index == "dataset" else text.columns).map(format_number).to_numpy()
        text = text.set_axis(text.index.astype(str)).set_axis(text.columns.astype(str), axis=1)
        text = (
            text.assign(**{TRIVIAL: beside})
            if index == "dataset"
            else pd.concat(
                [text[: MAX_ROWS - 1], pd.DataFrame([beside], [TRIVIAL], text.columns), text[MAX_ROWS - 1 :]]
            )
        )
    caption = f"{results.title_of(measure)}: the mean over runs, and in brackets the standard deviation."
    caption += f" The {declared.best} on each {results.noun} is in bold." * contest
    omission = f"These are the first {MAX_ROWS} of {len(text):,} rows; the CSV form has all." * (len(text) > MAX_ROWS)
    caption = f"{caption} {omission}".rstrip()
    rows = [[str(name), *row] for name, row in zip(text.index, text.fillna("").to_numpy().tolist(), strict=True)]
    header, places = [index, *map(str, text.columns)], np.argwhere(bold.eq(True).to_numpy()).tolist()
    bold_cells = {(row, column + 1) for row, column in places if text.index[row] != TRIVIAL}
    return Table(
        f"mean-{measure}", results.title_of(measure), caption, data, header, rows[:MAX_ROWS], bold_cells, omission
    )


def criterion(results: Results) -> str:
    """What ranks configurations: the first of these that every run has."""
    if results.mixes_encodings:
        return "error_rate" if "error_rate" in results.measures else "train_error_rate"
    usable = (name for name in ("e_v", "e_g", EITHER_ERROR) if name in results.measures)
    return next((name for name in usable if results.runs[name].notna().all()), "e_t")


def rank_in_dataset(results: Results, measure: str, ties: str = "first") -> pd.Series:
    """Each row of `results.means` by its place on its data set: 1 is the best mean."""
    by_dataset = results.means.groupby("dataset", observed=True)[measure]
    return by_dataset.rank(method=ties, ascending=results.declared[measure].sign > 0)


def in_share(results: Results, measure: str, share: float, best: bool) -> pd.Series:
    """Which rows of `results.means` are in the top or bottom share of their data set; at least one is."""
    place = rank_in_dataset(results, measure)
    count = place.groupby(results.means["dataset"], observed=True).transform("max")
    return (place if best else count + 1 - place) <= (count * share).round().clip(lower=1)


def extremes(results: Results, best: bool) -> pd.DataFrame:
    return results.means[in_share(results, criterion(results), 0, best)]


def extremes_table(results: Results, best: bool) -> Table:
    flattered = [name for name in results.measures if best and (results.declared[name].held_out or name == "e_v")]
    data = extremes(results, best).drop(columns=["config_id", *flattered])
    word, caption = "best" if best else "worst", f"Ranked by mean {results.label_of(criterion(results))}."
    if best and "e_g" in results.measures:
        data["e_g when picked on other rows"] = (
            data["dataset"].astype(str).map(picking.honest_scores(results).to_dict())
        )
        caption += f" {PICKED_ANEW}"
    return Table.of(word, f"The {word} configuration on each data set", caption, data.dropna(axis=1, how="all"))


def extent(levels: pd.Series) -> str:
    present = list(levels.cat.remove_unused_categories().cat.categories)
    if len(present) > 1 and all(as_number(level) is not None for level in present):
        low, high = (end if end == "none" else format_number(float(end), 5) for end in (present[0], present[-1]))
        return f"[{low}, {high}]"
    return join_names(present)


def extents_table(results: Results, best: bool) -> Table:
    chosen = results.means[in_share(results, criterion(results), SHARE, best)]
    rows = [
        (name, *(extent(part[f]) for f in results.factors)) for name, part in chosen.groupby("dataset", observed=True)
    ]
    word = "top" if best else "bottom"
    return Table.of(
        f"{word}-extents",
        f"Where the {word} {SHARE:.0%} lie",
        f"The extent of each factor over the {word} {SHARE:.0%} of configurations, "
        f"by mean {results.label_of(criterion(results))}.",
        pd.DataFrame(rows, columns=["dataset", *results.factors]),
    )
