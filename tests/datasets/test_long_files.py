"""Long text files are split many lines at once. That must change nothing that is read, noted or refused."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables import formats, text
from swarmsweep.datasets.tables.rows import SAMPLE_ROWS, RowBlock

ODD_CELLS = [
    *("", " ", "NA", "#7", "# note", "Total", "sub-total", "average", "\ufeff1", " 2.5 ", "\t3", "1,5", "grün", "a"),
    *('"4"', '""', '"a,b"', ' "a,b"', '"a""b"', '"a"b', 'a"b', '"open', '"two\nlines"', '"x\r"', "\0"),
]


def untidy_file(source):
    width, separator = source.choice([1, 2, 5]), source.choice(",;\t| ")
    header = source.choice([list("abcde"), ["", "0", "1", "2", "3"]])[:width]
    words, quote = source.choice([(), (0,), (width - 1,)]), source.choice(["", '"'])
    rows = [
        [
            quote + source.choice(["cat", "dog"]) + quote if i in words else f"{source.random():.3f}"
            for i in range(width)
        ]
        for _ in range(SAMPLE_ROWS + 60)
    ]
    for _ in range(source.randrange(4)):
        at = source.choice([3, -1, *source.sample(range(SAMPLE_ROWS - 3, len(rows)), 4)])
        spoilt = list(rows[at] or [""])
        spoilt[source.choice([0, source.randrange(len(spoilt))])] = source.choice(ODD_CELLS)
        sparse = ["Source", *[""] * (width - 1)]
        rows[at] = source.choice([*[spoilt] * 6, [], header, sparse, [""] * width, rows[0][1:], [*rows[0], ""]])
    ending = source.choice(["\n", "\r\n", "\r"])
    return ending.join(map(separator.join, [header, *rows])) + source.choice(["", ending])


def as_read(path):
    try:
        sheet = formats.read_file(path)
    except SwarmsweepError as error:
        return str(error)
    return sheet.names, [column.to_pylist() for column in sheet.columns], list(sheet.lines), sheet.notes


@settings(max_examples=150)
@given(st.integers(0, 10**9), st.sampled_from([1, 40, 333, text.BLOCK_CHARACTERS]))
def test_many_lines_at_once_read_as_they_do_one_by_one(tmp_path_factory, seed, characters):
    path = tmp_path_factory.getbasetemp() / "long.csv"
    path.write_bytes(untidy_file(random.Random(seed)).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_CHARACTERS", characters)
        at_once = as_read(path)
        patch.setattr(text, "_row_block", lambda *_: None)
        assert at_once == as_read(path)


@pytest.mark.parametrize("line", ["1.5,2,cat", '"1.5","","a, b"', "1,5;2;dog", "1.5 2 3"])
def test_a_regular_file_is_split_at_once(tmp_path, line):
    (tmp_path / "long.csv").write_text(f"{line}\n" * 1000)
    *_, last = text.read(tmp_path / "long.csv")
    assert isinstance(last, RowBlock)
    assert last.lines == range(SAMPLE_ROWS + 1, 1001)
