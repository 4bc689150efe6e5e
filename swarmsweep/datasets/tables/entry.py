"""A data set entry of a study file, and the one message on all that it leaves open."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.validation import checked, distinct, filled_list, known_name, label, table
from swarmsweep.datasets.tables.sheet import Doubt
from swarmsweep.trainer.problems.network.dataset import TASKS

_LAG, _LINE = Parameter("lags", int, None, least=1, most=10_000), Parameter("skip", int, None, least=1, most=1e9)


@dataclass(frozen=True)
class Entry:
    name: str = ""
    path: str | None = None
    data: Any = None  # a DataFrame, from Python
    test: Any = None  # a path, or a DataFrame
    member: str | None = None
    sheet: str | None = None
    target: Sequence[Any] = ()
    task: str | None = None
    lags: Sequence[int] = ()
    group: Any = None
    header: bool | None = None
    decimal: str | None = None
    missing: Sequence[Any] | None = None
    ignore: Sequence[Any] = ()
    keep: Sequence[Any] = ()
    categorical: Sequence[Any] = ()
    merge: Sequence[Any] = ()
    skip: Sequence[int] = ()
    drop_missing_targets: bool = False

    @classmethod
    def read(cls, value: Any) -> Entry:
        given: dict[str, Any] = table(value, "datasets", [each.name for each in fields(cls)])
        given = {
            key: str(each) if key in ("path", "member", "sheet") else each
            for key, each in given.items()
            if each is not None
        }
        if ("path" in given) == ("data" in given):
            raise SwarmsweepError('A data set of your own needs a path and a target: { path = "my.csv", target = "y" }')
        stem = Path(re.sub(r"(?i)\.(gz|zip)$", "", given.get("member") or given.get("path", "data"))).stem
        where = f"datasets.{(name := label(given.get('name', stem), 'the name of a data set'))}"
        for key in given.keys() & {"target", "missing", "ignore", "keep", "categorical", "merge", "skip"}:
            given[key] = given[key] if isinstance(given[key], list) else [given[key]]
        given["skip"] = [checked(_LINE, line, f"{where}.skip") for line in given.get("skip", ())]
        if (lags := given.get("lags")) is not None:
            steps = (
                filled_list(lags, where)
                if isinstance(lags, list)
                else range(checked(_LAG, lags, f"{where}.lags"), 0, -1)
            )
            given["lags"] = sorted(
                distinct([checked(_LAG, lag, f"{where}.lags") for lag in steps], where), reverse=True
            )
            given.setdefault("task", "series")
        for key, choices in (("task", TASKS), ("decimal", (".", ",")), ("header", ()), ("drop_missing_targets", ())):
            if key in given:
                given[key] = (
                    known_name(given[key], choices, key, where)
                    if choices
                    else checked(Parameter(key, bool, None), given[key], f"{where}.{key}")
                )
        if (given.get("task") == "series") != ("lags" in given):
            raise SwarmsweepError(f"{where}: a series, and only a series, needs lags, such as lags = 4.")
        if "lags" in given and "group" in given:
            raise SwarmsweepError(f"{where}: a series cannot have groups.")
        return replace(cls(**given), name=name)

    @staticmethod
    def keys_in(text: str) -> dict[str, Any]:
        try:
            return dict(tomllib.loads(f"entry = {text}")["entry"])
        except tomllib.TOMLDecodeError as error:
            raise SwarmsweepError(f"That entry is not valid TOML: {error}") from None

    def file(self, folder: Path) -> Path | None:
        return None if self.path is None else folder / Path(self.path).expanduser()

    @property
    def test_entry(self) -> Entry | None:
        if self.test is None:
            return None
        source = (
            {"path": str(self.test), "data": None}
            if isinstance(self.test, str | Path)
            else {"path": None, "data": self.test}
        )
        return replace(self, test=None, member=None, skip=(), **source)

    def files(self, folder: Path) -> list[Path]:
        return [file for entry in (self, self.test_entry) if entry and (file := entry.file(folder))]

    def as_toml(self, choices: Sequence[Mapping[str, Any]] = ()) -> str:
        """As a study file holds it, with these keys added."""
        keys = {
            each.name: value
            for each in fields(self)
            if not hasattr(value := getattr(self, each.name), "columns") and value != each.default
        }
        keys = {key: value for key, value in keys.items() if value != [] or key == "missing"}
        for key, value in (item for choice in choices for item in choice.items()):
            keys[key] = list(dict.fromkeys([*keys.get(key, ()), *value])) if isinstance(value, list) else value
        if len(self.target) == 1:
            keys["target"] = self.target[0]
        return f"{{ {_as_toml(keys)} }}"

    def refusal(self, doubts: Sequence[Doubt]) -> SwarmsweepError:
        lines = [
            f"- {text[0].upper()}{text[1:]}." + (" Add " + " or ".join(map(_as_toml, choices)) if choices else "")
            for text, choices, _ in doubts
        ]
        entry = self.as_toml([doubt.choices[0] for doubt in doubts if doubt.choices])
        return SwarmsweepError(
            "\n".join(
                [
                    "nothing is guessed. Mend the file, or decide:",
                    *lines,
                    "With each first choice, its entry is:",
                    entry,
                ]
            )
        )


def _as_toml(keys: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}" for key, value in keys.items())
