"""The critical-difference diagram (Demšar 2006), with groups from the corrected pairwise tests."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any

from matplotlib.ticker import MaxNLocator

from swarmsweep.analysis.comparison import Comparison, caveats
from swarmsweep.analysis.figures.chart import (
    COLOURS,
    COLUMN_INCHES,
    GREY,
    LABEL_LETTERS,
    PAGE_INCHES,
    Chart,
    Figure,
    wrapped,
)
from swarmsweep.analysis.labels import Labels
from swarmsweep.analysis.significance import HIGHER, LOWER, UNDECIDED

MAX_LEVELS = 24
MAX_STRATA = 6
LINE_INCHES = 0.16
BAR: dict[str, Any] = {"linewidth": 2.5, "marker": "s", "markersize": 1.5}
PAIR: dict[str, Any] = {"linewidth": 0.7, "linestyle": ":", "marker": "o", "markersize": 3}

Link = tuple[float, float]  # the ranks at its ends


def links(ranks: Mapping[str, float], alike: set[frozenset[str]]) -> tuple[list[Link], list[Link]]:
    """Bars, whose every pair of levels is among `alike`, and the pairs of `alike` that no bar holds."""
    places, bars = sorted(set(ranks.values())), list[Link]()

    def pairs(low: float, high: float) -> set[frozenset[str]]:
        return set(map(frozenset, combinations([level for level in ranks if low <= ranks[level] <= high], 2)))

    for low in places:
        high = max((high for high in places if high >= low and pairs(low, high) <= alike), default=None)
        if high is not None and pairs(low, high) and (not bars or high > bars[-1][1]):
            bars.append((low, high))
    rest = alike.difference(*(pairs(*bar) for bar in bars))
    return bars, sorted((min(map(ranks.__getitem__, pair)), max(map(ranks.__getitem__, pair))) for pair in rest)


def _draw(comparison: Comparison, labels: Labels) -> Figure:
    strata = []
    for given, ranks in comparison.ranks.groupby("given", sort=False):
        ranks = ranks.sort_values("rank", kind="stable")
        tests = comparison.across[comparison.across["given"] == given]
        alike = {frozenset((row.a, row.b)) for row in tests.itertuples() if row.verdict not in (LOWER, HIGHER)}
        bars, pairs = links(dict(zip(ranks["level"], ranks["rank"], strict=True)), alike)
        lines = [*((bar, BAR) for bar in bars), *((pair, PAIR) for pair in pairs)]
        strata.append(
            (
                given,
                list(map(labels.of, ranks["level"])),
                list(ranks["rank"]),
                lines,
                (tests["verdict"] == UNDECIDED).all(),
            )
        )

    heights = [0.55 + LINE_INCHES * (0.6 * len(bars) + len(levels) / 2 + 2) for _, levels, _, bars, _ in strata]
    narrow = comparison.ranks["level"].map(labels.of).str.len().max() <= 12
    figure = Figure((COLUMN_INCHES if narrow else PAGE_INCHES, sum(heights)), layout="constrained")
    all_axes = figure.subplots(len(strata), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (given, levels, ranks, lines, undecided) in zip(all_axes, strata, strict=True):
        count, half, top = len(levels), math.ceil(len(levels) / 2), 0.6 * len(lines) + 1
        for index, (level, rank) in enumerate(zip(levels, ranks, strict=True)):
            side, row = (-1, index) if index < half else (1, count - 1 - index)
            edge = (1 if side < 0 else count) + side * 0.04 * count
            axes.plot([rank, rank, edge], [0, top + row, top + row], color="black", linewidth=0.6, clip_on=False)
            where = {"ha": "right" if side < 0 else "left", "va": "center", "textcoords": "offset points"}
            axes.annotate(
                wrapped(level, 2 * LABEL_LETTERS), (edge, top + row), (3 * side, 0), annotation_clip=False, **where
            )
        for row, (ends, style) in enumerate(lines, start=1):
            axes.plot(ends, [0.6 * row] * 2, color=GREY if undecided else COLOURS[0], clip_on=False, **style)
        axes.set(xlim=(1, count), ylim=(top + half - 0.5, 0), yticks=[])
        axes.set_title(f"average rank by {comparison.label}{f', {given}' if given else ''}", pad=18)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.xaxis.tick_top()
        axes.spines[:].set_visible(False)
        axes.spines["top"].set_visible(True)
    return figure


def chart(comparison: Comparison, labels: Labels | None = None) -> Chart | None:
    """None where there are no ranks, or more than a diagram can hold."""
    if comparison.ranks.empty:
        return None
    sizes = comparison.ranks.groupby("given").size()
    if len(sizes) > MAX_STRATA or sizes.max() > MAX_LEVELS:
        return None
    caption = (
        f"Levels of {comparison.spec.by} by their rank in {comparison.label}, averaged over the {comparison.noun}s, "
        "with the best on the left. A bar joins levels "
        f"of which no two were shown to differ (alpha = {comparison.spec.alpha:g}, correction: "
        f"{comparison.spec.correction}). A dotted line says the same of its two ends alone. "
        + f"Only pairs with {(labels or Labels()).of(comparison.control or '')} were tested. "
        * (comparison.spec.control is not None)
        + f"Grey means that the {comparison.noun}s are too few to decide.{caveats(comparison)}"
    )
    return Chart("ranks", "Critical-difference diagram", caption, lambda: _draw(comparison, labels or Labels()))
