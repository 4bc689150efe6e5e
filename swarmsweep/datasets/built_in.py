"""The built-in data sets: those of van Wyk's 2014 thesis, and those of the ensemble paper."""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.datasets.series import lagged
from swarmsweep.trainer.problems.network.dataset import Dataset


class BuiltIn(NamedTuple):
    about: str
    credit: str
    hidden: int
    task: str = "classification"
    lags: tuple[int, ...] = ()  # a series' inputs, as steps back from the target


_UCI = "UCI Machine Learning Repository"
_GENERATED = "generated from the equation in van Wyk (2014), section 3.2"

BUILT_IN = {
    "diabetes": BuiltIn("Pima Indians diabetes", f"NIDDK; Smith et al. (1988); {_UCI}", 20),
    "glass": BuiltIn("Glass identification", f"B. German; Evett and Spiehler (1987); {_UCI}", 12),
    "iris": BuiltIn("Iris species", "R. A. Fisher (1936)", 8),
    "wdbc": BuiltIn("Wisconsin diagnostic breast cancer", f"Wolberg, Street and Mangasarian (1993); {_UCI}", 25),
    "wine": BuiltIn("Wine cultivars", f"M. Forina et al., PARVUS; {_UCI}", 10),
    "henon": BuiltIn("Henon map", _GENERATED, 10, "series", (2, 1)),
    "logistic": BuiltIn("Logistic map", _GENERATED, 10, "series", (4, 3, 2, 1)),
    "mackey_glass": BuiltIn("Mackey-Glass equation", _GENERATED, 20, "series", (19, 13, 7, 1)),
    "sunspots": BuiltIn(
        "Yearly sunspots, 1700-2008", "National Geophysical Data Center (NOAA)", 10, "series", (4, 3, 2, 1)
    ),
    "ts5": BuiltIn("Noisy nonlinear series TS5", _GENERATED, 5, "series", tuple(range(10, 0, -1))),
    "abalone": BuiltIn("Abalone, by rings 1-8, 9-10 and 11+", f"Nash et al. (1994); {_UCI}", 8),
    "ozone": BuiltIn("Ozone days, fetched on first use", f"Zhang, Fan and Yuan (2008); {_UCI}", 8),
    "random_patterns": BuiltIn("Five noisy prototypes", "generated after Hansen and Salamon (1990)", 8),
    "auto_mpg": BuiltIn("Cars' fuel economy", f"StatLib; Quinlan (1993); {_UCI}", 8, "regression"),
    "computer_hardware": BuiltIn("CPU performance", f"Ein-Dor and Feldmesser (1987); {_UCI}", 8, "regression"),
    "friedman1": BuiltIn("Friedman #1", "generated after Friedman, Grosse and Stuetzle (1983)", 8, "regression"),
    "servo": BuiltIn("A servo's rise time", f"K. Ulrich (1986); {_UCI}", 8, "regression"),
    "wpbc": BuiltIn(
        "Wisconsin prognostic breast cancer, months", f"Wolberg, Street and Mangasarian (1995); {_UCI}", 8, "regression"
    ),
}
DOWNLOADED = {"ozone": (2536, 72, 2)}  # patterns, inputs and classes, so that listing them fetches nothing


def _column(cells: tuple[str, ...], is_label: bool) -> tuple[list[str], Array]:
    if is_label:
        labels, codes = np.unique(cells, return_inverse=True)
        return labels.tolist(), codes.astype(float)
    return [], np.array([cell or "nan" for cell in cells], float)


@cache
def built_in(name: str) -> Dataset:
    """Our own files are tidy, so they skip the reader for users' files and its slow imports."""
    if name in DOWNLOADED:
        from swarmsweep.datasets import ozone

        return ozone.load()
    entry, text = BUILT_IN[name], (files("swarmsweep.datasets") / "data" / f"{name}.csv").read_text("utf-8")
    (*names, target), *rows = csv.reader(text.splitlines())
    *inputs, last = zip(*rows, strict=True)
    classes, targets = _column(last, entry.task == "classification")
    if entry.lags:
        return lagged(targets[:, None], [target], entry.lags)
    labels, values = zip(*(_column(cells, cells[0].isalpha()) for cells in inputs), strict=True)
    return Dataset(
        entry.task, np.column_stack(values), targets[:, None], names, [target], classes, labels if any(labels) else ()
    )
