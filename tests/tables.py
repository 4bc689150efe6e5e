"""Reading a table as a study would."""

import pytest

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.reader import read_entry


def read(folder, content, name="d.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_entry(Entry.read({"path": name, "target": "kind"} | options), folder)


def question(folder, content, name="d.csv", **options):
    with pytest.raises(SwarmsweepError, match="nothing is guessed") as raised:
        read(folder, content, name, **options)
    return str(raised.value)


def settled(folder, content, name="d.csv", **options):
    """After one round: with the entry that ends the message."""
    return read_entry(Entry.read(Entry.keys_in(question(folder, content, name, **options).splitlines()[-1])), folder)


def rows(header, count, row):
    return "\n".join([header, *(row(n) for n in range(count))]).lstrip("\n") + "\n"
