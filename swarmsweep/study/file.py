"""Reading a study file."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarmsweep.core.errors import SwarmsweepError, errors_prefixed_with
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import checked, distinct, filled_list, known_name, label, parameter_table, table
from swarmsweep.datasets import frozen
from swarmsweep.datasets.built_in import BUILT_IN, built_in
from swarmsweep.study import axes, own_code, plugins, races
from swarmsweep.study.comparisons import EITHER_ERROR, read_comparisons
from swarmsweep.study.functions import read_functions
from swarmsweep.study.resolve import StudyData
from swarmsweep.study.study import Study
from swarmsweep.study.tune import TUNED, TUNING, UNTUNED, read_tunings
from swarmsweep.trainer.problems.function.problem import TASK

MAX_FILE_BYTES = 10_000_000
DEFAULT_SEEDS = 30
KEYS = (
    "name",
    "description",
    "datasets",
    "functions",
    "seeds",
    "params",
    "grid",
    "sobol",
    "tune",
    "variants",
    "per_dataset",
    "compare",
)

_SEED = Parameter("seed", int, None, "one seed", least=0, most=2**32 - 1)
_SEED_COUNT = Parameter("seeds", int, None, "how many seeds", least=1, most=2**32)


def read(path: Path, called: object = None) -> Study:
    """The checked study in a file. Messages name it by `called`, or else by its path."""
    with errors_prefixed_with(called or path), path.open("rb") as file:
        if len(content := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
            raise SwarmsweepError(f"a study file may hold at most {MAX_FILE_BYTES:,} bytes.")
        try:
            source = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise SwarmsweepError("this is not UTF-8 text. Save it as UTF-8.") from None
        return replace(parse(source, path.stem, path.parent), file=path.absolute())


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
    code: dict[str, own_code.Code] = {}
    document = own_code.named_in(dict(document), folder, code)
    own_code.activate(list(code.values()))
    for key in document:
        if key.lower() in registry.parameters:
            raise SwarmsweepError(f"{key} is a parameter: put it under [params], or under [grid] to sweep it.")
    given = table(document, "top level", KEYS)
    for section, body in given.items():
        if section != "variants" and isinstance(body, dict) and (misplaced := body.keys() & set(KEYS[:5])):
            raise SwarmsweepError(f"{min(misplaced)} stands under [{section}]: move it above the first [table].")
    if not given.keys() & {"datasets", "functions"}:
        raise SwarmsweepError('datasets is missing. Add a line such as: datasets = ["iris"], or functions = ["sphere"]')

    datasets = _read_problems(given, folder)
    variants = axes.read_variants(given["variants"], datasets) if "variants" in given else {}
    tunings = read_tunings(given.get("tune"), variants)
    study = Study(
        name=label(given.get("name", default_name), "name"),
        description=str(given.get("description", "")),
        source=source,
        datasets=datasets,
        seeds=_read_seeds(given.get("seeds", DEFAULT_SEEDS)),
        params=parameter_table(given.get("params", {}), "params"),
        per_dataset=axes.read_per_dataset(given.get("per_dataset", {}), "per_dataset", datasets),
        axes=_read_axes(given, variants, bool(tunings)),
        tunings=tunings,
        variants=variants,
        code=list(code.values()),
    )
    study.check()
    study = replace(study, races=races.plan(study))
    if "compare" in given:
        functions = [source.data.task == TASK for source in datasets.values()]
        measures = ["e_t"] if all(functions) else [EITHER_ERROR] if any(functions) else []
        return replace(study, comparisons=read_comparisons(given["compare"], study.factors, datasets, measures))
    return study


def _read_axes(given: Mapping[str, Any], variants: Mapping[str, axes.Variant], tuned: bool) -> list[axes.SweepAxis]:
    sobol = axes.read_sobol(given["sobol"]) if "sobol" in given else {}
    by_variant = any(variant.sobol for variant in variants.values())
    if tuned and (sobol or by_variant):
        raise SwarmsweepError("A study has either [tune] or [sobol], since each is a way to search ranges.")
    return [
        *([axes.listed_axis("tune", TUNING, [UNTUNED, TUNED])] if tuned else []),
        *([axes.sobol_axis(sobol)] if sobol and not by_variant else []),
        *(axes.read_grid(given["grid"]) if "grid" in given else []),
        *([axes.variants_axis(variants, sobol if by_variant else {})] if variants else []),
    ]


def _read_problems(given: Mapping[str, Any], folder: Path) -> dict[str, StudyData]:
    found = list(read_functions(given["functions"])) if "functions" in given else []
    if given.get("datasets") or not found:
        found[:0] = [_read_dataset(each, folder) for each in filled_list(given["datasets"], "datasets")]
    distinct([name for name, _ in found], "datasets")
    return dict(found)


def _read_dataset(value: Any, folder: Path) -> tuple[str, StudyData]:
    if not isinstance(value, dict):
        if isinstance(value, str) and Path(value).suffix:
            raise SwarmsweepError(f'datasets: give a file as {{ path = "{value}", target = "COLUMN" }}.')
        name = known_name(value, BUILT_IN, "data set", "datasets")
        return name, StudyData(built_in(name), {"hidden": BUILT_IN[name].hidden})
    if str(value.get("path", "")).endswith(frozen.SUFFIX):
        name, path = (
            label(table(value, "datasets", ("name", "path")).get("name"), "name"),
            folder.absolute() / value["path"],
        )
        return name, StudyData(*frozen.read(path), files=[path])
    from swarmsweep.datasets.tables.entry import Entry
    from swarmsweep.datasets.tables.reader import read_entry

    entry = Entry.read(value)
    data, notes, defaults, _ = read_entry(entry, folder)
    return entry.name, StudyData(data, defaults, notes, entry.files(folder.absolute()))


def _read_seeds(value: Any) -> Sequence[int]:
    if isinstance(value, list):
        return distinct([checked(_SEED, seed, "each of seeds") for seed in filled_list(value, "seeds")], "seeds")
    return range(checked(_SEED_COUNT, value, "seeds"))
