"""The thesis's conclusions (its section 9.1), each with the check that our runs must pass to support it.

The checks use this platform's default tests: two-tailed, corrected, and on log-ratios across data sets.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.results import StoredResults
from swarmsweep.analysis.significance import HIGHER, LOWER, NOT_SHOWN, UNDECIDED
from swarmsweep.analysis.summaries import SHARE, extremes, in_share
from swarmsweep.analysis.table import Table
from swarmsweep.core.formatting import join_names
from swarmsweep.study.comparisons import ComparisonSpec

DIVERGED = 1.0  # the thesis's line: a final diversity above it (section 7.3.3)
EARLY_ITERATIONS = 200


class Evidence(NamedTuple):
    results: StoredResults
    overfitting: pd.DataFrame


Finding = tuple[bool | None, str]  # None: cannot be decided
Check = Callable[[Evidence], Finding]


def _omnibus(metric: str, test: str, expected: str, **options: Any) -> Check:
    def check(evidence: Evidence) -> Finding:
        spec = ComparisonSpec(evidence.results.factors[0], metric, **options)
        row = compare(evidence.results, spec).omnibus.set_index("test").loc[test]
        verdict, p = row["verdict"], row["p_adjusted"]
        return _judged(verdict, expected), f"{test} test on {metric}: {verdict} (p = {p:.2g})."

    return check


def _against(control: str, metric: str, expected: str, *levels: str, **options: Any) -> Check:
    def check(evidence: Evidence) -> Finding:
        spec = ComparisonSpec(evidence.results.factors[0], metric, control=control, **options)
        rows = compare(evidence.results, spec).across.set_index("b").loc[list(levels)]
        words = [
            f"{b}: {r['verdict']} (ratio {r['estimate']:.3g}, p = {r['p_adjusted']:.2g})" for b, r in rows.iterrows()
        ]
        verdicts = [_judged(verdict, expected) for verdict in rows["verdict"]]
        return None if None in verdicts else all(verdicts), f"{metric} against {control}. {'; '.join(words)}."

    return check


def _judged(verdict: str, expected: str) -> bool | None:
    return None if verdict == UNDECIDED else verdict == expected


def _no_difference(evidence: Evidence) -> Finding:
    found = {
        metric: compare(evidence.results, ComparisonSpec("algorithm", metric)) for metric in ("e_t", "e_g", "rho_f")
    }
    within = pd.concat(each.per_dataset["verdict"] for each in found.values())
    shown = int(within.isin([LOWER, HIGHER]).sum())
    across = [
        f"{metric} is {row.verdict} (ratio {row.estimate:.3g}, p = {row.p_adjusted:.2g})"
        for metric, each in found.items()
        for row in each.across.itertuples()
        if row.verdict in (LOWER, HIGHER)
    ]
    text = f"Within data sets, {shown} of {len(within)} tests of e_t, e_g and rho_f show a difference."
    text += f" Across them, GCPSO's {join_names(across)}." if across else ""
    return None if (within == UNDECIDED).any() else not shown and not across, text


def _early_overfitting(evidence: Evidence) -> Finding:
    lowest = evidence.overfitting.groupby("dataset")["lowest_at"].median()
    early = lowest.index[lowest <= EARLY_ITERATIONS]
    text = f"The median run has its lowest e_g by then on {len(early)} of {len(lowest)} data sets"
    text += f"; over all, that iteration ranges from {lowest.min():.0f} to {lowest.max():.0f}."
    return len(early) > len(lowest) / 2, text


def _diverges(evidence: Evidence) -> Finding:
    medians = evidence.results.runs.groupby(["dataset", "config_id"], observed=True)["diversity"].median()
    count = int((medians > DIVERGED).sum())
    text = f"The median final diversity is above {DIVERGED:g} in {count} of {len(medians)} cells."
    return count > len(medians) / 2, text


def _own_best(evidence: Evidence) -> Finding:
    best = extremes(evidence.results, best=True)["config_id"]
    text = f"The {len(best)} data sets have {best.nunique()} different best configurations."
    return best.nunique() > len(best) / 2, text


def _adverse_region(evidence: Evidence) -> Finding:
    worst = evidence.results.means[in_share(evidence.results, "e_g", SHARE, best=False)]
    inside = (worst["inertia"].astype(float) < 0.66) & (worst["c2"].astype(float) < 1.07)
    text = f"{inside.sum()} of the {len(worst)} cells in the bottom {SHARE:.0%} lie there (90% are asked for)."
    return inside.mean() >= 0.9, text


def _only_bounded_diverge(evidence: Evidence) -> Finding:
    medians = evidence.results.runs.groupby(["activation", "dataset"], observed=True)["diversity"].median()
    counts = (medians > 1000 * DIVERGED).groupby("activation", observed=True).sum()
    each = join_names(f"{count} for {name}" for name, count in counts.items())
    text = f"Data sets with a median final diversity above 1000: {each}."
    return counts["linear"] == 0 and counts["sigmoid"] > 0 and counts["tanh"] > 0, text


_TREND, _FRIEDMAN = "Page's trend", "Friedman"

CONCLUSIONS: dict[str, list[tuple[str, Check]]] = {
    "baseline": [
        ("PSO and GCPSO do not differ in accuracy or overfitting.", _no_difference),
        (f"Overfitting sets in early, within {EARLY_ITERATIONS} iterations.", _early_overfitting),
        ("Both swarms fail to converge.", _diverges),
    ],
    "vmax": [
        ("A clamp does not make the swarm converge.", _diverges),
        ("A smaller v_max lessens divergence.", _omnibus("diversity", _TREND, "rises")),
        ("A smaller v_max lowers the training error.", _omnibus("e_t", _TREND, "rises")),
        ("v_max leaves the generalisation error mostly alone.", _omnibus("e_g", _FRIEDMAN, NOT_SHOWN)),
    ],
    "velocity": [
        ("The best inertia, c1 and c2 are particular to each data set.", _own_best),
        ("The worst settings have inertia below 0.66 with c2 below 1.07.", _adverse_region),
    ],
    "swarm-size": [
        ("At equal evaluations, larger swarms train worse.", _omnibus("e_t", _TREND, "rises")),
        ("Swarm size leaves the generalisation error alone.", _omnibus("e_g", _FRIEDMAN, NOT_SHOWN)),
        ("Larger swarms diverge more.", _omnibus("diversity", _TREND, "rises")),
    ],
    "activation": [
        ("Sigmoid and tanh units train better than linear ones.", _against("linear", "e_t", LOWER, "sigmoid", "tanh")),
        ("They generalise no better than linear ones.", _against("linear", "e_g", NOT_SHOWN, "sigmoid", "tanh")),
        ("Severe divergence comes only with sigmoid and tanh units.", _only_bounded_diverge),
    ],
    "steepness": [("A steeper sigmoid lessens divergence.", _omnibus("diversity", _TREND, "falls", centre="median"))],
    "adaptive": [
        ("On scaled data PSO-LG overfits more than PSO.", _against("pso_scaled", "rho_f", HIGHER, "lg_scaled")),
        ("On unscaled data PSO-LG trains less well.", _against("lg_scaled", "e_t", HIGHER, "lg_unscaled")),
        ("On unscaled data PSO-LG overfits less.", _against("lg_scaled", "rho_f", LOWER, "lg_unscaled")),
    ],
}
_WORDS = {True: "supported", False: "not supported", None: UNDECIDED}


def table(original: str, evidence: Evidence) -> Table:
    rows = []
    for claim, check in CONCLUSIONS[original]:
        holds, text = (None, "Not every run has a result.") if evidence.results.missing_notes else check(evidence)
        rows.append((claim, _WORDS[holds if holds is None else bool(holds)], text))
    caption = (
        "Judged by two-tailed, corrected tests. A claim of no difference counts as supported when none is shown, "
        "which does not prove that there is none."
    )
    data = pd.DataFrame(rows, columns=["the thesis concludes", "our runs", "evidence"])
    return Table.of("conclusions", "The thesis's conclusions", caption, data)
