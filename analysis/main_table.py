"""A paper's main table: a row for each data set and a column for each level, with tests against a control."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarmsweep.analysis import protocol
from swarmsweep.analysis.comparison import Comparison, caveats, describe_options
from swarmsweep.analysis.labels import Labels
from swarmsweep.analysis.results import Results
from swarmsweep.analysis.significance import HIGHER, LOWER, TITLES, UNDECIDED
from swarmsweep.analysis.table import Table, latex_float, latex_text
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import format_number

MAX_CELLS = 5000
LEVELS_ABREAST = 4  # in LaTeX; further ones stand below
FIGURE_SPACE = "\u2007"  # as wide as a digit
_PLAIN_RANGE = 1e-3, 1e5


class Entry(NamedTuple):
    centre: str = ""
    spread: str = ""
    mark: str = ""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MainTable(Table):
    entries: Sequence[Sequence[Entry]]  # of the first rows; the others sum up

    @property
    def numeric(self) -> list[bool]:
        return [column > 0 for column in range(len(self.header))]

    def _latex_row(self, row: int, columns: Sequence[int]) -> str:
        """Each level has four columns, so that its numbers align at the decimal point."""
        texts = self.header if row < 0 else self.rows[row]
        cells = [latex_text(texts[0])]
        for column in columns:
            if not 0 <= row < len(self.entries):
                cells.append(rf"\multicolumn{{4}}{{c}}{{{re.sub(' -$', ' $-$', latex_text(texts[column]))}}}")
                continue
            centre, spread, mark = (text.replace("-", "$-$") for text in self.entries[row][column - 1])
            whole, point, fraction = centre.partition(".")
            style = r"\textbf{%s}" if (row, column) in self.bold else "%s"
            cells += [style % whole, style % (point + fraction), spread, mark]
        return " & ".join(cells) + r" \\"

    def tabular(self) -> str:
        levels = np.arange(1, len(self.header))
        blocks = np.array_split(levels, math.ceil(len(levels) / LEVELS_ABREAST))
        lines = [r"\begin{tabular}{l" + r"r@{}l@{\,}r@{\,}l" * len(blocks[0]) + "}"]
        for number, block in enumerate(blocks):
            header, *rows = (self._latex_row(row, block.tolist()) for row in range(-1, len(self.rows)))
            body, foot = rows[: len(self.entries)], rows[len(self.entries) :]
            lines += [r"\midrule\addlinespace" if number else r"\toprule", header, r"\midrule", *body]
            lines += [r"\midrule", *foot] if foot else []
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])

    def latex(self) -> str:
        return latex_float(self.tabular(), self.caption)


def formatted(centres: Sequence[float], spreads: Sequence[float]) -> list[Entry]:
    """One row's numbers in one notation, with three digits of the smallest."""
    sizes = [abs(value) for value in centres if value and math.isfinite(value)] or [1]
    largest = max(value for value in (*sizes, *spreads) if math.isfinite(value))
    forms = [f".{max(0, 2 - math.floor(math.log10(min(sizes))))}f"] * 2
    if min(sizes) < _PLAIN_RANGE[0] or largest >= _PLAIN_RANGE[1] or max(sizes) > 1000 * min(sizes):
        forms = [".2e", ".1e"]
    return [
        Entry(f"{centre:{forms[0]}}" * (not math.isnan(centre)), f"({spread:{forms[1]}})" * (not math.isnan(spread)))
        for centre, spread in zip(centres, spreads, strict=True)
    ]


def _padded(column: Sequence[Entry]) -> list[str]:
    """Texts that align at the decimal point when they are set flush right."""
    parts = [("".join(each.centre.partition(".")[1:]), each.spread, each.mark) for each in column]
    widths = [max(map(len, texts)) for texts in zip(*parts, strict=True)]
    return [
        f"{each.centre.partition('.')[0]}{fraction.ljust(widths[0], FIGURE_SPACE)} "
        f"{spread.rjust(widths[1], FIGURE_SPACE)} {mark.ljust(widths[2], FIGURE_SPACE)}".rstrip(" ")
        for each, (fraction, spread, mark) in zip(column, parts, strict=True)
    ]


def against(tests: pd.DataFrame, control: str, sign: int) -> pd.DataFrame:
    """The tests with the control on either side. `mark` and `mark_new_data` speak of the other `level`."""
    tests = tests[(tests["a"] == control) | (tests["b"] == control)]
    flipped = tests["b"] == control
    tests = tests.assign(level=tests["b"].mask(flipped, tests["a"]))
    for name in tests.filter(like="verdict"):
        gain = tests[name].map({LOWER: sign, HIGHER: -sign}).fillna(0) * np.where(flipped, -1, 1)
        marks = np.select([gain > 0, gain < 0, tests[name] == UNDECIDED], ["+", "-", "?"], "=")
        tests = tests.assign(**{name.replace("verdict", "mark"): marks})
    return tests


def _statistics(comparison: Comparison, control: str) -> pd.DataFrame:
    keys = ["given", "dataset", "level"]
    grouped = comparison.runs.groupby(keys, observed=True)[comparison.spec.metric]
    with np.errstate(invalid="ignore"):
        data = grouped.agg(n="size", mean="mean", sd="std", median="median")
        data["iqr"] = grouped.quantile(0.75) - grouped.quantile(0.25)
    data = data.reset_index().astype(dict.fromkeys(keys, str))
    scores = (comparison.measure.sign * data[comparison.spec.centre]).map(lambda value: float(f"{value:.13g}"))
    data["best"] = scores == scores.groupby([data["given"], data["dataset"]]).transform("min")
    tests = against(comparison.per_dataset, control, comparison.measure.sign)
    kept = [name for name in ("p_adjusted", "mark", "p_adjusted_new_data", "mark_new_data") if name in tests]
    return data.merge(tests[[*keys, *kept]], how="left").fillna({"mark": ""})


def _tested_across(comparison: Comparison) -> bool:
    return bool(set(comparison.across.get("verdict", ())) - {UNDECIDED})


def _closing_rows(comparison: Comparison, data: pd.DataFrame, levels: list[str], control: str) -> list[list[str]]:
    counts = pd.crosstab(data["level"], data["mark"]).reindex(index=levels, columns=list("+=?-"), fill_value=0)
    tally = [f"{wins}/{ties + undecided}/{losses}" for wins, ties, undecided, losses in counts.to_numpy().tolist()]
    rows = [
        ["win/tie/loss", *("control" if level == control else text for level, text in zip(levels, tally, strict=True))]
    ]
    if comparison.ranks.empty:
        return rows
    across = against(comparison.across, control, comparison.measure.sign)
    for given, part in comparison.ranks.groupby("given", sort=False):
        ranks, end = dict(zip(part["level"], part["rank"], strict=True)), f", {given}" * bool(given)
        tests = {
            row.level: f"{format_number(row.p_adjusted, 2)} {row.mark}"
            for row in across.itertuples()
            if row.given == given
        }
        rows.append([f"average rank{end}", *(f"{ranks[level]:.2f}" if level in ranks else "" for level in levels)])
        if _tested_across(comparison):
            rows.append([f"p across{end}", *(tests.get(level, "") for level in levels)])
    return rows


def _caption(results: Results, comparison: Comparison, control: str, data: pd.DataFrame) -> str:
    spec, noun = comparison.spec, comparison.noun
    what = "mean (standard deviation)" if spec.centre == "mean" else "median (interquartile range)"
    on_rows, across = comparison.measure.held_out, comparison.across
    undecided = "?" in set(data["mark"]) or (_tested_across(comparison) and UNDECIDED in set(across["verdict"]))
    starred = "mark_new_data" in data and bool({"+", "-"} & set(data["mark_new_data"]))
    last_row = ""
    if len(across) and (ranked := across["n"].max()) < data["dataset"].nunique():
        last_row = f" The ranks cover the {ranked} {noun}s that have every level."
    if _tested_across(comparison):
        last_row += f" The last row is the signed-rank test across the {noun}s"
        last_row += ", corrected likewise." if spec.correction != "none" else "."
    return (
        f"{results.title_of(spec.metric)} by {spec.by}: {what}, the {comparison.measure.best} in bold. "
        f"{protocol.describe(replace(results, runs=comparison.runs))} "
        f"Against {control}{', on these rows' * on_rows}, + is better, - is worse and = is no difference shown"
        f"{'; ? cannot be decided, and counts as a tie' * undecided} "
        f"({TITLES[spec.test]}, {describe_options(spec, len(comparison.per_dataset))})."
        + " A star marks a difference that is also shown for new data (corrected resampled t-test)." * starred
        + last_row
        + f" Errors below {spec.zero_below or 0:g} count as 0." * bool(spec.zero_below)
        + caveats(comparison)
    )


def main_table(results: Results, comparison: Comparison, labels: Labels) -> MainTable:
    """Where all pairs were tested, the first level stands as the control."""
    spec, levels = comparison.spec, labels.arranged(comparison.runs["level"].drop_duplicates().sort_values())
    control = comparison.control or levels[0]
    if len(data := _statistics(comparison, control)) > MAX_CELLS:
        raise SwarmsweepError(f"The table would have {len(data):,} cells; the limit is {MAX_CELLS:,}. Select fewer.")
    names, entries, bold = [], [], set()
    for row, ((given, dataset), part) in enumerate(data.groupby(["given", "dataset"], sort=False)):
        part = part.set_index("level").reindex(levels).fillna({"mark": ""})
        starred = part["mark"].isin(["+", "-"]) & (part["mark"] == part.get("mark_new_data"))
        numbers = formatted(part[spec.centre].tolist(), part["sd" if spec.centre == "mean" else "iqr"].tolist())
        marks = part["mark"] + np.where(starred, "*", "")
        entries.append([each._replace(mark=mark) for each, mark in zip(numbers, marks, strict=True)])
        names.append(labels.of(dataset) + f", {given}" * bool(given))
        bold |= {(row, int(column) + 1) for column in np.flatnonzero(part["best"].eq(True))}
    rows = list(map(list, zip(names, *map(_padded, zip(*entries, strict=True)), strict=True)))
    rows += _closing_rows(comparison, data, levels, control)
    caption, header = (
        _caption(results, comparison, labels.of(control), data),
        [comparison.noun, *map(labels.of, levels)],
    )
    data = data.rename(columns={"level": spec.by}).drop(columns=[] if data["given"].any() else "given")
    return MainTable("main", "The main table", caption, data, header, rows, bold, entries=entries)
