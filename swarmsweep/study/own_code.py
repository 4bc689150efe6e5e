"""Plug-ins in plain files, named as FILE.py:NAME. What is executed is exactly what was hashed."""

import importlib.abc
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.core.registry import Plugin, registry
from swarmsweep.core.settings import Settings
from swarmsweep.study import plugin_source, plugins

REFERENCE = re.compile(r"(.*?([\w-]+\.py)):(\w+)")
_LOOKS_LIKE_CODE = re.compile(r"\.py|:[A-Za-z_]")
SOME_CODE = "name its folder with --code. `swarmsweep code STUDY --out DIR` writes out the stored source"
NOTEBOOK_FOLDER = "swarmsweep-notebook-"

places: list[Path] = []  # the files and folders that this process was given, and may load code from


def look_in(given: Iterable[Path] | None = None) -> None:
    """Add to `places`. Default: those in SWARMSWEEP_CODE, or else the current folder."""
    for place in given or map(Path, os.environ.get("SWARMSWEEP_CODE", "").split(os.pathsep)):
        if not place.exists():
            raise SwarmsweepError(f"There is no code at {place}.")
        places[:] = dict.fromkeys([*places, place.absolute()])


@dataclass(frozen=True)
class Code:
    kind: str
    name: str  # FILE.py:NAME, without a folder, so that the code can move
    version: str
    folder: Path = field(compare=False)
    sources: Mapping[str, str] = field(compare=False)  # by path within the folder

    @classmethod
    def read(cls, kind: str, file: Path, attribute: str) -> Code:
        sources = plugin_source.local_sources(file)
        return cls(kind, f"{file.name}:{attribute}", plugin_source.hash_of(sources), file.parent.absolute(), sources)

    @property
    def file(self) -> Path:
        return self.folder / self.name.partition(":")[0]


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """Serves the active code's modules from memory."""

    def __init__(self) -> None:
        self.active: Sequence[Code] = ()
        self.modules: dict[str, tuple[Path, str]] = {}
        self.hidden: dict[str, Any] = {}  # modules of the same names that were imported before

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in self.modules else None

    def get_filename(self, name: str) -> str:
        return str(self.modules[name][0])

    def get_data(self, path: str) -> bytes:
        return next(text for file, text in self.modules.values() if str(file) == path).encode()

    def serve(self, codes: Sequence[Code]) -> None:
        for name in self.modules:
            sys.modules.pop(name, None)
        sys.modules |= self.hidden
        self.modules = {}
        for code in codes:
            for path, text in code.sources.items():
                name = _module_name(path)
                if self.modules.setdefault(name, (code.folder / path, text))[1] != text:
                    raise SwarmsweepError(f"Two different files of this study's code are called {path}. Rename one.")
                for parent in Path(path).parents[:-1]:  # a package needs no __init__.py
                    if (init := f"{parent}/__init__.py") not in code.sources:
                        self.modules.setdefault(_module_name(init), (code.folder / init, ""))
        self.hidden = {name: sys.modules.pop(name) for name in self.modules if name in sys.modules}
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)


def _module_name(path: str) -> str:
    name = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return name if plugin_source.may_be_local(name) else f"own_{name}"


_importer = _Importer()


@contextmanager
def pointing_into_it() -> Iterator[None]:
    """Turn a failure of the user's code into a message that names its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if not (place := last_own_line(error)) and (isinstance(error, SwarmsweepError) or not _importer.modules):
            raise
        raise SwarmsweepError(f"{place}{type(error).__name__}: {error}") from None


def last_own_line(error: BaseException) -> str:
    """Where the error last passed through the user's code, as the start of a message."""
    files = {str(file): text.splitlines() for file, text in _importer.modules.values()}
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    lines += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
    for file, line in [(file, line or 1) for file, line in lines if file in files][-1:]:
        written_by_us = Path(file).parent.name.startswith(NOTEBOOK_FOLDER)  # its line numbers would mean nothing
        return f"In `{files[file][line - 1].strip()}`: " if written_by_us else f"{Path(file).name}, line {line}: "
    return ""


def activate(codes: Sequence[Code]) -> None:
    """Register these in place of any earlier ones, since a file or a notebook's class may have changed."""
    if set(codes) == set(_importer.active) and (codes or not _importer.modules):
        return
    registry.remove(name for _, name in registry.plugins if REFERENCE.fullmatch(name))
    _importer.active = ()
    _importer.serve(codes)
    for code in codes:
        file, _, attribute = code.name.partition(":")
        with pointing_into_it():
            module = importlib.import_module(_module_name(file))
        if not hasattr(module, attribute):
            own = [
                name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__
            ]
            raise SwarmsweepError(f"{file} has no {attribute}. {suggest(attribute, own or vars(module))}")
        try:
            component = plugins.validated(code.kind, code.name, getattr(module, attribute))
        except ValueError as error:
            raise SwarmsweepError(f"{code.name} cannot be used as the {code.kind}: {error}.") from None
        registry.add(code.kind, {code.name: component}, Plugin(code.version, lambda code=code: code.version))  # type: ignore[misc]
    _importer.active = codes


def named_in(document: Any, folder: Path, found: dict[str, Code], key: str = "") -> Any:
    """A study file's contents with the folders taken off each FILE.py:NAME. Their code is added to `found`."""
    if isinstance(document, dict):
        return {name: named_in(value, folder, found, name) for name, value in document.items()}
    if isinstance(document, list):
        return [named_in(value, folder, found, key) for value in document]
    parameter = registry.parameters.get("objective" if key.lower() == "code" else key.lower())
    if not (isinstance(document, str) and parameter and parameter.component and _LOOKS_LIKE_CODE.search(document)):
        return document
    if not (match := REFERENCE.fullmatch(document.strip())):
        raise SwarmsweepError(f'{key}: name your code as "FILE.py:NAME", not as {document!r}.')
    if not (file := folder / Path(match[1]).expanduser()).is_file():
        raise SwarmsweepError(f"{key}: there is no file {file}.")
    code = Code.read(parameter.component, file, match[3])
    if found.setdefault(code.name, code) != code:
        raise SwarmsweepError(f"Two different pieces of code are called {code.name}. Rename one.")
    return code.name


def provide(settings: Settings, only: Collection[str] | None = None) -> str | None:
    """Activate the code that a stored run needs, from `places`. Return what is lacking, if anything is."""

    def kind_of(name: str) -> str:
        kinds = (p.component for key, p in registry.parameters.items() if name in str(settings.get(key)).split(","))
        return str(next(filter(None, kinds), ""))

    return provide_versions({n: v for n, v in settings.plugin_versions.items() if n in (only or [n])}, kind_of)


def provide_versions(versions: Mapping[str, str], kind_of: Callable[[str], str]) -> str | None:
    wanted = {name: version for name, version in versions.items() if REFERENCE.fullmatch(name)}
    if wanted.items() <= {(code.name, code.version) for code in _importer.active}:
        return None
    codes = []
    for name, version in wanted.items():
        file, _, attribute = name.partition(":")
        files = [each for place in places for each in (place, place / file) if each.name == file and each.is_file()]
        found = [Code.read(kind_of(name), each, attribute) for each in files]
        if not (same := [code for code in found if code.version == version]):
            has = (
                f"and {found[0].file} differs from it, or imports a module that does"
                if found
                else "which this process was not given"
            )
            return f"they need the code {name}={version}, {has}: {SOME_CODE}"
        codes.append(same[0])
    activate(codes)
    return None
