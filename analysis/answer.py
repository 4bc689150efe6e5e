"""A comparison's answer in plain words: which level is better, by how much, how surely, and for which claim."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from swarmsweep.analysis.comparison import Comparison, caveats, on_new_data, sentences
from swarmsweep.analysis.families import decided_across
from swarmsweep.analysis.new_data import NOT_TESTED
from swarmsweep.analysis.results import NAMED_ALONE
from swarmsweep.analysis.significance import HIGHER, LOWER, TIED, UNDECIDED
from swarmsweep.core.formatting import format_number, join_names, pluralise
from swarmsweep.study.tune import TUNING

MAX_PAIRS = 5
MAX_NAMED = 3  # data sets


@dataclass(frozen=True)
class Answer:
    headline: str
    details: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"- {each}" for each in self.details)])


def _oriented(tests: pd.DataFrame, level: str, other: str, sign: int) -> pd.DataFrame:
    """The tests of this pair, with `gain`: 1 where `level` is shown to be better, and -1 where worse."""
    if tests.empty:
        return tests.assign(gain=0, verdict="")
    rows = tests[tests["a"].isin([level, other]) & tests["b"].isin([level, other])]
    gain = rows["verdict"].map({LOWER: sign, HIGHER: -sign}).fillna(0)
    return rows.assign(gain=gain.where(rows["b"] == level, -gain))


def _as_difference(change: float) -> str:
    return f"{'lower' if change < 0 else 'higher'} by {format_number(float(abs(change)), 3)}"


def _as_ratio(logarithm: float) -> str:
    ratio, word = float(np.exp(logarithm)), "lower" if logarithm < 0 else "higher"
    if 0.1 < ratio < 2:
        return f"{format_number(100 * abs(ratio - 1), 2)}% {word}"
    return f"{word} by a factor of {format_number(float(np.exp(abs(logarithm))), 2)}"


class _Wording:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.spec, self.sign = comparison, comparison.spec, comparison.measure.sign
        grouped = comparison.runs.groupby(["given", "dataset", "level"], observed=True)[self.spec.metric]
        self.centres = grouped.agg(self.spec.centre).unstack("level")
        self.ranks = (self.sign * self.centres).rank(axis=1).mean().dropna().sort_values(kind="stable")
        self.settings = comparison.per_dataset["given"].nunique() > 1  # of other factors
        self.better = "lower" if self.sign > 0 else "higher"

    def name(self, level: str) -> str:
        if self.spec.by == TUNING:
            return f"the {level} form"
        return level if self.spec.by in NAMED_ALONE else f"{self.spec.by} = {level}"

    def places(self, rows: pd.DataFrame, among: pd.DataFrame) -> str:
        if self.settings:
            return f"in {len(rows):,} of {pluralise(len(among), 'case' if 'dataset' in rows else 'setting')}"
        if len(rows) <= MAX_NAMED:
            return f"on {join_names(rows['dataset'])}"
        return f"on {'all' if len(rows) == len(among) else f'{len(rows)} of'} {len(among)} {self.comparison.noun}s"

    def size(self, level: str, other: str) -> str:
        """An average would hide differences that go both ways, so those are given as a range."""
        both = self.centres[[level, other]].dropna().to_numpy()
        usable = ((both > 0) & np.isfinite(both)).all(axis=1)
        relative = self.sign > 0 and bool((both >= 0).all() and usable.any())
        ours, theirs = (both[usable] if relative else both).T
        with np.errstate(invalid="ignore"):
            changes = np.log(ours) - np.log(theirs) if relative else np.where(ours == theirs, 0, ours - theirs)
        start, words = f"its {self.spec.centre} is", _as_ratio if relative else _as_difference
        end = ", where neither is 0 or infinite" * (len(changes) < len(both))
        if changes.min() < 0 < changes.max():
            best, worst = (changes.min(), changes.max())[:: self.sign]
            return f"{start} {words(best)} at best, and {words(worst)} at worst{end}"
        if not (typical := changes.mean() if relative else np.median(changes)):
            return f"{start} {'mostly ' * bool(changes.any())}the same{end}"
        average = " on average" if relative else f" on the median {self.comparison.noun}"
        return f"{start} {words(typical)}{average * (len(changes) > 1)}{end}"

    def evidence(self, claim: str, tests: pd.DataFrame, across: bool = False) -> str:
        parts = []
        for gain, word in ((1, "better"), (-1, "worse")):
            if len(rows := tests[tests["gain"] == gain]):
                where = "" if across and not self.settings else f" {self.places(rows, tests)}"
                p = f"p {'=' if len(rows) == 1 else '≤'} {format_number(float(rows['p_adjusted'].max()), 2)}"
                parts.append(f"{word}{where} ({p})")
        if parts:
            return f"{claim} it is {', and '.join(parts)}."
        if tests["verdict"].isin([UNDECIDED, TIED] if across else [UNDECIDED]).all():
            return "" if across or tests.empty else f"{claim} there are too few runs to decide."
        return f"{claim} no difference is shown."

    def detail(self, level: str, other: str) -> str:
        comparison, noun = self.comparison, self.comparison.noun
        within = _oriented(comparison.per_dataset, level, other, self.sign)
        held_out = comparison.measure.held_out and not comparison.functions
        parts = [self.evidence("On these rows" if held_out else f"Within {noun}s", within)]
        if comparison.measure.held_out:
            new = on_new_data(comparison.per_dataset)
            parts.append(
                self.evidence("For new data", _oriented(new[new["verdict"] != NOT_TESTED], level, other, self.sign))
            )
        parts.append(self.evidence(f"Across the {noun}s", _oriented(comparison.across, level, other, self.sign), True))
        start = f"{self.name(level)} against {self.name(other)}: {self.size(level, other)}."
        return " ".join(filter(None, [start, *parts]))

    def headline(self, pairs: list[tuple[str, str]]) -> str:
        comparison, leader, noun = self.comparison, self.ranks.index[0], self.comparison.noun
        across = decided_across(comparison)
        primary = comparison.across if across else comparison.per_dataset
        if (primary["verdict"] == TIED).all():
            return f"{self.spec.by} makes no difference to the {comparison.label}: all runs are tied."
        if primary["verdict"].isin([UNDECIDED, TIED]).all():
            all_pairs = len(self.ranks) > 2 and not comparison.control
            return (
                f"{self.name(leader)} ranks best by {comparison.label}, but the runs are too few to decide between "
                f"single levels of {self.spec.by}. Add seeds{', or name a control' * all_pairs}."
            )
        gains = {pair: _oriented(primary, *pair, self.sign)["gain"] for pair in pairs}
        always = [pair for pair in pairs if len(gains[pair]) and (gains[pair] > 0).all()]
        sometimes = [pair for pair in pairs if (gains[pair] > 0).any() and (gains[pair] >= 0).all()]
        if not (shown := always or sometimes):
            if any((each != 0).any() for each in gains.values()):
                return f"No level of {self.spec.by} is better throughout: which is better depends on the case."
            others = join_names(self.name(other) for level, other in pairs if level == leader)
            return f"{self.name(leader)} ranks best by {comparison.label}, but is not shown to be better than {others}."
        winner, datasets = shown[0][0], comparison.per_dataset["dataset"].unique()
        beaten = [other for level, other in shown if level == winner]
        scope = f"on each of the {len(datasets)} {noun}s" if len(datasets) > 1 else f"on {datasets[0]}"
        scope = f"across the {primary['n'].max()} {noun}s" if across else scope
        if not always:
            counts = [(int((gains[pair] > 0).sum()), len(gains[pair])) for pair in shown if pair[0] == winner]
            share = f"{'at least ' * (len(set(counts)) > 1)}{min(counts)[0]} of {min(counts)[1]}"
            scope = f"in {share} cases" if self.settings else f"on {share} {noun}s"
            scope = f"across the {noun}s, in {share} settings of the other factors" if across else scope
        rivals = [self.name(other) for level, other in pairs if level == winner and other not in beaten]
        rest = f" That is not shown against {join_names(rivals)}." * (0 < len(rivals) <= MAX_NAMED)
        than = join_names(map(self.name, beaten)) if len(beaten) <= MAX_PAIRS else f"{len(beaten)} other levels"
        claim = "On these rows, " * (comparison.measure.held_out and not across and not comparison.functions)
        return f"{claim}{self.name(winner)} gives a {self.better} {comparison.label} than {than}, {scope}.{rest}"


def _answer(comparison: Comparison) -> Answer:
    """On the pairs of the control or, without one, of the level that ranks best. The better ranked stands first."""
    wording = _Wording(comparison)
    order = list(wording.ranks.index)
    pivot, tests = comparison.control or order[0], comparison.per_dataset
    partners = {*tests["a"][tests["b"] == pivot], *tests["b"][tests["a"] == pivot]}
    pairs = [
        (level, pivot) if order.index(level) < order.index(pivot) else (pivot, level)
        for level in order
        if level in partners
    ]
    details = [wording.detail(*pair) for pair in pairs[:MAX_PAIRS]]
    if len(pairs) > MAX_PAIRS:
        details.append(f"For the other {pluralise(len(pairs) - MAX_PAIRS, 'level')}, see the tables.")
    if wording.settings:
        details.append(f"A case is one {comparison.noun} with one setting of the other factors.")
    if comparison.fixed_splits:
        details.append(f"Nothing is shown for new data on {join_names(comparison.fixed_splits)}, with one fixed split.")
    if unequal := caveats(comparison).strip():
        details.append(unequal)

    def capitalised(text: str) -> str:
        return "T" + text[1:] if comparison.spec.by == TUNING and text.startswith("the ") else text

    return Answer(capitalised(wording.headline(pairs)), tuple(map(capitalised, details)))


class AnsweredComparison(Comparison):
    @cached_property
    def answer(self) -> Answer:
        return _answer(self)

    def __str__(self) -> str:
        return "\n".join([str(self.answer), "", *sentences(self), *(f"Note: {note}" for note in self.notes)])
