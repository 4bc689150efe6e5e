"""Reading `[tune]` and `[variants.V.tune]`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import checked, known_name, table
from swarmsweep.study.axes import Variant
from swarmsweep.tuning.space import Space, read_space

TUNING, TUNED, UNTUNED = "tuning", "tuned", "untuned"  # a factor of every tuned study, and its levels

_OPTIONS = {
    each.name: each
    for each in (
        Parameter("runs", int, None, least=0, most=100_000),
        Parameter("per_dataset", bool, True),
        Parameter("round_size", int, None, least=4, most=2000),
        Parameter("seed", int, 0, least=0, most=50),
    )
}
_PROTOCOL = (
    *("evaluations", "iterations", "dimensions", "objective", "measures", "generator"),
    *("folds", "train_fraction", "split", "split_seed", "inner_split", "copies"),
)


@dataclass(frozen=True)
class Tuning:
    where: str = "tune"
    space: Space = field(default_factory=dict)
    own: Collection[str] = ()  # the ranges that the variant adds
    runs: int = 0  # the budget for each winner
    per_dataset: bool = True
    metric: str | None = None  # None: e_g on data sets, and e_t on functions
    round_size: int = 24
    seed: int = 0


def _read_table(value: Any, where: str) -> tuple[dict[str, Any], Space]:
    given = table(
        value, where, [*_OPTIONS, "metric", *registry.parameters], f"parameter or key ({', '.join(_OPTIONS)}, metric)"
    )
    options = {name: checked(_OPTIONS[name], given.pop(name), f"{where}.{name}") for name in _OPTIONS if name in given}
    if "metric" in given:
        options["metric"] = known_name(given.pop("metric"), registry.measures, "measure", f"{where}.metric")
    for name in given.keys() & _PROTOCOL:
        raise SwarmsweepError(
            f"{where}.{name} cannot be tuned: it sets the terms on which points are compared. Put it under [params]."
        )
    return options, read_space(given, where)


def read_tunings(value: Any, variants: Mapping[str, Variant]) -> dict[str | None, Tuning]:
    """By variant, or under None if there are none. Empty if the study is not tuned."""
    if value is None and all(variant.tune is None for variant in variants.values()):
        return {}
    options, space = _read_table({} if value is None else value, "tune")
    found: dict[str | None, Tuning] = {}
    for name, variant in variants.items() if variants else [(None, Variant())]:
        where = "tune" if variant.tune is None else f"variants.{name}.tune"
        own_options, own_space = _read_table(variant.tune or {}, where)
        if "seed" in own_options:
            raise SwarmsweepError(f"{where}.seed must be the same for all variants: put it under [tune].")
        left_alone = own_options.get("runs") == 0 and not own_space
        found[name] = Tuning(
            where, {} if left_alone else {**space, **own_space}, list(own_space), **options | own_options
        )
        if found[name].space and not found[name].runs:
            raise SwarmsweepError(f"[{where}] needs runs, the budget for each winner, such as runs = 200.")
    if not any(each.space for each in found.values()):
        raise SwarmsweepError("[tune] needs at least one range, such as inertia = [0.1, 0.9].")
    return found
