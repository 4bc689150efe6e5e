"""Two formats of benchmark collections, which hold only numbers and name their own targets."""

import re

import numpy as np
import pyarrow as pa

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables import text
from swarmsweep.datasets.tables.sheet import Sheet, check_size, unnamed

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
LIBSVM_ROW = re.compile(rf"({_NUMBER})(?:\s+qid:\d+)?((?:\s+\d{{1,9}}:{_NUMBER})*)\s*(?:#.*)?")


def read_libsvm(content: str, features: int = 0) -> Sheet:
    """A label, then INDEX:VALUE for each of the features that is not 0. There are at least `features`."""
    lines = {
        number: line for number, line in enumerate(map(str.strip, content.splitlines()), 1) if line and line[0] != "#"
    }
    labels, pairs = [], []
    for number, line in lines.items():
        if not (row := LIBSVM_ROW.fullmatch(line)):
            raise SwarmsweepError(f"line {number} is not one label followed by INDEX:VALUE pairs, as LIBSVM has them.")
        labels.append(float(row[1]))
        pairs.append(np.array(row[2].replace(":", " ").split(), float).reshape(-1, 2))
    indices, values = np.concatenate([np.zeros((0, 2)), *pairs]).T
    first, last = int(indices.min(initial=1)), int(indices.max(initial=features))
    check_size(len(lines), last + 1)
    table = np.zeros((last + 1 - first, len(lines)))
    table[indices.astype(int) - first, np.repeat(np.arange(len(lines)), list(map(len, pairs)))] = values
    names = ["label", *(f"feature {index}" for index in range(first, last + 1))]
    return Sheet(names, [pa.array(labels, pa.float64()), *map(pa.array, table)], np.array(list(lines)), outputs=[0])


def read_proben(content: str) -> Sheet:
    """PROBEN1 (Prechelt 1994): counts of inputs, outputs and examples, then the examples in the order of their use."""
    sizes = {name: int(count) for name, count in re.findall(r"(?m)^\s*(\w+) *= *(\d{1,9})\s*$", content[:1000])}
    inputs, outputs = (sizes.get(f"bool_{side}", 0) + sizes.get(f"real_{side}", 0) for side in ("in", "out"))
    train, validation, test = (sizes.get(f"{part}_examples", 0) for part in ("training", "validation", "test"))
    check_size(total := train + validation + test, inputs + outputs)
    grid = text.split_at(re.sub(r"(?m)^.*=.*$", "", content, count=len(sizes)), " ", max(1, inputs + outputs))
    rows = np.flatnonzero(grid.columns[0].is_valid())
    if grid.odd_rows or len(rows) != total or not (outputs and train):
        raise SwarmsweepError(
            f"it declares {total} examples of {inputs + outputs} values each, and holds something else."
        )
    sheet = Sheet([unnamed(index) for index in range(inputs + outputs)], grid.columns, grid.lines, False).with_rows(
        rows
    )
    sheet.inputs, sheet.outputs = set(range(inputs)), list(range(inputs, inputs + outputs))
    ones = sum(np.isin(sheet.columns[index].to_pylist(), ["1", "1.0"]) for index in sheet.outputs)
    sheet.task = "classification" if not sizes.get("real_out") and (outputs == 1 or np.all(ones == 1)) else "regression"
    sheet.defaults = {
        "split": "ordered",
        "train_fraction": 1 - test / total,
        "validation_fraction": validation / (total - test),
    }
    return sheet
