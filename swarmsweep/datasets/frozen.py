"""A data set as it was read, in a file that gives the very same runs. `init --from` writes these."""

import dataclasses
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.trainer.problems.network.dataset import Dataset

SUFFIX = ".npz"
MAX_BYTES = 1_000_000_000


def content(data: Dataset, defaults: Mapping[str, Any]) -> bytes:
    values = {each.name: getattr(data, each.name) for each in dataclasses.fields(data)}
    arrays = {name: values.pop(name) for name in list(values) if isinstance(values[name], np.ndarray)}
    np.savez(stream := io.BytesIO(), allow_pickle=False, about=json.dumps([values, defaults]), **arrays)
    return stream.getvalue()


def read(path: Path) -> tuple[Dataset, dict[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise SwarmsweepError(f"{path.name} holds over {MAX_BYTES:,} bytes.")
        arrays = dict(np.load(path, allow_pickle=False))
        values, defaults = json.loads(arrays.pop("about").item())
        return Dataset(**values, **arrays), defaults
    except zipfile.BadZipFile, KeyError, TypeError, ValueError:
        raise SwarmsweepError(
            f"{path.name} is not a data set that `init --from` wrote. Give yours as a table."
        ) from None
