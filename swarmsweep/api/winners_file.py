"""A tuned study's document with the winners in place of its ranges."""

import json
from collections.abc import Sequence
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db.races import POINT, StoredRace
from swarmsweep.study.race_plan import RacePlan
from swarmsweep.study.tune import TUNING

HEADER = """# The winners of a tuning. Their honest scores are in the tuned study.
# With folds or another split_seed, this file scores them on rows that their races saw, which flatters them.
"""


def _lowered(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in table.items()}


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """As a study file spells them."""

    def spelt(name: str, value: Any) -> Any:
        layers = name == "hidden" and isinstance(value, str)
        return "none" if value is None else list(map(int, value.split("-"))) if layers else value

    return {name: spelt(name, value) for name, value in values.items()}


def with_winners(document: dict[str, Any], name: str, races: Sequence[StoredRace]) -> dict[str, Any]:
    """Each configuration becomes a variant, since each has winners of its own."""
    if any(race.winner is None for race in races):
        raise SwarmsweepError(f"{name} has no winners yet. For its study file as it was submitted, add --original.")
    document, variants = _lowered(document), dict[str, Any]()
    written = {key.strip(): _lowered(body) for key, body in document.get("variants", {}).items()}
    for race in (race for race in races if race.fold is None):
        plan, point = RacePlan.from_json(race.plan), json.loads(race.winner or "")[POINT]
        grid = {key: level for key, level in plan.levels.items() if key not in (TUNING, "variant")}
        own = {key: value for key, value in written.get(race.variant, {}).items() if key != "tune"}
        per_dataset = dict(own.pop("per_dataset", {}))
        label = race.config_id if grid else race.variant or ""
        variant = variants.setdefault(label, own | _plain(grid) | {"per_dataset": per_dataset})
        chosen = _plain(dict(zip(plan.space, point, strict=True)))
        variant |= {} if race.dataset else chosen  # so that it also serves data sets that are added later
        overridden = {*variant["per_dataset"], *document.get("per_dataset", {})}
        for dataset in (name for name in plan.entrants if chosen and (race.dataset or name in overridden)):
            variant["per_dataset"][dataset] = variant["per_dataset"].get(dataset, {}) | chosen
    found = {key: value for key, value in document.items() if key not in ("tune", "grid", "variants", "compare")}
    found |= {"name": f"{name}-winners", "params": {"split_seed": plan.seed} | _lowered(document.get("params", {}))}
    if list(variants) != [""]:
        return found | {"variants": variants}
    shared = document.get("per_dataset", {})
    chosen = {key: shared.get(key, {}) | values for key, values in variants[""]["per_dataset"].items()}
    found["params"] |= {key: value for key, value in variants[""].items() if key != "per_dataset"}
    return found | {"per_dataset": shared | chosen}
