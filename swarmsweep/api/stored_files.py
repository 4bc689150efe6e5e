"""A stored study as files again: its study file, its code and its data."""

import os
import tomllib
from pathlib import Path, PurePosixPath
from typing import Any

import tomli_w

from swarmsweep.api.winners_file import HEADER, with_winners
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets import frozen
from swarmsweep.db import races, reading
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.connection import Session
from swarmsweep.db.studies import StoredStudy
from swarmsweep.study.own_code import REFERENCE


def code_files(study: StoredStudy, folder: Path) -> dict[Path, bytes]:
    sources = {
        path: text for code in study.definition.get("code", {}).values() for path, text in code["sources"].items()
    }
    for path in map(PurePosixPath, sources):  # the database may be a stranger's
        if path.is_absolute() or ".." in path.parts or path.suffix != ".py":
            raise SwarmsweepError(f"The stored code names the file {str(path)!r}, which is not Python in its folder.")
    return {folder / path: text.encode() for path, text in sources.items()}


def _without_folders(value: Any, code: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(each, code) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_folders(each, code) for each in value]
    match = REFERENCE.fullmatch(value.strip()) if isinstance(value, str) else None
    return name if match and (name := f"{match[2]}:{match[3]}") in code else value


def study_files(session: Session, study: StoredStudy, path: Path, original: bool = False) -> dict[Path, bytes]:
    """Running `path` then reuses every stored run. Own data come as they were read, not as the original tables."""
    written, files = tomllib.loads(study.source), code_files(study, path.parent)
    document = _without_folders(written, study.definition.get("code", {}))
    ids = {cell.dataset: cell.dataset_id for cell in reading.cells(session, study.id)}
    keys = {key.lower(): key for key in document}
    entries = document.get(keys.get("datasets"), [])
    entries = entries if isinstance(entries, list) else [entries]
    for place, name in enumerate(study.definition["datasets"][: len(entries)]):
        if isinstance(entries[place], dict):
            file = path.with_name(f"{path.stem}-data-{place + 1}{frozen.SUFFIX}")
            defaults = study.definition.get("defaults", {}).get(name, {})
            files[file] = frozen.content(load_dataset(session, ids[name]), defaults)
            entries[place] = {"name": name, "path": file.name}
            document[keys["datasets"]] = entries
    if not original and (tuned := races.of_study(session, study.id)):
        return files | {path: (HEADER + tomli_w.dumps(with_winners(document, study.name, tuned))).encode()}
    text = study.source if document == written else tomli_w.dumps(document)
    return files | {path: ((tomli_w.dumps({"name": study.name}) if "name" not in keys else "") + text).encode()}


def write_new(files: dict[Path, bytes]) -> None:
    """Nothing is written if any would replace a different file."""
    for path, content in files.items():
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
            raise SwarmsweepError(
                f"{path} exists already, with other contents. Nothing was written. Name another place."
            )
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
