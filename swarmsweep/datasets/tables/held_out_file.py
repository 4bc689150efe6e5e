"""A test file's rows, set below the training file's, so that both are read by the same rules."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from swarmsweep.core.errors import SwarmsweepError, errors_prefixed_with
from swarmsweep.datasets.tables import formats
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.sheet import Sheet, check_size, unnamed


def read_with_test_rows(entry: Entry, folder: Path) -> Sheet:
    sheet = formats.read(entry, folder)
    if not (test_entry := entry.test_entry):
        return sheet
    if test_entry.path and test_entry.file(folder) == entry.file(folder):
        raise SwarmsweepError("it is its own test file.")
    with errors_prefixed_with(f"the test file {test_entry.path or ''}".strip()):
        names = [*entry.target, *sheet.names] if sheet.has_header else entry.target
        test = formats.read(replace(test_entry, target=names), folder)
        if doubts := [doubt.text for doubt in test.doubts if doubt.column is None]:
            raise SwarmsweepError(f"{doubts[0]}.")
        check_size(len(sheet.lines) + len(test.lines), len(sheet.columns))
        matches = _matches(sheet, test, {sheet.find(each, "ignore") for each in entry.ignore})
    for index, cells in enumerate(sheet.columns):
        more = test.columns[matches[index]] if index in matches else pa.nulls(len(test.lines), cells.type)
        kind = cells.type if cells.type == more.type else pa.string()
        sheet.columns[index] = pa.concat_arrays([cells.cast(kind), more.cast(kind)])
    sheet.notes += [f"In the test file: {note}" for note in test.notes]
    return replace(sheet, lines=np.concatenate([sheet.lines, -test.lines]), defaults={})


def _matches(sheet: Sheet, test: Sheet, ignored: set[int]) -> dict[int, int]:
    """The test file's column for each of the training file's."""
    if sheet.has_header and test.has_header:
        wanted = [index for index in sheet.filled() if index not in ignored]
        return {
            i: i if sheet.names[i] == unnamed(i) else test.find(sheet.names[i], "a column is missing") for i in wanted
        }
    if len(sheet.filled()) != len(test.filled()):
        raise SwarmsweepError(f"it has {len(test.filled())} columns, and the training file has {len(sheet.filled())}.")
    return dict(zip(sheet.filled(), test.filled(), strict=True))
