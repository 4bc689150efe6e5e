"""The version of a plug-in: a hash of all its own code, which under development changes without a release."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import EntryPoint, packages_distributions
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from swarmsweep.core.errors import SwarmsweepError

MAX_SOURCE_BYTES = 5_000_000
REST = "/"  # in a version, it stands before the hash of the code outside the entry point's package


def version(entry: EntryPoint) -> str:
    home = entry.module.partition(".")[0]
    files = _own_files(home, entry.dist.name if entry.dist else "")
    sources = [file for file in files[home] if file.suffix == ".py"] or files[home]
    rest = [file for name in sorted(files) for file in files[name] if file not in sources]
    main = f"{entry.dist.version if entry.dist else 0}+{_digest(entry.value, sources)}"
    return f"{main}{REST}{_digest('', rest)}" if rest else main


def _digest(start: str, files: Iterable[Path]) -> str:
    digest = hashlib.sha256(start.encode())
    for file in files:
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def _own_files(home: str, distribution: str) -> dict[str, list[Path]]:
    """By top-level name: the home package, and all it imports at any depth that no other distribution provides."""
    found: dict[str, list[Path]] = {}
    waiting = {home}
    while waiting:
        name = waiting.pop()
        found[name] = _files_of(name)
        imported = {each for file in found[name] if file.suffix == ".py" for each in _imports(file)}
        waiting |= {each for each in imported - found.keys() if _is_own(each, distribution)}
    return found


def _files_of(name: str) -> list[Path]:
    if (spec := find_spec(name)) is None:
        return []
    if spec.submodule_search_locations is None:
        return [Path(spec.origin)] if spec.origin and spec.has_location else []
    inside = (file for folder in spec.submodule_search_locations for file in sorted(Path(folder).rglob("*")))
    return [file for file in inside if file.name.endswith((".py", *EXTENSION_SUFFIXES))]


def _imports(file: Path) -> Iterator[str]:
    """Top-level names, also of imports inside functions and of `import_module("name")`."""
    with suppress(SyntaxError, ValueError):  # such a file cannot be imported either
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Import(names=names):
                    yield from (alias.name.partition(".")[0] for alias in names)
                case ast.ImportFrom(module=str(module), level=0):
                    yield module.partition(".")[0]
                case ast.Call(func=called, args=[ast.Constant(value=str(module)), *_]) if _is_importer(called):
                    yield module.partition(".")[0]


def _is_importer(called: ast.expr) -> bool:
    return ast.unparse(called).endswith(("import_module", "__import__"))


def _is_own(name: str, distribution: str) -> bool:
    if not may_be_local(name):
        return False
    return distribution in _providers().get(name, [distribution])


def may_be_local(name: str) -> bool:
    return bool(name) and name not in (*sys.stdlib_module_names, "__main__", "swarmsweep", "numpy")


def local_file(module: ModuleType) -> Path | None:
    """Its file, unless Python or an installed distribution provides it."""
    top, file = module.__name__.partition(".")[0], getattr(module, "__file__", None) or ""
    return Path(file) if file.endswith(".py") and may_be_local(top) and top not in _providers() else None


def local_sources(file: Path, folder: Path | None = None) -> dict[str, str]:
    """A file, and the modules and packages in its folder that it imports at any depth, by their paths there."""
    folder, found, waiting = folder or file.parent, dict[str, str](), [file]
    while waiting:
        if (path := (file := waiting.pop()).relative_to(folder).as_posix()) in found:
            continue
        if file.stat().st_size + sum(map(len, found.values())) > MAX_SOURCE_BYTES:
            raise SwarmsweepError(
                f"With {file}, the code holds over {MAX_SOURCE_BYTES:,} bytes. Install it as a package."
            )
        try:
            found[path] = file.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise SwarmsweepError(f"{file} is not UTF-8 text.") from None
        for name in filter(may_be_local, _imports(file)):
            shadows = (folder / name / "__init__.py").exists() or name not in _providers()
            waiting += [*folder.glob(f"{name}.py"), *((folder / name).rglob("*.py") if shadows else ())]
    return dict(sorted(found.items()))


def hash_of(sources: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()[:12]


_providers = cache(packages_distributions)
