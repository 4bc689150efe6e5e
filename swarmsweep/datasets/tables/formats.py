"""Each file format into a sheet: by its ending or, for text, by how it starts."""

import gzip
import io
import math
import re
import zipfile
import zlib
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.core.validation import known_name
from swarmsweep.datasets.tables import arff, benchmarks, text
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.layout import read_grid
from swarmsweep.datasets.tables.sheet import Sheet, check_size, unnamed

MAX_BYTES = 500_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits: a few signs among numbers are too little to guess from
_NO_TABLE = re.compile(r"(?i)(^|/)(\.|__MACOSX/|readme|licen[cs]e|index$)|/$|\.(names|md|pdf|html?)$")


def read(entry: Entry, folder: Path) -> Sheet:
    if (path := entry.file(folder)) is None:
        return _dataframe(entry.data)
    if not path.is_file():
        near = [each.name for each in path.parent.glob("*") if each.is_file()]
        raise SwarmsweepError(f"there is no such file. {suggest(path.name, near) if near else ''}".strip())
    _check_bytes(path.stat().st_size)
    try:
        suffix, content = _unpacked(path, entry.member)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise SwarmsweepError(f"it is not an archive that can be read: {error}.") from None
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return read_grid(_spreadsheet(content, entry.sheet), entry, "row")
    if suffix in (".parquet", ".pq"):
        return _parquet(content)
    if suffix == ".tar":
        raise SwarmsweepError("a tar archive cannot be read. Unpack it.")
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    if (match := min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)) is None:
        raise SwarmsweepError("it is not UTF-8, UTF-16 or Windows-1252 text. Give xlsx and Parquet files that ending.")
    decoded = str(match).rstrip("\x1a")
    del content, match, matches
    if not (
        sample := [
            line[0].strip(" ")
            for line in islice(re.finditer(r"[^\r\n]*\S[^\r\n]*", decoded[:4_000_000]), text.SAMPLE_ROWS)
        ]
    ):
        raise SwarmsweepError("it is empty.")
    rows = [line for line in sample if line[0] not in "%#"] or sample
    if suffix == ".arff" or re.match(r"(?i)@(relation|attribute)\s", rows[0]):
        return arff.read(decoded)
    if re.match(r"(bool|real)_in *=", rows[0]):
        return benchmarks.read_proben(decoded)
    if suffix in (".libsvm", ".svm", ".svmlight") or (
        benchmarks.LIBSVM_ROW.fullmatch(rows[0]) and any(re.search(r"\s[01]:|:\S+\s+\d+:", row) for row in rows)
    ):
        return benchmarks.read_libsvm(
            decoded, max([0, *(int(n) for name in entry.target for n in re.findall(r"^feature (\d+)$", str(name)))])
        )
    return read_grid(text.split(decoded, sample), entry)


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise SwarmsweepError(f"unpacked, it holds {size:,} bytes or more; the limit is {MAX_BYTES:,}.")


def _unpacked(path: Path, member: str | None) -> tuple[str, bytes]:
    """The table's own ending, and its content."""
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            _check_bytes(
                file.seek(MAX_BYTES + 1)
            )  # it holds nothing in memory, and the size that a file states may lie
        return PurePath(path.stem).suffix.lower(), gzip.decompress(path.read_bytes())
    if path.suffix.lower() != ".zip":
        return path.suffix.lower(), path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        names = (
            [known_name(member, archive.namelist(), "file", "member")]
            if member
            else [n for n in archive.namelist() if not _NO_TABLE.search(n)]
        )
        if len(names) != 1:
            raise SwarmsweepError(
                f"name the file in it that holds the table, with member: {', '.join(names or archive.namelist())}."
            )
        _check_bytes(size := archive.getinfo(names[0]).file_size)
        return PurePath(names[0]).suffix.lower(), archive.open(names[0]).read(size)


def _spreadsheet(content: bytes, sheet: str | None) -> text.Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(file := io.BytesIO(content)):
            _check_bytes(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [known_name(sheet, book.sheet_names, "sheet", "sheet")] if sheet else book.sheet_names
        pages = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SwarmsweepError(f"it is not a spreadsheet that can be read: {error}.") from None
    tables = [page for page in pages if page.height > 2 and page.width > 1] or [page for page in pages if page.height]
    if len(tables) != 1:
        several = f"it has several sheets of data. Name one with sheet: {', '.join(page.name for page in tables)}."
        raise SwarmsweepError(several if tables else "it is empty.")
    check_size(tables[0].height, tables[0].width)
    cells = (
        [str(int(v) if type(v) is float and v.is_integer() and abs(v) < 1e15 else v) for v in column]
        for column in zip(*tables[0].iter_rows(), strict=True)
    )
    columns = [text.trimmed(pa.array(column)) for column in cells]
    return text.Grid(columns, np.arange(1, len(columns[0]) + 1), {})


def _parquet(content: bytes) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise SwarmsweepError(f"it is not a Parquet file that can be read: {error}") from None
    return _typed(table.column_names, [column.combine_chunks() for column in table.columns])


def _dataframe(frame: Any) -> Sheet:
    """What is neither a number nor a category is read as the text of a file would be."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise SwarmsweepError(f"data must be a pandas DataFrame, not {type(frame).__name__}.")
    columns = []
    for _, column in frame.items():
        column = column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column
        column = column.dt.total_seconds() if column.dtype.kind == "m" else column
        if column.dtype == "category" and column.cat.categories.dtype.kind not in "iufb":
            column = column.astype("string").astype("category")
        column = column.astype("string") if column.dtype != "category" and column.dtype.kind not in "iufb" else column
        columns.append(
            pa.chunked_array(
                [array] if isinstance(array := pa.array(column), pa.Array) else array.chunks, array.type
            ).combine_chunks()
        )
    return _typed(list(map(str, frame.columns)), columns)


def _typed(names: list[str], columns: list[pa.Array]) -> Sheet:
    if not columns or not len(columns[0]):
        raise SwarmsweepError("it has no rows of data.")
    check_size(len(columns[0]), len(columns))
    sheet = Sheet(
        [name.strip() or unnamed(i) for i, name in enumerate(names)],
        [],
        np.arange(1, len(columns[0]) + 1),
        line_word="row",
    )
    for index, column in enumerate(columns):
        sheet.categories |= {index} if pa.types.is_dictionary(column.type) else set()
        try:
            is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
            sheet.columns.append(column if is_number else text.trimmed(column.cast(pa.string())))
        except pa.ArrowException:
            raise SwarmsweepError(f"{sheet.title(index)} holds {column.type}, not single numbers or labels.") from None
    return sheet
