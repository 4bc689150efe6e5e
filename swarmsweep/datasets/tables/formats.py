"""Each file format, by its ending, into a sheet."""

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.datasets.tables import text
from swarmsweep.datasets.tables.layout import read_rows
from swarmsweep.datasets.tables.rows import Row
from swarmsweep.datasets.tables.sheet import MAX_BYTES, Sheet, check_size, unnamed

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_file(path: Path, wanted: Collection[str] = (), header: bool | None = None, sheet: str | None = None) -> Sheet:
    if not path.is_file():
        near = [each.name for each in path.parent.glob("*") if each.is_file()]
        raise SwarmsweepError(f"there is no such file. {suggest(path.name, near) if near else ''}".strip())
    _check_bytes(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in SPREADSHEETS:
        return _spreadsheet(path, wanted, header, sheet)
    if suffix == ".arff":
        return _arff(path)
    if suffix in (".parquet", ".pq"):
        return _parquet(path)
    return read_rows(text.read(path), wanted, header)


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise SwarmsweepError(f"it holds {size:,} bytes; the limit is {MAX_BYTES:,}.")


def _cell_text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else str(value)


def _spreadsheet(path: Path, wanted: Collection[str], header: bool | None, sheet: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_bytes(sum(member.file_size for member in archive.infolist()))
        book = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise SwarmsweepError(f"it has no sheet {sheet!r}. {suggest(str(sheet), book.sheet_names)}")
        pages = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in ([sheet] if sheet else book.sheet_names)
        ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SwarmsweepError(f"it is not a spreadsheet that can be read: {error}.") from None
    tables = [page for page in pages if page.height > 2 and page.width > 1] or [page for page in pages if page.height]
    if len(tables) > 1:
        raise SwarmsweepError(
            f"it has several sheets of data. Name one with sheet: {', '.join(p.name for p in tables)}."
        )
    if not tables:
        raise SwarmsweepError("it is empty.")
    check_size(tables[0].height, tables[0].width)
    rows = (Row(line, list(map(_cell_text, cells))) for line, cells in enumerate(tables[0].iter_rows(), start=1))
    return read_rows(rows, wanted, header, "row")


def _arff(path: Path) -> Sheet:
    import arff

    content = text.decoded(path)
    try:
        document = arff.loads("\n".join(content.splitlines()))
    except (arff.ArffException, ValueError, IndexError) as error:
        raise SwarmsweepError(f"it is not valid ARFF: {error}") from None
    if not document["data"]:
        raise SwarmsweepError("it has no rows of data.")
    names, kinds = zip(*document["attributes"], strict=True)
    found = from_arrow(pa.table([pa.array(column) for column in zip(*document["data"], strict=True)], names=names))
    found.declared_categories = {index for index, kind in enumerate(kinds) if isinstance(kind, list)}
    return found


def _parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        return from_arrow(file.read())
    except pa.ArrowException as error:
        raise SwarmsweepError(f"it is not a Parquet file that can be read: {error}") from None


def sheet_from_dataframe(frame: Any) -> Sheet:
    """Columns of mixed objects are read as the text of a file would be."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise SwarmsweepError(f"data must be a pandas DataFrame, not {type(frame).__name__}.")
    columns = [pa.array(c.astype("string") if c.dtype == object else c) for _, c in frame.items()]
    return from_arrow(pa.table(columns, names=[str(name) for name in frame.columns]))


def from_arrow(table: pa.Table) -> Sheet:
    check_size(*table.shape)
    if not table.num_rows:
        raise SwarmsweepError("it has no rows of data.")
    names = [name.strip() or unnamed(index) for index, name in enumerate(table.column_names)]
    sheet = Sheet(names, [], range(1, table.num_rows + 1), line_word="row")
    for index, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type):
            sheet.declared_categories.add(index)
        if pa.types.is_nested(column.type):
            raise SwarmsweepError(f"column {names[index]!r} holds lists or records, not single values.")
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        sheet.columns.append(column if is_number else pc.utf8_trim_whitespace(column.cast(pa.string())))
    return sheet
