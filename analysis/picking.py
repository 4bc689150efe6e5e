"""What picking the best configuration is worth, judged on rows that had no part in the pick.

One seed's held-out rows are another's validation rows, so a winner over all seeds has seen them all. The pick is
therefore made anew within each replicate: by e_v, or else by one half of the held-out rows for the other.
"""

import pandas as pd

from swarmsweep.analysis.conditions import SPLIT
from swarmsweep.analysis.results import REPLICATE, Results
from swarmsweep.db.columns import HALVES


def picks(results: Results) -> pd.DataFrame:
    """Rows of dataset, run_id, score, and the half that judges (0 or 1; None for both).

    Data sets whose configurations are split or encoded differently have none.
    """
    runs = results.runs.dropna(subset="e_g")
    by_dataset = runs.groupby("dataset", observed=True)
    runs = runs[(by_dataset[SPLIT].transform("nunique") == 1) & (by_dataset["encoded_as"].transform("nunique") < 2)]
    rules: list[tuple[str, str, int | None]] = [(HALVES[1], HALVES[0], 0), (HALVES[0], HALVES[1], 1)]
    if runs["e_v"].notna().all():
        rules = [("e_v", "e_g", None)]
    elif runs["config_id"].nunique() == 1:
        rules = [("e_t", "e_g", None)]
    found = []
    for picker, judge, half in rules:
        best = runs.dropna(subset=picker).sort_values(picker, kind="stable").drop_duplicates(["dataset", *REPLICATE])
        found.append(best[["dataset", *REPLICATE, "run_id"]].assign(score=best[judge].astype(float), half=half))
    return pd.concat(found).sort_values(["dataset", *REPLICATE], ignore_index=True)


def honest_scores(results: Results) -> pd.Series:
    """The mean e_g of those picks, by data set."""
    return picks(results).groupby("dataset", observed=True)["score"].mean()
