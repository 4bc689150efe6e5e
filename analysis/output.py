"""The one way in which results become files: whole or not at all, and never over a file that is not ours.

A hidden record in each folder lists what we wrote there, with a digest, so that an edited file counts as the user's.
"""

import hashlib
import json
import logging
import os
import shutil
import tempfile
import tomllib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names, pluralise
from swarmsweep.db import studies
from swarmsweep.db.connection import Database
from swarmsweep.db.sqlite_file import SIDE_FILES, locked_folder

RECORD = f".swarmsweep-output-{os.getuid()}.json"  # each user's own, since folders are shared
STAGING = ".swarmsweep-writing-"
SQLITE_HEADER = b"SQLite format 3\0"

Record = dict[str, dict[str, Any]]  # by file name: `digests`, and the `kind` and `state` of its set

log = logging.getLogger(__name__)


class FileSet(NamedTuple):
    """Files that belong together. A folder holds one set of each kind, all from one state of one study."""

    kind: str  # such as "report"
    state: str

    @classmethod
    def of(cls, kind: str, study: studies.StoredStudy, run_ids: Iterable[str]) -> FileSet:
        return cls(kind, hashlib.sha256(json.dumps([study.name, study.source, sorted(run_ids)]).encode()).hexdigest())


@dataclass(frozen=True)
class Writer:
    inputs: frozenset[Path]  # never replaced or removed, not even by `force`
    force: bool
    database: Path | None = None
    study_files: frozenset[bytes] = frozenset()  # by their content, wherever they lie

    @classmethod
    def beside(cls, database: Database, force: bool, *inputs: Path) -> Writer:
        with database.snapshot() as session:
            stored = studies.every(session)
        home = database.address.file.parent if database.address.file else Path()
        paths = [*inputs, *(path for study in stored for path in _input_files(study, home))]
        sources = frozenset(study.source.encode() for study in stored)
        return cls(frozenset(path.resolve() for path in paths), force, database.address.file, sources)

    def save(self, contents: Mapping[Path, bytes]) -> None:
        """Files on their own, which later sets leave alone. They may be links, or devices such as /dev/stdout."""
        files = {path.resolve(): content for path, content in contents.items() if path.is_file() or not path.exists()}
        for folder in {path.parent for path in files}:
            with self.folder(folder) as staging:
                for path in (path for path in files if path.parent == folder):
                    (staging / path.name).write_bytes(files[path])
        for path in (path for path in contents if path.resolve() not in files):
            path.write_bytes(contents[path])

    @contextmanager
    def folder(self, folder: Path, file_set: FileSet | None = None) -> Iterator[Path]:
        """Give a place to write files in. They move into `folder` at the end, if every one of them may."""
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            with locked_folder(folder):
                for other in folder.glob(f"{STAGING}*"):
                    with locked_folder(other, wait=False) as left_by_a_kill:
                        if left_by_a_kill:
                            shutil.rmtree(other, ignore_errors=True)
                staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=STAGING, dir=folder)))
                stack.enter_context(locked_folder(staging))
            yield staging
            with locked_folder(folder):
                self._move_in(staging, folder, file_set)

    def _move_in(self, staging: Path, folder: Path, file_set: FileSet | None) -> None:
        record, marks = _read_record(folder), file_set._asdict() if file_set else {}
        new: Record = {file.name: {"digests": [_digest(file)], **marks} for file in sorted(staging.iterdir())}
        known = {name: [*record.get(name, {}).get("digests", ()), *entry["digests"]] for name, entry in new.items()}
        self._check(folder, known)
        outdated = [name for name, entry in record.items() if name not in new and _is_outdated(entry, file_set)]

        # While the files move, the record knows both the old and the new ones, in case this process is killed.
        _write_record(staging, folder, record | {name: new[name] | {"digests": known[name]} for name in new})
        for name in new:
            with suppress(FileNotFoundError):
                shutil.copymode(folder / name, staging / name)
            (staging / name).replace(folder / name)
        removed = [name for name in outdated if self._may_remove(folder / name, record[name]["digests"])]
        for name in removed:
            (folder / name).unlink()
        _write_record(staging, folder, {name: record[name] for name in record if name not in outdated} | new)
        if removed:
            log.info(
                "Removed %s of earlier output from %s: %s", pluralise(len(removed), "file"), folder, join_names(removed)
            )

    def _check(self, folder: Path, digests: Mapping[str, list[str]]) -> None:
        for path in (folder / name for name in digests):
            if what := self._protected_as(path):
                raise SwarmsweepError(f"{path} is {what}, and is never replaced. Nothing was written.")
        if not self.force and (theirs := [n for n in digests if not _is_ours_or_free(folder / n, digests[n])]):
            raise SwarmsweepError(
                f"In {folder}, this would replace what swarmsweep did not write, or you have changed since: "
                f"{join_names(theirs)}. Nothing was written. Choose another place, or use --force "
                "(in Python, force=True)."
            )

    def _protected_as(self, path: Path) -> str | None:
        main_files = {path.with_name(path.name.removesuffix(suffix) or path.name) for suffix in SIDE_FILES}
        if any(map(self._is_database, {path, *main_files})):
            return "a database, or part of one"
        if path.resolve() in self.inputs or self._is_study_file(path):
            return "an input"
        return "a folder" if path.is_dir() else "the record of this folder" if path.name == RECORD else None

    def _is_database(self, path: Path) -> bool:
        if not path.is_file():
            return False
        if self.database and path.samefile(self.database):  # closing it once more would drop SQLite's locks on it
            return True
        with path.open("rb") as file:
            return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER

    def _is_study_file(self, path: Path) -> bool:
        fits = path.is_file() and 0 < path.stat().st_size <= max(map(len, self.study_files), default=0) + len(BOM_UTF8)
        return fits and path.read_bytes().removeprefix(BOM_UTF8) in self.study_files

    def _may_remove(self, path: Path, digests: list[str]) -> bool:
        return path.is_file() and not self._protected_as(path) and _digest(path) in digests


def _input_files(study: studies.StoredStudy, home: Path) -> list[Path]:
    """Where they lay when it was submitted. If that is unknown or they have moved, its paths may start at `home`."""
    recorded = list(map(Path, study.definition.get("inputs", ())))
    if recorded and all(map(os.path.exists, recorded)):
        return recorded
    entries = [
        each
        for key, value in tomllib.loads(study.source).items()
        if key.lower() == "datasets"
        for each in (value if isinstance(value, list) else [value])
    ]
    named = [
        value for each in entries if isinstance(each, dict) for key, value in each.items() if key.lower() == "path"
    ]
    return [*recorded, *(home / Path(str(path)).expanduser() for path in named)]


def _is_outdated(entry: Mapping[str, Any], by: FileSet | None) -> bool:
    return by is not None and "kind" in entry and (entry["kind"] == by.kind or entry["state"] != by.state)


def _is_ours_or_free(path: Path, digests: list[str]) -> bool:
    """An empty file, as from mktemp, holds nothing to lose."""
    return not path.exists() or (path.is_file() and (not path.stat().st_size or _digest(path) in digests))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_record(folder: Path) -> Record:
    """Of the files that are still there. Without a sound record, every file is the user's."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        names = {path.name for path in folder.iterdir()}
        return {name: entry for name, entry in record.items() if name in names and entry["digests"]}
    except OSError, ValueError, TypeError, KeyError, AttributeError:
        return {}


def _write_record(staging: Path, folder: Path, record: Record) -> None:
    (staging / RECORD).write_text(json.dumps(record, indent=1))
    (staging / RECORD).replace(folder / RECORD)
