"""The names and the order in which a figure or a table shows levels. No test depends on them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from swarmsweep.analysis.results import Results
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.study.comparisons import chosen_levels


@dataclass(frozen=True)
class Labels:
    order: Sequence[str] = ()  # these levels come first, and the others follow
    names: Mapping[str, str] = field(default_factory=dict)  # of levels and data sets

    @classmethod
    def read(cls, results: Results, by: str, order: Any = None, labels: Any = None) -> Labels:
        """`order` is a list, or names joined by commas. `labels` is a mapping, or texts NAME=LABEL."""
        known = {name.lower(): name for name in (*results.datasets, *results.levels(by))}
        if isinstance(order, str) and order.lower() not in known:
            order = [name.strip() for name in order.split(",")]
        pairs = labels.items() if isinstance(labels, Mapping) else (_pair(text, known) for text in labels or ())
        given = [(chosen_levels([name])[0], label) for name, label in pairs]
        names = {known.get(str(name).lower()) or results.find_level(by, name): str(label) for name, label in given}
        return cls([results.find_level(by, level) for level in chosen_levels(order or [])], names)

    def of(self, name: str) -> str:
        return self.names.get(name, name)

    def arranged(self, levels: Iterable[str]) -> list[str]:
        return sorted(levels, key=lambda level: self.order.index(level) if level in self.order else len(self.order))


def _pair(text: str, known: Mapping[str, str]) -> tuple[str, str]:
    """A name and a label may each hold an equals sign."""
    splits = [(text[:at].strip(), text[at + 1 :].strip()) for at, sign in enumerate(text) if sign == "="]
    if not splits:
        raise SwarmsweepError(f"Give a label as NAME=LABEL, not as {text!r}.")
    return next((pair for pair in splits if pair[0].lower() in known), splits[0])
