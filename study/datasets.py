"""The built-in data sets: the ten of van Wyk's 2014 thesis, with its hidden layer sizes."""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from swarmsweep.trainer.data import Dataset


class BuiltIn(NamedTuple):
    about: str
    credit: str
    hidden: int
    lags: tuple[int, ...] = ()  # a series' inputs, as steps back from the target


_UCI = "UCI Machine Learning Repository"
_GENERATED = "generated from the equation in van Wyk (2014), section 3.2"

BUILT_IN = {
    "diabetes": BuiltIn("Pima Indians diabetes", f"NIDDK; Smith et al. (1988); {_UCI}", 20),
    "glass": BuiltIn("Glass identification", f"B. German; Evett and Spiehler (1987); {_UCI}", 12),
    "iris": BuiltIn("Iris species", "R. A. Fisher (1936)", 8),
    "wdbc": BuiltIn(
        "Wisconsin diagnostic breast cancer", f"Wolberg, Street and Mangasarian (1993); {_UCI}", 25
    ),
    "wine": BuiltIn("Wine cultivars", f"M. Forina et al., PARVUS; {_UCI}", 10),
    "henon": BuiltIn("Henon map", _GENERATED, 10, (2, 1)),
    "logistic": BuiltIn("Logistic map", _GENERATED, 10, (4, 3, 2, 1)),
    "mackey_glass": BuiltIn("Mackey-Glass equation", _GENERATED, 20, (19, 13, 7, 1)),
    "sunspots": BuiltIn(
        "Yearly sunspots, 1700-2008", "National Geophysical Data Center (NOAA)", 10, (4, 3, 2, 1)
    ),
    "ts5": BuiltIn("Noisy nonlinear series TS5", _GENERATED, 5, tuple(range(10, 0, -1))),
}


@cache
def built_in(name: str) -> Dataset:
    text = (files("swarmsweep.study") / "data" / f"{name}.csv").read_text("utf-8")
    header, *rows = csv.reader(text.splitlines())
    if lags := BUILT_IN[name].lags:
        series = np.array(rows, float)
        targets = np.arange(max(lags), len(series))
        names = tuple(f"{header[0]}[t-{lag}]" for lag in lags)
        return Dataset("series", series[targets[:, None] - lags, 0], series[targets], names, (header[0],))
    classes, codes = np.unique([row[-1] for row in rows], return_inverse=True)
    return Dataset(
        "classification",
        np.array([row[:-1] for row in rows], float),
        codes[:, None].astype(float),
        tuple(header[:-1]),
        (header[-1],),
        tuple(classes.tolist()),
    )
