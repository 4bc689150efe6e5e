"""The result of a comparison, and its sentences and tables."""

import re
from dataclasses import dataclass

import pandas as pd

from swarmsweep.analysis.new_data import NOT_TESTED, SUFFIX
from swarmsweep.analysis.significance import HIGHER, LOWER, PAIRED, TIED, TITLES, UNDECIDED
from swarmsweep.analysis.table import Table
from swarmsweep.core.formatting import format_number, join_names, pluralise
from swarmsweep.core.measures import Measure
from swarmsweep.study.comparisons import ComparisonSpec

MAX_ROWS = 60
MAX_PAIRS_NAMED = 3


@dataclass(frozen=True, eq=False)
class Comparison:
    """Tables, sentences and figures are all made from this. A verdict speaks of level b against level a.

    `given` names the levels of the study's other factors: runs that differ in one are never pooled.
    """

    spec: ComparisonSpec
    measure: Measure
    per_dataset: pd.DataFrame  # a row per data set and pair of levels
    across: pd.DataFrame  # a row per pair of levels
    omnibus: pd.DataFrame  # Friedman's test and the trend test
    ranks: pd.DataFrame  # each level's average rank over the data sets
    notes: list[str]
    fixed_splits: list[str]  # the data sets that every seed splits alike
    functions: list[str]  # those of the data sets that are functions
    noun: str  # for a data set or function
    runs: pd.DataFrame  # as they were compared, with `given` and `level`
    control: str | None
    label: str  # the measure, in words


def heading(spec: ComparisonSpec, label: str) -> str:
    words = [f"{label} by {spec.by}"]
    words += [f"at {spec.at_evaluations or 0:,} evaluations"] * bool(spec.at_evaluations)
    words += [f"with 0 for values below {spec.zero_below or 0:g}"] * bool(spec.zero_below)
    words += [f"where {factor}={' or '.join(spec.levels_of(factor))}" for factor in spec.where]
    words += [f"on {join_names(spec.datasets)}"] * bool(spec.datasets)
    return ", ".join(words)


def describe_options(spec: ComparisonSpec, tests: int) -> str:
    tails = "two-tailed" if spec.alternative == "two_sided" else f"one-tailed (b {spec.alternative} than a)"
    family = f"{spec.correction.title()}-corrected over {pluralise(tests, 'test')}"
    return f"{tails}, {'uncorrected' if spec.correction == 'none' else family}, alpha = {spec.alpha:g}"


def _given(text: str) -> str:
    return f" with {text}" if text else ""


def _conditions(tests: pd.DataFrame) -> str:
    """The end of a sentence on these tests. Clauses that are many, or differ only in their numbers, lose these."""
    clauses = list(
        dict.fromkeys(clause for text in tests["conditions"].unique() if text for clause in text.split("; "))
    )
    plain = [re.sub(r" \([^(]*\)$", "", each) for each in clauses]
    if len(set(plain)) > MAX_PAIRS_NAMED:
        plain = [re.sub(r"^runs of .*(?= diverged)", "some runs", each) for each in plain]
    kept = (short if plain.count(short) > 1 else clause for clause, short in zip(clauses, plain, strict=True))
    return "".join(f"; {clause}" for clause in dict.fromkeys(kept)) + "."


def caveats(comparison: Comparison) -> str:
    """For a caption: a sentence on what is unequal between the levels, if anything is."""
    text = _conditions(comparison.per_dataset).replace("; they ", "; some levels ").removeprefix("; ")
    return "" if text == "." else f" {text[0].upper()}{text[1:]}"


def _sentences_for(
    comparison: Comparison, tests: pd.DataFrame, scope: str, unit: str = "untied pairs of runs"
) -> list[str]:
    """What one family of tests shows."""
    spec, label, within = comparison.spec, comparison.label, comparison.per_dataset
    shown = tests[tests["verdict"].isin([LOWER, HIGHER])]
    undecided, tied = (int((tests["verdict"] == verdict).sum()) for verdict in (UNDECIDED, TIED))
    pairs = shown.assign(low=shown["b"].where(shown["verdict"] == LOWER, shown["a"]))
    findings = pairs.assign(high=shown["a"].where(shown["verdict"] == LOWER, shown["b"])).groupby(
        ["low", "high"], sort=False
    )

    def ending(rows: pd.DataFrame) -> str:
        return _conditions(rows if "dataset" in rows else within.merge(rows[["given", "a", "b"]]))

    sentences = []
    if findings.ngroups > MAX_PAIRS_NAMED or shown["given"].nunique() > MAX_PAIRS_NAMED:
        share = f"{len(shown):,} of {pluralise(len(tests), 'test')}"
        sentences.append(f"{scope}, levels of {spec.by} differ in {label} in {share}{ending(shown)}")
    elif len(shown):
        for (low, high), rows in findings:
            places = [
                f"on {join_names(part['dataset'])}{_given(given)}"
                if "dataset" in part
                else f"(p = {part['p_adjusted'].item():.2g}){_given(given)}"
                for given, part in rows.groupby("given", sort=False)
            ]
            claim = f"{spec.by} = {low} gives a lower {label} than {high}"
            sentences.append(f"{scope}, {claim} {', and '.join(places)}{ending(rows)}")
    elif open_tests := len(tests) - undecided - tied:
        count = pluralise(open_tests, "test")
        sentences.append(f"{scope}, no difference in {label} by {spec.by} is shown ({count}){ending(tests)}")
    if undecided:
        hint = " (a control needs fewer tests)" * (spec.control is None and tests["a"].nunique() > 2)
        sentences.append(
            f"{scope}, {label} by {spec.by} cannot be decided in {undecided:,} of "
            f"{pluralise(len(tests), 'test')}: with so few {unit}, "
            f"no outcome could reach alpha = {spec.alpha:g}{hint}."
        )
    if tied:
        sentences.append(f"{scope}, all values of {label} are tied in {pluralise(tied, 'test')}.")
    return sentences


def on_new_data(tests: pd.DataFrame) -> pd.DataFrame:
    """The second test of a held-out measure, under the first one's column names."""
    own = tests.filter(like=SUFFIX).rename(columns=lambda name: name.removesuffix(SUFFIX))
    return pd.concat([tests[["dataset", "given", "a", "b"]], own, tests["conditions"]], axis=1)


def within_datasets(comparison: Comparison) -> list[str]:
    tests = comparison.per_dataset
    if not comparison.measure.held_out:
        return _sentences_for(comparison, tests, f"Within {comparison.noun}s")
    functions, tests = (tests[tests["dataset"].isin(comparison.functions) == flag] for flag in (True, False))
    found, second = _sentences_for(comparison, tests, "On these rows"), on_new_data(tests)
    if len(tested := second[second["verdict"] != NOT_TESTED]):
        scope = "On new data from the same source"
        found += [s for s in _sentences_for(comparison, tested, scope) if "are tied" not in s]
    if fixed := comparison.fixed_splits:
        found.append(
            f"On {join_names(fixed)} there is one fixed split: only the optimiser's randomness varies, "
            "so nothing is shown about new data."
        )
    if unknown := sorted(set(second["dataset"][second["verdict"] == NOT_TESTED]) - set(fixed)):
        found.append(f"On {join_names(unknown)}, new data are not tested where a split is fixed or unknown.")
    return found + _sentences_for(comparison, functions, "Within functions")


def all_levels_at_once(comparison: Comparison) -> list[str]:
    spec, sentences, within = comparison.spec, [], comparison.per_dataset
    shown = [row for row in comparison.omnibus.itertuples() if row.p_adjusted <= spec.alpha]
    for row in shown[: 2 * MAX_PAIRS_NAMED]:
        evidence = (
            f"{_given(row.given)} ({row.test} test, p = {row.p_adjusted:.2g}, {pluralise(row.n, comparison.noun)})"
        )
        end = _conditions(within[within["given"] == row.given])
        if row.verdict in ("rises", "falls"):
            sentences.append(f"The {comparison.label} {row.verdict} as {spec.by} grows{evidence}{end}")
        elif row.verdict == "levels differ":
            ranks = comparison.ranks[comparison.ranks["given"] == row.given]
            first = join_names(ranks["level"][ranks["rank"] == ranks["rank"].min()])
            sentences.append(f"The levels of {spec.by} differ in {comparison.label}{evidence}; {first} ranks best{end}")
    if len(shown) > 2 * MAX_PAIRS_NAMED:
        sentences.append(f"The table has {len(shown) - 2 * MAX_PAIRS_NAMED:,} more such results.")
    return sentences


def across_datasets(comparison: Comparison) -> list[str]:
    if comparison.across.empty:
        return []
    nouns = f"{comparison.noun}s"
    return _sentences_for(comparison, comparison.across, f"Across {nouns}", nouns)


def sentences(comparison: Comparison) -> list[str]:
    return [*within_datasets(comparison), *all_levels_at_once(comparison), *across_datasets(comparison)]


def _table(name: str, title: str, caption: str, tests: pd.DataFrame, spec: ComparisonSpec) -> Table:
    shown = tests
    if len(tests) > MAX_ROWS:
        shown = tests.nsmallest(MAX_ROWS, "rank" if "rank" in tests else "p").sort_index()
        caption += f" Shown are the lowest {MAX_ROWS} of {len(tests):,} rows; the CSV form has all."
    unused = [name for name in ("given", "conditions") if name in tests and not tests[name].any()]
    shown = shown.drop(columns=[*unused, *shown.filter(like=SUFFIX)])
    first = [name for name in ("dataset", "given", "test", "a", "b", "level", "verdict") if name in shown]
    shown = shown[[*first, *shown.columns.difference(first, sort=False)]]  # so that a narrow screen has the verdict
    if "low" in shown:
        interval = [
            f"[{format_number(low, 3)}, {format_number(high, 3)}]"
            for low, high in zip(shown["low"], shown["high"], strict=True)
        ]
        label = f"{100 * (1 - spec.alpha):.10g}% CI"
        shown = shown.assign(low=interval).drop(columns="high").rename(columns={"low": label})
    if "n_a" in shown and shown["n_a"].equals(shown["n_b"]):
        shown = shown.drop(columns="n_b").rename(columns={"n_a": "n"})
    digits = {"estimate": 3, "effect": 2, "p": 2, "p_adjusted": 2}
    shown = shown.assign(**{c: [format_number(v, d) for v in shown[c]] for c, d in digits.items() if c in shown})
    return Table.of(name, title, caption, tests, shown)


def tables(comparison: Comparison) -> list[Table]:
    spec, noun = comparison.spec, comparison.noun
    ranked = spec.test in ("signed_rank", "mann_whitney")
    sizes = "the Hodges-Lehmann shift" if ranked else "the difference of means"
    effect = "the rank-biserial correlation" if ranked else f"Cohen's {'d_z' if spec.test in PAIRED else 'd'}"
    method = TITLES[spec.test]
    caption = (
        f"Level b of {spec.by} against level a, in {comparison.label}: {method}, "
        f"{describe_options(spec, len(comparison.per_dataset))}. The estimate is {sizes}, "
        f"b minus a; its interval is two-sided and uncorrected. The effect is {effect}. The verdict is on b."
    )
    held_out = comparison.measure.held_out
    title = f"Within each {noun}" + ", on these rows" * held_out
    found = [_table("per-dataset", title, caption, comparison.per_dataset, spec)]
    if held_out and len(second := on_new_data(comparison.per_dataset)[lambda rows: rows["verdict"] != NOT_TESTED]):
        caption = (
            f"Level b of {spec.by} against level a, in {comparison.label}: Nadeau and Bengio's corrected resampled "
            f"t-test, {describe_options(spec, len(second))}. The estimate is the mean "
            "of b minus a; its interval is two-sided and not corrected for the number of tests. The verdict is on b."
        )
        found.append(_table("new-data", "On new data from the same source", caption, second, spec))
    if not comparison.omnibus.empty:
        caption = (
            f"Whether any levels of {spec.by} differ in {comparison.label}, from the {noun}s' {spec.centre}s. "
            "The effect is Kendall's W for Friedman's test and the mean "
            "Spearman's rho for the trend."
        )
        found.append(_table("omnibus", "All levels at once", caption, comparison.omnibus, spec))
    if not comparison.across.empty:
        scale, estimate = ("log-ratios", "b / a") if spec.scale == "log" else ("raw differences", "b minus a")
        caption = (
            f"Level b of {spec.by} against level a, in {comparison.label}: "
            f"Wilcoxon's signed-rank test on the {scale} of the {noun}s' {spec.centre}s, "
            f"{describe_options(spec, len(comparison.across))}. The estimate is {estimate}.{caveats(comparison)}"
        )
        found.append(_table("across", f"Across {noun}s", caption, comparison.across, spec))
        found.append(
            _table(
                "average-ranks",
                "Average ranks",
                f"Each level's rank by {comparison.label}, averaged over the {noun}s. "
                f"1 is the best.{caveats(comparison)}",
                comparison.ranks,
                spec,
            )
        )
    return found


def all_tests(comparison: Comparison) -> Table:
    parts = {"per_dataset": comparison.per_dataset, "omnibus": comparison.omnibus, "across": comparison.across}
    data = pd.concat(parts, names=["scope"]).reset_index("scope").convert_dtypes()
    return Table("tests", "All tests", "", data, (), ())
