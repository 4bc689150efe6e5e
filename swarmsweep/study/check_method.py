"""A check that a method, ours or a plug-in's, keeps the promises that the platform rests on."""

from contextlib import suppress
from typing import Any

from threadpoolctl import threadpool_limits

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.core.validation import checked
from swarmsweep.study.file import from_mapping
from swarmsweep.trainer.optimiser import Run, optimiser_of
from swarmsweep.trainer.outcome import Outcome
from swarmsweep.trainer.training import Training, train

SEEDS = 3
ITERATIONS = 60
PAUSES = (1, 25, 37)


def _varied(settings: Settings, step: int) -> Settings:
    """Runs of a sweep are stepped together although their per-run parameters differ."""
    changes = {}
    for name in registry.per_run.intersection(settings) if step else ():
        parameter, value = registry.parameters[name], settings[name]
        number = value or 0
        tries: list[Any] = (
            [number + step, number - step] if parameter.kind is int else [number * 1.1 + 0.1, (number or 1) * 0.9]
        )
        tries = [not value] if parameter.kind is bool else tries
        for other in tries[:: 1 if step % 2 else -1]:
            with suppress(SwarmsweepError):
                changes[name] = checked(parameter, other, name)
    varied = settings.replace(**changes)
    return settings if optimiser_of(settings).objection(varied) else varied


def check_method(**params: Any) -> None:
    """Train on two data sets, and raise unless the runs repeat, ignore their batch and resume, to the bit.

    Args:
        params: Any of a study file's parameters. They choose the optimiser or other plug-in to check.

    >>> check_method(algorithm="gcpso", topology="von_neumann")
    """
    budget = {} if "evaluations" in params else {"iterations": ITERATIONS}
    datasets = ["iris", "wdbc" if params.get("loss") == "cross_entropy" else "henon"]
    study = from_mapping({"datasets": datasets, "params": budget | params}, "", "check")

    def expect(found: Outcome, expected: Outcome, fault: str) -> None:
        if differences := expected.differences(found):
            raise SwarmsweepError(f"{fault} What differs: {differences[0]}.")

    with threadpool_limits(1):
        for cell in study.cells():
            data, runs = (
                study.datasets[cell.dataset].data,
                [Run(_varied(cell.settings, seed), seed) for seed in range(SEEDS)],
            )
            alone = [train(data, [run])[0] for run in runs]
            fault = "The same run gives different results: take all random numbers from `group.uniforms`."
            expect(train(data, runs[:1])[0], alone[0], fault)
            for together, expected in zip(train(data, runs), alone, strict=True):
                expect(together, expected, "A run depends on the others in its group: keep to the run axis.")

            for pause in PAUSES:
                first = Training(data, runs)
                first.advance(lambda first=first, pause=pause: first.iteration == pause)  # type: ignore[misc]
                for index in first.unfinished:
                    second = Training(data, [runs[index]])
                    second.restore(0, first.save(index))
                    second.advance()
                    expect(second.outcomes[0], alone[index], "A resumed run differs: name all that changes in `state`.")
