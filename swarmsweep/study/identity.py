"""Content hashes. A setup is a data set with settings; a run is a setup with a replicate."""

import hashlib
import json
from typing import Any

from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.core.versions import METHOD_VERSION
from swarmsweep.trainer.problem import ProblemData

HASH_DIGITS = 20  # 80 bits: ten million setups collide with a chance of 4e-11


def _digest(description: Any, *content: bytes) -> str:
    digest = hashlib.sha256(json.dumps(description).encode())
    for part in content:
        digest.update(part)
    return digest.hexdigest()[:HASH_DIGITS]


def dataset_id(data: ProblemData) -> str:
    return _digest(*data.content())


def setup_id(dataset: str, settings: Settings) -> str:
    """Values at their default are left out, so a parameter added later changes no identity."""
    changed = sorted(item for item in settings.items() if item[1] != registry.parameter(item[0]).default_for(settings))
    return _digest([METHOD_VERSION, dataset, changed])


def shape_id(dataset: str, settings: Settings) -> str:
    """Equal for setups whose runs can be stepped together."""
    return _digest([dataset, settings.shape])
