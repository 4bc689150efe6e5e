"""Comparing the levels of one factor, within each data set and across them."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from swarmsweep.analysis import across, conditions, new_data
from swarmsweep.analysis.answer import AnsweredComparison
from swarmsweep.analysis.conditions import BUDGET, CUT, FIXED_FOLDS, TEST_RATIO
from swarmsweep.analysis.results import REPLICATE, UNORDERED, Results, as_number
from swarmsweep.analysis.significance import HIGHER, LOWER, PAIRED, two_sample, with_verdicts
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names, pluralise
from swarmsweep.core.measures import SQUARED_TARGET_UNITS
from swarmsweep.core.registry import registry
from swarmsweep.study.comparisons import WHOLE_CONFIGURATION, ComparisonSpec
from swarmsweep.study.resolve import BUDGETS
from swarmsweep.study.tune import TUNING

SAMPLE = ["given", "dataset", "level"]
MAX_TESTS = 500_000
FEW_ITERATIONS = 10
MANY_POINTS = 8
_OMNIBUS_WORDS = {"Friedman": {HIGHER: "levels differ"}, "Page's trend": {HIGHER: "rises", LOWER: "falls"}}


def compare(results: Results, spec: ComparisonSpec) -> AnsweredComparison:
    results = results.select(spec.datasets, spec.where)
    metric = results.measure(spec.metric)
    measure = results.declared[metric]
    if spec.at_evaluations:
        results = results.at(spec.at_evaluations, metric)
    notes = results.notes
    alike = [each for each in results.declared_comparisons if (each.by, each.metric) == (spec.by, spec.metric)]
    if alike and not any(_options(each) == _options(spec) for each in alike):
        declared = ", ".join(f"{k} = {v}" for k, v in _options(alike[0]).items() if v != _options(spec)[k])
        notes.append(f"The study declares this comparison with other options ({declared}), which its report uses.")
    runs = results.runs[results.runs[metric].notna()]
    if without := [name for name in results.datasets if name not in set(runs["dataset"].unique())]:
        notes.append(f"{metric} does not apply to {join_names(without)}.")
    if lacking := results.runs["dataset"].isin(runs["dataset"]).sum() - len(runs):
        notes.append(f"{metric} has no value in {pluralise(lacking, 'run')}, which the tests leave out.")
    control = None if spec.control is None else results.find_level(spec.by, spec.control)
    if spec.by == WHOLE_CONFIGURATION and "run_id" in runs and runs["run_id"].dropna().duplicated().any():
        runs = _without_repeats(runs, control, notes)
    if spec.by == TUNING and results.races:
        runs = _raced(results, runs, notes)
    runs = runs.assign(given=strata(runs, results.factors, spec.by, notes), level=runs[spec.by])
    encodings = runs.groupby(["given", "dataset"], observed=True)["encoded_as"].nunique()
    if measure.unit == SQUARED_TARGET_UNITS and encodings.max() > 1:
        raise SwarmsweepError(f"Each encoding has its own unit for {metric}. Compare them by the metric error_rate.")
    if runs.duplicated([*SAMPLE, *REPLICATE]).any():
        raise SwarmsweepError(
            f"Several rows share a data set, seed and {spec.by}, so they are not replicates. "
            "Select the rows of one study."
        )
    if spec.equal_budgets and spec.by not in BUDGETS:
        runs = at_equal_budgets(replace(results, runs=runs), metric, notes)
    if spec.zero_below:
        runs = runs.assign(**{metric: runs[metric].mask(runs[metric].abs() < spec.zero_below, 0.0)})
    samples = runs.pivot(index=SAMPLE, columns=REPLICATE, values=metric).sort_index()
    centres = getattr(samples, spec.centre)(axis=1).map(lambda value: float(f"{value:.13g}"))  # so that ties stay ties
    levels = conditions.of_levels(runs, SAMPLE).reindex(samples.index)
    per_dataset = _per_dataset(samples, centres, levels, control, spec, measure.held_out)
    _check_partners(per_dataset, samples, spec, notes)
    fixed = levels.groupby("dataset", observed=True)[TEST_RATIO].max() == 0
    if (centres < 0).any() and spec.scale == "log":  # a ratio needs positive values
        spec = replace(spec, scale="raw")
    tests_across = _across(centres, control, spec, measure.sign, results.noun, notes)
    functions = [name for name in results.functions if name not in without]
    return AnsweredComparison(
        spec,
        measure,
        per_dataset,
        *tests_across,
        notes,
        list(fixed.index[fixed]),
        functions,
        results.noun,
        runs,
        control,
        results.label_of(metric),
    )


def _options(spec: ComparisonSpec) -> dict[str, object]:
    names = "test", "correction", "alternative", "centre", "scale", "alpha", "control"
    return {name: getattr(spec, name) for name in names}


def _without_repeats(runs: pd.DataFrame, control: str | None, notes: list[str]) -> pd.DataFrame:
    """A factor that does not apply to a configuration makes copies of it, which would each count as a test."""
    content = runs.dropna(subset="run_id").groupby("config_id", observed=True)["run_id"].agg(frozenset)
    copies = content.index[
        content.sort_index(key=lambda ids: ids != control, kind="stable").duplicated().reindex(content.index)
    ]
    if len(copies):
        notes.append(f"Left out, since an earlier configuration has the very same runs: {join_names(copies)}.")
    return runs[~runs["config_id"].isin(copies)]


def _raced(results: Results, runs: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A configuration with nothing to tune would be compared with itself."""
    if not (idle := results.not_raced):
        return runs
    notes.append(f"Left out, with nothing to tune: {join_names(idle)}.")
    return runs[~runs["config_id"].str.partition(" ")[2].isin(idle)]


def at_equal_budgets(results: Results, metric: str, notes: list[str]) -> pd.DataFrame:
    least = _least_budgets(before := results.runs)
    runs = results.cut_to(least, metric)
    if runs[CUT].any():
        cut = runs[runs[CUT]]
        smallest = before[(before[BUDGET] == least) & before["dataset"].isin(cut["dataset"])]
        note = f"Budgets are cut to that of {join_names(smallest['level'].unique())}."
        steps = (cut[BUDGET] * cut["iterations_done"] // cut["evaluations_done"]).groupby(cut["level"], observed=True)
        if len(few := steps.min()[lambda counts: counts < FEW_ITERATIONS]):
            note += f" That leaves {join_names(few.index)} as few as {pluralise(int(few.min()), 'iteration')}."
        notes.append(f"{note} Leave a level out with `where`, or set equal_budgets to false.")
    if results.outside and (least < runs[BUDGET]).any() and results.has_trace(metric):
        notes.append("The results from elsewhere have a larger budget, and no trace by which to cut it.")
    elif (least < before[BUDGET]).any() and not results.has_trace(metric):
        notes.append(
            f"The budgets differ, and {metric} has no trace here from which to read it at the smallest. Give the "
            "levels the same `evaluations`, or compare a traced measure of a stored study."
        )
    return runs


def _check_partners(tests: pd.DataFrame, samples: pd.DataFrame, spec: ComparisonSpec, notes: list[str]) -> None:
    if spec.test not in PAIRED:
        return
    if not tests["n_a"].any():
        raise SwarmsweepError(
            f"The levels of {spec.by} share no seed and fold, so their runs cannot be paired. Give each row its seed "
            "and fold, or use the test mann_whitney."
        )
    sizes = samples.count(axis=1).set_axis(samples.index.to_flat_index()).to_dict()
    pairs = zip(*(tests[name] for name in ("given", "dataset", "a", "b", "n_a")), strict=True)
    if any(n < max(sizes[given, dataset, a], sizes[given, dataset, b]) for given, dataset, a, b, n in pairs):
        notes.append("Paired tests leave out the runs that have no partner of the same seed and fold.")


def _least_budgets(runs: pd.DataFrame) -> pd.Series:
    """The smallest among the runs that each is compared with; NaN if some cannot make one iteration on it."""
    blocks = runs.assign(step=runs.get("evaluations_done", 0) / runs.get("iterations_done", 1)).groupby(
        SAMPLE[:2], observed=True
    )
    least = blocks[BUDGET].transform("min")
    return least.where(least >= blocks["step"].transform("max"))


def strata(runs: pd.DataFrame, factors: list[str], by: str, notes: list[str]) -> pd.Categorical:
    """Other factors split the comparison, unless they only ever change together with `by`."""
    others = [name for name in factors if by not in (name, WHOLE_CONFIGURATION) and runs[name].nunique() > 1]
    crossed = [name for name in others if runs.groupby(["dataset", by], observed=True)[name].nunique().max() > 1]
    if bound := [name for name in others if name not in crossed]:
        notes.append(
            f"Each level of {by} comes with its own {join_names(bound)}: whole configurations are compared, "
            f"and a difference cannot be put down to {by} alone."
            + " `swarmsweep importance` separates their effects."
            * (runs[by].nunique() >= MANY_POINTS)
        )
    if not crossed:
        return pd.Categorical.from_codes(np.zeros(len(runs), int), [""])
    notes.append(f"Runs that differ in {join_names(crossed)} are not pooled: each setting is compared on its own.")
    grouped = runs.groupby(crossed, observed=True)
    names = [
        " ".join(map("{}={}".format, crossed, key, strict=True))
        for key in grouped.size().reset_index()[crossed].to_numpy()
    ]
    return pd.Categorical.from_codes(grouped.ngroup(), names)


def _pairs(levels: list[str], control: str | None) -> tuple[list[int], list[int]]:
    if control is None:
        pairs = list(itertools.combinations(range(len(levels)), 2))
    else:
        pairs = [(levels.index(control), b) for b, level in enumerate(levels) if control in levels and level != control]
    return [a for a, _ in pairs], [b for _, b in pairs]


def _per_dataset(
    samples: pd.DataFrame,
    centres: pd.Series,
    about: pd.DataFrame,
    control: str | None,
    spec: ComparisonSpec,
    held_out: bool,
) -> pd.DataFrame:
    keys = samples.index.to_frame(index=False)
    blocks = keys.groupby(["given", "dataset"], observed=True).indices.values()
    if control is None and (tests := sum(len(rows) * (len(rows) - 1) // 2 for rows in blocks)) > MAX_TESTS:
        raise SwarmsweepError(f"All pairs would make {tests:,} tests; the limit is {MAX_TESTS:,}. Name a control.")
    levels = keys["level"].to_numpy()
    a, b = np.hstack([rows[np.array(_pairs(list(levels[rows]), control), int)] for rows in sorted(blocks, key=min)])
    if not len(a):
        raise SwarmsweepError(
            f"No two levels of {spec.by} have finished runs with all else equal. "
            f"To compare whole configurations, compare by {WHOLE_CONFIGURATION}."
        )
    values, middle = samples.to_numpy(float), centres.to_numpy()
    named = keys.loc[a, ["dataset", "given"]].reset_index(drop=True).astype(str)
    named = named.assign(a=levels[a], b=levels[b], **{f"{spec.centre}_a": middle[a], f"{spec.centre}_b": middle[b]})
    tests = two_sample(spec.test, values[a], values[b], spec.alternative, spec.alpha)
    found = with_verdicts(pd.concat([named, tests], axis=1), spec.correction, spec.alpha)
    if held_out:
        ratio, fixed = about[TEST_RATIO].to_numpy(float), about[FIXED_FOLDS].to_numpy(bool)
        with np.errstate(invalid="ignore"):
            differences = np.where(values[a] == values[b], 0, values[b] - values[a])
        differences = new_data.by_fold(differences, samples.columns.get_level_values(1).to_numpy(), fixed[a] | fixed[b])
        ratios = np.where(np.fmin(ratio[a], ratio[b]) == 0, 0, np.fmax(ratio[a], ratio[b]))
        ratios[np.isnan(differences).all(axis=1) | about[conditions.DIMENSIONS].notna().to_numpy()[a]] = np.nan
        found = found.join(new_data.tests(differences, ratios, spec.alternative, spec.alpha, spec.correction))
    return found.assign(conditions=conditions.of_pairs(about, a, b, spec.by))


def _ordered_levels(by: str, levels: list[str]) -> list[int]:
    """Those that lie on a number line. "none" does only where it means no limit."""
    if by in UNORDERED or any(as_number(level) is None for level in levels):
        return []
    infinite = by in registry.parameters and registry.parameters[by].none_is_infinite
    return [index for index, level in enumerate(levels) if infinite or level != "none"]


def _across(
    centres: pd.Series, control: str | None, spec: ComparisonSpec, sign: int, noun: str, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    pairwise, omnibus, ranks, incomplete = [], [], [], set()
    for given, part in centres.groupby(level="given", observed=True):
        table = part.droplevel("given").unstack("level").dropna(axis=1, how="all").sort_index(axis=1)
        incomplete |= set(table.index[table.isna().any(axis=1)])
        values, levels = table.dropna().to_numpy(float), list(table.columns)
        a, b = _pairs(levels, control)
        if len(values) < 2 or not a:
            continue
        named = pd.DataFrame({"given": given, "a": np.take(levels, a), "b": np.take(levels, b)})
        pairwise.append(pd.concat([named, across.pairwise(values, (a, b), spec)], axis=1))
        ranks.append(pd.DataFrame({"given": given, "level": levels, "rank": across.average_ranks(sign * values)}))
        if len(levels) > 2:
            omnibus.append({"given": given, **across.friedman(values)})
            if len(ordered := _ordered_levels(spec.by, levels)) > 2:
                omnibus.append({"given": given, **across.trend(values[:, ordered], spec.alternative)})
                if len(ordered) < len(levels) and (note := f"The trend test leaves out {spec.by} = none.") not in notes:
                    notes.append(note)
    if incomplete:
        notes.append(f"The tests across {noun}s leave out {join_names(sorted(incomplete))}: a level has no runs there.")
    if not pairwise:
        notes.append(f"There are too few {noun}s for a test across them.")
        return pd.DataFrame(), pd.DataFrame(), pd.DataFrame()
    if spec.scale == "log" and (centres == 0).any():
        notes.append(f"Some {spec.centre}s are 0. A ratio to 0 counts as the largest, and 0 to 0 as a tie.")

    def judged(tests: pd.DataFrame) -> pd.DataFrame:
        return with_verdicts(tests, spec.correction, spec.alpha)

    whole = pd.DataFrame(omnibus)
    if omnibus:
        families = whole.groupby("test")
        whole = pd.concat(judged(rows).replace({"verdict": _OMNIBUS_WORDS[test]}) for test, rows in families)
    pairs = judged(pd.concat(pairwise, ignore_index=True)).drop(columns="n_b").rename(columns={"n_a": "n"})
    return pairs, whole.sort_index(), pd.concat(ranks, ignore_index=True)
