"""The ozone data set, which no package ships: from a folder, the cache, or the UCI repository."""

import hashlib
import os
import tempfile
import urllib.request
from dataclasses import replace
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.reader import read_entry
from swarmsweep.trainer.problems.network.dataset import Dataset

URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/ozone/onehr.data"
FILE_NAMES = ("onehr.data", "ozone.csv")
MAX_BYTES = 5_000_000
VALUES_DIGEST = "51648a6cdf79bcabda16f3fe6290db17093fc4ee5b404aae786cbed91cf5c537"


def digest(data: Dataset) -> str:
    """Of the values alone, since copies differ in their header and in how they spell a gap."""
    values = np.nan_to_num(np.hstack([data.inputs, data.targets]), nan=-1e9)
    return hashlib.sha256(values.astype("<f8").tobytes()).hexdigest()


def _read(path: Path) -> Dataset:
    data = read_entry(Entry("ozone", str(path), target=[-1], task="classification", ignore=[1]), Path()).data
    if digest(data) != VALUES_DIGEST:
        raise SwarmsweepError(f"{path} does not hold the values of the UCI repository's one-hour ozone set.")
    return replace(data, input_names=[f"x{n}" for n in range(1, len(data.input_names) + 1)], target_names=["ozone_day"])


def load() -> Dataset:
    if folder := os.environ.get("SWARMSWEEP_DATA"):
        if found := [path for name in FILE_NAMES if (path := Path(folder, name)).is_file()]:
            return _read(found[0])
        raise SwarmsweepError(f"SWARMSWEEP_DATA names {folder}, which holds no {FILE_NAMES[0]}. Get it from {URL}")
    cached = user_cache_path("swarmsweep", ensure_exists=True) / FILE_NAMES[0]
    if not cached.exists():
        with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
            fresh = Path(scratch, cached.name)
            try:
                with urllib.request.urlopen(URL, timeout=30) as response:
                    fresh.write_bytes(response.read(MAX_BYTES))
            except OSError as error:
                raise SwarmsweepError(
                    f"Cannot download the ozone data set from {URL} ({error}). "
                    "Put that file in a folder, and name the folder in SWARMSWEEP_DATA."
                ) from None
            _read(fresh)
            fresh.replace(cached)
    return _read(cached)
