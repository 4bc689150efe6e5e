"""How a measure is declared. The views, tests, tables and captions all read the declaration."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from swarmsweep.core.parameters import Parameter, parameters_of

SQUARED_TARGET_UNITS = "squared target units"  # so not comparable between encodings


@dataclass(frozen=True)
class Measure:
    """A number that runs are judged by. It becomes a column of `results` and, if traced, of `traces`.

    Args:
        name: The column's name.
        label, unit: For titles and captions.
        better: "lower" or "higher". Rankings and bold cells follow it.
        held_out: Whether it is taken on rows that neither training nor stopping saw.
        final: A function of a finished run's `Fit`. It returns a number, or None if the measure does not apply.
        each_iteration: In place of `final`, a function of a `Snapshot` that returns one number per run.
        parameters: Their values are passed to that function as keywords. Default: those that it `takes`.
        traced, optional, on_request: For built-in measures: traced by the loop itself; taken only where `measures`
            names it; always taken, but traced only there.

    >>> worst = Measure("worst_miss", "largest error", final=lambda fit: abs(fit.generalisation.residuals).max())
    >>> worst.best, worst.traced
    ('lowest', False)
    """

    name: str
    label: str = ""
    _: KW_ONLY
    unit: str = ""
    better: Literal["lower", "higher"] = "lower"
    held_out: bool = False
    final: Callable[..., float | None] | None = None
    each_iteration: Callable[..., Any] | None = None
    parameters: tuple[Parameter, ...] = ()
    traced: bool = False
    optional: bool = False
    on_request: bool = False

    def __post_init__(self) -> None:
        if self.better not in ("lower", "higher") or (self.final and self.each_iteration):
            raise ValueError(f"{self.name} needs better = 'lower' or 'higher', and either final or each_iteration")
        object.__setattr__(self, "traced", self.traced or bool(self.each_iteration))
        object.__setattr__(self, "parameters", self.parameters or parameters_of(self.final or self.each_iteration))

    @property
    def sign(self) -> int:
        """Values times this are better where they are lower."""
        return 1 if self.better == "lower" else -1

    @property
    def best(self) -> str:
        return "lowest" if self.better == "lower" else "highest"

    @property
    def title(self) -> str:
        detail = ", ".join(filter(None, [self.name, self.unit]))
        return f"{self.label[0].upper()}{self.label[1:]} ({detail})" if self.label else detail
