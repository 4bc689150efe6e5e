"""A comparison in sentences and tables."""

import pandas as pd

from swarmsweep.analysis.compare import Comparison
from swarmsweep.analysis.significance import HIGHER, LOWER, PAIRED, TIED, TITLES, UNDECIDED
from swarmsweep.analysis.table import Table
from swarmsweep.analysis.words import counted, listed, number
from swarmsweep.study.questions import Question

MOST_ROWS = 60
MOST_PAIRS_TOLD = 3


def heading(question: Question) -> str:
    words = [f"{question.metric} by {question.by}"]
    words += [f"at {question.at_evaluations or 0:,} evaluations"] * bool(question.at_evaluations)
    words += [f"where {factor}={level}" for factor, level in question.where.items()]
    words += [f"on {listed(question.datasets)}"] * bool(question.datasets)
    return ", ".join(words)


def _method(question: Question, tests: int) -> str:
    tails = "two-tailed" if question.alternative == "two_sided" else f"one-tailed (b {question.alternative} than a)"
    family = f"{question.correction.title()}-corrected over {counted(tests, 'test')}"
    return f"{tails}, {'uncorrected' if question.correction == 'none' else family}, alpha = {question.alpha:g}"


def _given(text: str) -> str:
    return f" with {text}" if text else ""


def _tell(tests: pd.DataFrame, question: Question, scope: str) -> list[str]:
    """What one family of tests shows. `scope` says whether it is within or across data sets."""
    shown = tests[tests["verdict"].isin([LOWER, HIGHER])]
    undecided, tied = (int((tests["verdict"] == verdict).sum()) for verdict in (UNDECIDED, TIED))
    findings: dict[tuple[str, str], dict[str, list[str]]] = {}
    for row in shown.itertuples():
        pair = (row.b, row.a) if row.verdict == LOWER else (row.a, row.b)
        place = getattr(row, "dataset", f"p = {row.p_adjusted:.2g}")
        findings.setdefault(pair, {}).setdefault(row.given, []).append(place)

    sentences = []
    if len(findings) > MOST_PAIRS_TOLD or shown["given"].nunique() > MOST_PAIRS_TOLD:
        share = f"{len(shown):,} of {counted(len(tests), 'test')}"
        sentences.append(f"{scope}, {question.metric} differs by {question.by} in {share}.")
    elif findings:
        where = "on {}{}" if "dataset" in tests else "across data sets ({}){}"
        for (low, high), places in findings.items():
            told = "; ".join(where.format(listed(each), _given(given)) for given, each in places.items())
            sentences.append(f"{question.by} = {low} gives a lower {question.metric} than {high} {told}.")
    elif open_tests := len(tests) - undecided - tied:
        sentences.append(
            f"{scope}, no difference in {question.metric} by {question.by} is shown ({counted(open_tests, 'test')})."
        )
    if undecided:
        hint = " (a control needs fewer tests)" * (question.control is None and tests["a"].nunique() > 2)
        sentences.append(
            f"{scope}, {question.metric} by {question.by} cannot be decided in {undecided:,} of "
            f"{counted(len(tests), 'test')}: with so few {'usable runs' if 'dataset' in tests else 'data sets'}, "
            f"no outcome could reach alpha = {question.alpha:g}{hint}."
        )
    if tied:
        sentences.append(f"{scope}, all values of {question.metric} are tied in {counted(tied, 'test')}.")
    return sentences


def sentences(comparison: Comparison) -> list[str]:
    question = comparison.question
    told = _tell(comparison.per_dataset, question, "Within data sets")
    shown = [row for row in comparison.omnibus.itertuples() if row.p_adjusted <= question.alpha]
    for row in shown[: 2 * MOST_PAIRS_TOLD]:
        evidence = f"({row.test} test, p = {row.p_adjusted:.2g}, {counted(row.n, 'data set')})"
        if row.verdict in ("rises", "falls"):
            told.append(f"{question.metric} {row.verdict} as {question.by} grows{_given(row.given)} {evidence}.")
        elif row.verdict == "levels differ":
            ranks = comparison.ranks[comparison.ranks["given"] == row.given]
            first = listed(ranks["level"][ranks["rank"] == ranks["rank"].min()])
            told.append(
                f"The levels of {question.by} differ in {question.metric}{_given(row.given)} {evidence}; "
                f"{first} ranks lowest."
            )
    if len(shown) > 2 * MOST_PAIRS_TOLD:
        told.append(f"The table has {len(shown) - 2 * MOST_PAIRS_TOLD:,} more such results.")
    if not comparison.across.empty:
        told += _tell(comparison.across, question, "Across data sets")
    return told


def _table(name: str, title: str, caption: str, tests: pd.DataFrame, question: Question) -> Table:
    shown = tests
    if len(tests) > MOST_ROWS:
        shown = tests.nsmallest(MOST_ROWS, "rank" if "rank" in tests else "p").sort_index()
        caption += f" Shown are the lowest {MOST_ROWS} of {len(tests):,} rows; the CSV form has all."
    if not tests["given"].any():
        shown = shown.drop(columns="given")
    if "low" in shown:
        interval = [
            f"[{number(low, 3)}, {number(high, 3)}]" for low, high in zip(shown["low"], shown["high"], strict=True)
        ]
        label = f"{100 * (1 - question.alpha):.10g}% CI"
        shown = shown.assign(low=interval).drop(columns="high").rename(columns={"low": label})
    if "n_a" in shown and shown["n_a"].equals(shown["n_b"]):
        shown = shown.drop(columns="n_b").rename(columns={"n_a": "n"})
    digits = {"estimate": 3, "effect": 2, "p": 2, "p_adjusted": 2}
    shown = shown.assign(**{c: [number(v, d) for v in shown[c]] for c, d in digits.items() if c in shown})
    return Table.of(name, title, caption, tests, shown)


def tables(comparison: Comparison) -> list[Table]:
    question = comparison.question
    ranked = question.test in ("signed_rank", "mann_whitney")
    sizes = "the Hodges-Lehmann shift" if ranked else "the difference of means"
    effect = "the rank-biserial correlation" if ranked else f"Cohen's {'d_z' if question.test in PAIRED else 'd'}"
    method = TITLES[question.test]
    caption = (
        f"{method[0].upper()}{method[1:]}, {_method(question, len(comparison.per_dataset))}. The estimate is {sizes}, "
        f"b minus a; its interval is two-sided and uncorrected. The effect is {effect}. The verdict is on b."
    )
    found = [_table("per-dataset", "Within each data set", caption, comparison.per_dataset, question)]
    if not comparison.omnibus.empty:
        caption = (
            f"On the data sets' {question.centre}s. The effect is Kendall's W for Friedman's test and the mean "
            "Spearman's rho for the trend."
        )
        found.append(_table("omnibus", "All levels at once", caption, comparison.omnibus, question))
    if not comparison.across.empty:
        scale, estimate = ("log-ratios", "b / a") if question.scale == "log" else ("raw differences", "b minus a")
        caption = (
            f"Wilcoxon's signed-rank test on the {scale} of the data sets' {question.centre}s, "
            f"{_method(question, len(comparison.across))}. The estimate is {estimate}."
        )
        found.append(_table("across", "Across data sets", caption, comparison.across, question))
        found.append(
            _table(
                "average-ranks", "Average ranks", f"Rank 1 is the lowest {question.metric}.", comparison.ranks, question
            )
        )
    return found


def all_tests(comparison: Comparison) -> Table:
    parts = {"per_dataset": comparison.per_dataset, "omnibus": comparison.omnibus, "across": comparison.across}
    data = pd.concat(parts, names=["scope"]).reset_index("scope").convert_dtypes()
    return Table("tests", "All tests", "", data, (), ())
