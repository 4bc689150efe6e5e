"""Content hashes. A setup is a data set with settings; a run is a setup with a seed."""

import hashlib
import json
from typing import Any

from swarmsweep.trainer.catalogue import PARAMETERS, PLUGINS, shape_of
from swarmsweep.trainer.data import Dataset
from swarmsweep.trainer.parameters import Settings
from swarmsweep.trainer.versions import METHOD_VERSION

HASH_DIGITS = 20  # 80 bits: ten million setups collide with a chance of 4e-11


def _digest(description: Any, *content: bytes) -> str:
    digest = hashlib.sha256(json.dumps(description).encode())
    for part in content:
        digest.update(part)
    return digest.hexdigest()[:HASH_DIGITS]


def dataset_id(data: Dataset) -> str:
    description: list[Any] = [data.task, data.inputs.shape, data.input_names, data.target_names, data.classes]
    description += [data.categories] if data.categories else []
    return _digest(description, data.inputs.astype("<f8").tobytes(), data.targets.astype("<f8").tobytes())


def _default(name: str, settings: Settings) -> Any:
    return PARAMETERS.get(name, PLUGINS).default_for(settings)


def setup_id(dataset: str, settings: Settings) -> str:
    """Values at their default are left out, so a parameter added later changes no identity."""
    telling = sorted(item for item in settings.items() if item[1] != _default(item[0], settings))
    return _digest([METHOD_VERSION, dataset, telling])


def shape_id(dataset: str, settings: Settings) -> str:
    """Equal for setups whose runs can be stepped together."""
    return _digest([dataset, shape_of(settings)])
