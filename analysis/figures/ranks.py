"""The critical-difference diagram (Demšar 2006), with groups from the corrected pairwise tests."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from swarmsweep.analysis.comparison import Comparison
from swarmsweep.analysis.figures.chart import COLOURS, COLUMN_INCHES, GREY, PAGE_INCHES, Chart
from swarmsweep.analysis.significance import HIGHER, LOWER, UNDECIDED

MAX_LEVELS = 24
MAX_STRATA = 6
LINE_INCHES = 0.16


def groups(levels: list[str], differ: set[frozenset[str]]) -> list[tuple[int, int]]:
    """The longest stretches of `levels` (in rank order) within which no pair was shown to differ."""
    found: list[tuple[int, int]] = []
    for first in range(len(levels)):
        last = first
        while last + 1 < len(levels) and not any(
            frozenset((level, levels[last + 1])) in differ for level in levels[first : last + 1]
        ):
            last += 1
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


def _draw(comparison: Comparison) -> Figure:
    strata = []
    for given, ranks in comparison.ranks.groupby("given", sort=False):
        ranks, tests = (
            ranks.sort_values("rank", kind="stable"),
            comparison.across[comparison.across["given"] == given],
        )
        differ = {frozenset((row.a, row.b)) for row in tests.itertuples() if row.verdict in (LOWER, HIGHER)}
        levels = list(ranks["level"])
        bars = groups(levels, differ)
        if comparison.spec.control is not None:  # only pairs with the control were tested
            control = tests["a"].iloc[0]
            alike = [i for i, level in enumerate(levels) if frozenset((control, level)) not in differ]
            bars = [(levels.index(control), other) for other in alike if levels[other] != control]
        strata.append((given, levels, list(ranks["rank"]), bars, (tests["verdict"] == UNDECIDED).all()))

    heights = [0.55 + LINE_INCHES * (0.6 * len(bars) + len(levels) / 2 + 2) for _, levels, _, bars, _ in strata]
    narrow = comparison.ranks["level"].str.len().max() <= 12
    figure = Figure((COLUMN_INCHES if narrow else PAGE_INCHES, sum(heights)), layout="constrained")
    all_axes = figure.subplots(len(strata), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (given, levels, ranks, bars, undecided) in zip(all_axes, strata, strict=True):
        count, half, top = len(levels), math.ceil(len(levels) / 2), 0.6 * len(bars) + 1
        for index, (level, rank) in enumerate(zip(levels, ranks, strict=True)):
            side, row = (-1, index) if index < half else (1, count - 1 - index)
            edge = (1 if side < 0 else count) + side * 0.04 * count
            axes.plot([rank, rank, edge], [0, top + row, top + row], color="black", linewidth=0.6, clip_on=False)
            where = {"ha": "right" if side < 0 else "left", "va": "center", "textcoords": "offset points"}
            axes.annotate(level, (edge, top + row), (3 * side, 0), annotation_clip=False, **where)
        for row, (first, last) in enumerate(bars, start=1):
            colour = GREY if undecided else COLOURS[0]
            axes.plot([ranks[first], ranks[last]], [0.6 * row] * 2, color=colour, linewidth=2.5, clip_on=False)
        axes.set(xlim=(1, count), ylim=(top + half - 0.5, 0), yticks=[])
        axes.set_title(f"average rank by {comparison.spec.metric}{f', {given}' if given else ''}", pad=18)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.xaxis.tick_top()
        axes.spines[:].set_visible(False)
        axes.spines["top"].set_visible(True)
    return figure


def chart(comparison: Comparison) -> Chart | None:
    """None where there are no ranks, or more than a diagram can hold."""
    if comparison.ranks.empty:
        return None
    sizes = comparison.ranks.groupby("given").size()
    if len(sizes) > MAX_STRATA or sizes.max() > MAX_LEVELS:
        return None
    caption = (
        f"Levels by average rank over the data sets, {comparison.measure.best} on the left. A blue bar joins levels "
        "that the corrected pairwise tests did not tell apart; a grey bar means that the data sets are too few to "
        "decide."
    )
    return Chart("ranks", "Critical-difference diagram", caption, lambda: _draw(comparison))
