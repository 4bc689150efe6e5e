"""What a report opens with: the answer, the one figure that shows it, and the main table."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from swarmsweep.analysis import (
    importance,
    picking,
    summaries,
)
from swarmsweep.analysis.answer import Answer, AnsweredComparison
from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.conditions import BUDGET, MEMBERS, TRAINING
from swarmsweep.analysis.figures.chart import Chart
from swarmsweep.analysis.importance import Importance
from swarmsweep.analysis.results import StoredResults
from swarmsweep.analysis.table import Table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names, rounded_levels
from swarmsweep.study.comparisons import ComparisonSpec, usual_metric
from swarmsweep.study.tune import TUNING

MAX_PANELS_FIRST = 9


def opening(
    results: StoredResults,
    primary: Sequence[AnsweredComparison],
    matter: Sequence[Importance],
    items: Mapping[str, Table | Chart],
) -> tuple[list[Answer], Chart | None, Table | None]:
    """The figure and the table are chosen from `items`, by name."""
    if primary:
        answers = [*(each.answer for each in primary), *_on_tuning(results, primary[0])]
        many = len(primary[0].per_dataset.groupby(["dataset", "given"])) > MAX_PANELS_FIRST
        wanted = ["ranks", "box"] if many else ["box", "ranks"]
    elif matter:
        answers, wanted = [Answer(importance.headline(matter))], ["importance-shares"]
    else:
        varied = len(results.levels("config_id")) > 1
        answers, wanted = [Answer(best_configuration(results)) if varied else _only(results)], ["errors"]
    figure = next((item for item in map(items.get, wanted) if isinstance(item, Chart)), None)
    return answers, figure, table if isinstance(table := items.get("main"), Table) else None


def _on_tuning(results: StoredResults, first: AnsweredComparison) -> list[Answer]:
    """What tuning gained, where the first answer sets winner against winner."""
    with suppress(SwarmsweepError):
        if results.races and first.spec.by != TUNING:
            gain = compare(results, ComparisonSpec(TUNING, first.spec.metric)).answer
            return [Answer(f"What tuning gained (exploratory): {gain.headline}", gain.details[:2])]
    return []


def best_configuration(results: StoredResults) -> str:
    measure = summaries.criterion(results)
    places = summaries.rank_in_dataset(results, measure, "average").dropna()
    ranked = places.groupby(results.means["config_id"], observed=True)
    complete = ranked.mean()[ranked.size() == ranked.size().max()]
    leaders = complete.index[complete == complete.min()]
    verb = "ranks best" if len(leaders) == 1 else "tie for first"
    where = f"on {results.datasets[0]}" if len(results.datasets) == 1 else f"on average over the {results.noun}s"
    spread = results.runs.groupby("dataset", observed=True)[[BUDGET, TRAINING, MEMBERS]].nunique().max() > 1
    unequal = [
        word for word, differs in zip(("budget", "training rows", "ensemble size"), spread, strict=True) if differs
    ]
    text = f"By mean {results.label_of(measure)}, {join_names(map(rounded_levels, leaders))} {verb} {where}"
    text += ". No test is made of that"
    text += f"; the configurations differ in {join_names(unequal)}." if unequal else "."
    if "e_g" in results.measures:
        honest = join_names(f"{score:.3g} on {name}" for name, score in picking.honest_scores(results).items())
        text += " Picking the best flatters its held-out means, on average."
        text += (
            f" Picked anew for each seed and judged on other rows, the best has a generalisation error of {honest}."
            * bool(honest)
        )
    return text


def _only(results: StoredResults) -> Answer:
    measure = usual_metric([name for name in results.measures if results.means[name].notna().all()])
    errors = join_names(f"{row[measure]:.3g} on {row['dataset']}" for row in results.means.to_dict("records"))
    alone = len(results.runs["config_id"].cat.categories) == 1
    start = "There is one configuration" if alone else f"Only {results.levels('config_id')[0]} has results so far"
    return Answer(f"{start}, so there is nothing to compare.", (f"Its mean {results.label_of(measure)} is {errors}.",))
