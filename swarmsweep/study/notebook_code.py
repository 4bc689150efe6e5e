"""A class or function from Python, as FILE.py:NAME. One from a notebook or a script gets a file of its own."""

import ast
import atexit
import dataclasses
import inspect
import linecache
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.study import plugin_source
from swarmsweep.study.own_code import NOTEBOOK_FOLDER

MOVE_IT = 'Put it in a file, and name it as "FILE.py:NAME".'


def is_code(value: Any) -> bool:
    return callable(value) or (dataclasses.is_dataclass(value) and type(value).__module__.startswith("swarmsweep"))


def _home(value: Any) -> ModuleType | None:
    """The module that it can be imported from."""
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    importable = module and module.__name__ != "__main__" and (module.__spec__ or hasattr(module, "__file__"))
    return module if importable and getattr(module, getattr(value, "__name__", ""), None) is value else None


def _functions(value: Any) -> list[FunctionType]:
    members = vars(value).values() if isinstance(value, type) else [value]
    inner = (inspect.unwrap(getattr(each, "__func__", None) or getattr(each, "fget", each)) for each in members)
    return [each for each in inner if isinstance(each, FunctionType) and each.__module__ == value.__module__]


def _nodes(file: str) -> Iterator[Any]:
    try:
        return ast.walk(ast.parse("".join(linecache.getlines(file))))
    except SyntaxError:
        return iter(())


def _spans(node: Any, code: CodeType) -> bool:
    """Whether all of the code's instructions come from within the node."""
    first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
    starts = [(line, column) for line, _, column, end in code.co_positions() if line and end]
    inside = all((node.lineno, node.col_offset) <= at <= (node.end_lineno, node.end_col_offset) for at in starts)
    return first <= code.co_firstlineno <= node.end_lineno and (inside or not isinstance(node, ast.Lambda))


def _definition(value: Any) -> Any:
    """Its syntax. A notebook's cells are found only through the code of functions."""
    codes = [function.__code__ for function in _functions(value)]
    main = getattr(sys.modules.get(value.__module__), "__file__", "")
    for file in [code.co_filename for code in codes] or [main, *reversed(linecache.cache)]:
        named = [node for node in _nodes(file) if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.Lambda)]
        named = [node for node in named if getattr(node, "name", "<lambda>") == value.__name__]
        if found := [node for node in named if not codes or any(_spans(node, code) for code in codes)]:
            return found[-1]
    raise SwarmsweepError(f"Python has kept no source of {value.__name__}. {MOVE_IT}")


class _Module:
    """Source that makes some values again, with all that they name."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        self.values: dict[str, Any] = {}
        self.imported: list[ModuleType] = []

    def define(self, name: str, value: Any) -> str:
        if name in self.values:
            if self.values[name] is not value:
                raise SwarmsweepError(f"This code uses two different things called {name}. {MOVE_IT}")
            return name
        self.values[name] = value
        if isinstance(value, ModuleType):
            self.imported.append(value)
            self.statements.append(f"import {value.__name__} as {name}")
        elif home := _home(value):
            self.imported.append(home)
            self.statements.append(f"from {home.__name__} import {value.__name__} as {name}")
        elif isinstance(value, type | FunctionType) and value.__name__ == name:
            self.statements.append(self._source(value))
        else:
            self.statements.append(f"{name} = {self._expression(value, name)}")
        return name

    def _source(self, value: Any) -> str:
        node, scope = _definition(value), dict(vars(sys.modules.get(value.__module__, sys)))
        scope |= {base.__name__: base for base in getattr(value, "__bases__", ())}
        for function in _functions(value):
            cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
            scope |= function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        source = ast.unparse(node)
        for name in sorted(_outer_names(compile(source, "", "exec")) & scope.keys() - {"__name__", "__class__"}):
            self.define(name, scope[name])
        return source

    def _expression(self, value: Any, name: str) -> str:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            return (
                f"{self.define('numpy', np)}.array({self._expression(value.tolist(), name)}, {str(value.dtype)!r})[()]"
            )
        if isinstance(value, float):
            return repr(value) if np.isfinite(value) else f"float('{value}')"
        if value is None or type(value) in (bool, int, str, bytes, range):
            return repr(value)
        if type(value) in (list, tuple):
            return ("[{}]" if isinstance(value, list) else "({})").format(
                "".join(f"{self._expression(v, name)}, " for v in value)
            )
        if type(value) is dict:
            return f"dict({self._expression(list(value.items()), name)})"
        if isinstance(value, FunctionType) and value.__name__ == "<lambda>":
            return self._source(value)
        if isinstance(value, type | FunctionType) or _home(value):
            return self.define(value.__name__, value)
        if dataclasses.is_dataclass(value):
            given = (f.name for f in dataclasses.fields(value) if f.init and getattr(value, f.name) is not f.default)
            arguments = ", ".join(f"{key}={self._expression(getattr(value, key), name)}" for key in given)
            return f"{self._expression(type(value), name)}({arguments})"
        raise SwarmsweepError(
            f"This code uses {name}, a {type(value).__name__}, which cannot be written as source. {MOVE_IT}"
        )


def _outer_names(code: CodeType) -> set[str]:
    """The global names that it reads, at any depth."""
    import dis

    reads = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")  # the last is in a class's annotations
    names = {each.argval for each in dis.get_instructions(code) if each.opname in reads}
    if not code.co_flags & inspect.CO_OPTIMIZED and code.co_name != "<module>":  # a class's body has its own
        stored = {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_NAME"}
        names -= {name for name in stored if name.startswith("__")}
    return names.union(*(_outer_names(each) for each in code.co_consts if isinstance(each, CodeType)))


def reference(value: Any) -> str:
    if (home := _home(value)) and (file := plugin_source.local_file(home)) and "." not in home.__name__:
        return f"{file}:{value.__name__}"
    inner = getattr(value, "core", None) or getattr(value, "value", None) or value
    name = getattr(value, "name", None) or getattr(inner, "__name__", "")
    name = name if name.isidentifier() else "unnamed"
    module = _Module()
    exported = module.define(name if inner is value else f"{name}_{type(value).__name__.lower()}", value)
    atexit.register(shutil.rmtree, folder := Path(tempfile.mkdtemp(prefix=NOTEBOOK_FOLDER)), ignore_errors=True)
    for imported in module.imported:
        if file := plugin_source.local_file(imported):
            root = file.parents[imported.__name__.count(".") + (file.name == "__init__.py")]
            for path, text in plugin_source.local_sources(file, root).items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text, "utf-8")
    (file := folder / f"my_{exported.lower()}.py").write_text("\n\n".join(module.statements) + "\n", "utf-8")
    return f"{file}:{exported}"
