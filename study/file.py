"""Reading a study file, the user's or a bundled one."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from swarmsweep.study import axes, plugins
from swarmsweep.study.collections import COLLECTIONS
from swarmsweep.study.datasets import BUILT_IN, built_in
from swarmsweep.study.errors import SwarmsweepError, suggest
from swarmsweep.study.questions import read_questions
from swarmsweep.study.resolve import StudyData
from swarmsweep.study.study import Study
from swarmsweep.study.values import checked, distinct, filled_list, known_name, label, parameter_table, table
from swarmsweep.trainer.catalogue import PARAMETERS
from swarmsweep.trainer.parameters import Parameter

MOST_FILE_BYTES = 10_000_000
DEFAULT_SEEDS = 30
KEYS = ("name", "description", "datasets", "seeds", "params", "grid", "sobol", "variants", "per_dataset", "compare")

_SEED = Parameter("seed", int, None, "one seed", least=0, most=2**32 - 1)
_SEED_COUNT = Parameter("seeds", int, None, "how many seeds", least=1, most=2**32)


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("swarmsweep.study") / "bundled")).glob("*.toml"))}


def outline(path: Path) -> tuple[int, str]:
    """A bundled study's runs and description, without reading or fetching its data sets."""
    document = tomllib.loads(path.read_text("utf-8"))
    levels = [*document.get("grid", {}).values(), document.get("variants", [None]), document["datasets"]]
    runs = math.prod(map(len, levels)) * document.get("sobol", {}).get("points", 1) * document["seeds"]
    return runs, document["description"]


def load_all(reference: str | Path) -> list[Study]:
    """As `load`, but a collection's name gives its several studies."""
    if not Path(reference).is_file() and (members := COLLECTIONS.get(str(reference).lower())):
        return [load(bundled()[member]) for member in members]
    return [load(reference)]


def load(reference: str | Path) -> Study:
    """The checked study in a file, or the bundled study of that name."""
    path = Path(reference)
    if not path.exists() or path.is_dir():
        if str(reference).lower() not in bundled():
            near = [*bundled(), *COLLECTIONS, *(str(each) for each in path.parent.glob("*.toml"))]
            raise SwarmsweepError(f"{reference} is neither a file nor a bundled study. {suggest(str(reference), near)}")
        path = bundled()[str(reference).lower()]
    try:
        with path.open("rb") as file:
            content = file.read(MOST_FILE_BYTES + 1)
        if len(content) > MOST_FILE_BYTES:
            raise SwarmsweepError(f"a study file may hold at most {MOST_FILE_BYTES:,} bytes.")
        return replace(parse(content.decode("utf-8-sig"), path.stem, path.parent), file=path.absolute())
    except UnicodeDecodeError:
        raise SwarmsweepError(f"{reference}: this is not UTF-8 text. Save it as UTF-8.") from None
    except SwarmsweepError as error:
        raise SwarmsweepError(f"{reference}: {error}") from None


def parse(source: str, default_name: str, folder: Path = Path()) -> Study:
    try:
        document = tomllib.loads(source)
    except RecursionError:
        raise SwarmsweepError("its lists or tables are nested too deeply.") from None
    except ValueError as error:
        raise SwarmsweepError(f"this is not valid TOML: {error}.") from None
    return from_mapping(document, source, default_name, folder)


def from_mapping(document: Mapping[str, Any], source: str, default_name: str, folder: Path = Path()) -> Study:
    plugins.load()
    for key in document:
        if key.lower() in PARAMETERS:
            raise SwarmsweepError(f"{key} is a parameter: put it under [params], or under [grid] to sweep it.")
    given = table(document, "top level", KEYS)
    for section, body in given.items():
        if section != "variants" and isinstance(body, dict) and (strays := body.keys() & set(KEYS[:4])):
            raise SwarmsweepError(f"{min(strays)} stands under [{section}]: move it above the first [table].")
    if "datasets" not in given:
        raise SwarmsweepError('datasets is missing. Add a line such as: datasets = ["iris"]')

    datasets = _read_datasets(given["datasets"], folder)
    variants = axes.read_variants(given["variants"], datasets) if "variants" in given else {}
    study = Study(
        name=label(given.get("name", default_name), "name"),
        description=str(given.get("description", "")),
        source=source,
        datasets=datasets,
        seeds=_read_seeds(given.get("seeds", DEFAULT_SEEDS)),
        params=parameter_table(given.get("params", {}), "params"),
        per_dataset=axes.read_per_dataset(given.get("per_dataset", {}), "per_dataset", datasets),
        axes=[
            *([axes.read_sobol(given["sobol"])] if "sobol" in given else []),
            *(axes.read_grid(given["grid"]) if "grid" in given else []),
            *([axes.listed_axis("variants", "variant", list(variants))] if variants else []),
        ],
        variants=variants,
    )
    study.check()
    if "compare" in given:
        return replace(study, comparisons=read_questions(given["compare"], study.factors, datasets))
    return study


def _read_datasets(value: Any, folder: Path) -> dict[str, StudyData]:
    found = [_read_dataset(each, folder) for each in filled_list(value, "datasets")]
    distinct([name for name, _ in found], "datasets")
    return dict(found)


def _read_dataset(value: Any, folder: Path) -> tuple[str, StudyData]:
    if not isinstance(value, dict):
        if isinstance(value, str) and Path(value).suffix:
            raise SwarmsweepError(f'datasets: give a file as {{ path = "{value}", target = "COLUMN" }}.')
        name = known_name(value, BUILT_IN, "data set", "datasets")
        return name, StudyData(built_in(name), BUILT_IN[name].hidden)
    from swarmsweep.study.tables.entry import Entry, read_entry

    entry = Entry.read(value)
    data, notes = read_entry(entry, folder)
    return entry.name, StudyData(data, notes=notes, file=entry.file(folder.absolute()))


def _read_seeds(value: Any) -> Sequence[int]:
    if isinstance(value, list):
        return distinct([checked(_SEED, seed, "each of seeds") for seed in filled_list(value, "seeds")], "seeds")
    return range(checked(_SEED_COUNT, value, "seeds"))
