"""A cell: one data set with one configuration."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from swarmsweep.core.settings import Settings


def format_config_id(levels: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={'none' if level is None else level}" for name, level in levels.items()) or "default"


def parse_config_id(config_id: str) -> dict[str, str]:
    """For rows that come without their study. The variant stands last, and its name may hold anything."""
    return dict(re.findall(r"(\w+)=((?<=variant=).*|\S+)", config_id))


class Cell(NamedTuple):
    dataset: str
    position: int  # of the configuration, in the study file's order
    config_id: str
    levels: dict[str, Any]  # the configuration's value of each factor
    settings: Settings
    shape: Hashable
    replicate_set: int = 0  # which of the study's sets of replicates it runs with
    round: int = 0  # a later round may give the same data set and configuration more replicates
    race: int | None = None  # the number of the race that it is a point of
