"""A check that a method, ours or a plug-in's, keeps the promises that the platform rests on."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, product
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from swarmsweep.core.errors import SwarmsweepError, errors_prefixed_with
from swarmsweep.core.formatting import join_names
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.core.validation import checked
from swarmsweep.study.file import from_mapping
from swarmsweep.study.notebook_code import is_code, reference
from swarmsweep.study.own_code import pointing_into_it
from swarmsweep.study.study import CHECKED_AT_ONCE, Study
from swarmsweep.trainer.optimiser import Run, optimiser_of
from swarmsweep.trainer.outcome import Outcome
from swarmsweep.trainer.problem import ProblemData, problem_for
from swarmsweep.trainer.problems.function.problem import Function
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.training import Training, groups, train

SEEDS = 3
PROBES_FOR_A_NUMBER = 200
ITERATIONS = 60
PAUSES = (1, 25, 37)
QUICK_ITERATIONS, QUICK_ROWS = 27, 120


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
    params = {name: reference(value) if is_code(value) else value for name, value in params.items()}
    study = from_mapping({"datasets": datasets, "params": budget | params}, "", "check")

    for cell in study.cells():
        _check(study.datasets[cell.dataset].data, cell.settings)


def _expect(found: Outcome, expected: Outcome, fault: str) -> None:
    if differences := expected.differences(found):
        raise SwarmsweepError(f"{fault} What differs: {differences[0]}.")


def _check(data: ProblemData, settings: Settings) -> None:
    runs = [Run(_varied(settings, seed), seed) for seed in range(SEEDS)]
    with threadpool_limits(1), pointing_into_it():
        alone = [train(data, [run])[0] for run in runs]
        fault = (
            "The same run gives different results: take all random numbers from `group.uniforms`, "
            "or from `group.runs[i].stream`."
        )
        _expect(train(data, runs[:1])[0], alone[0], fault)
        for together, expected in zip(train(data, runs), alone, strict=True):
            _expect(together, expected, "A run depends on the others in its group: keep to the run axis.")
        for each in alone:  # the trace has the optimiser's word for it, and the result is measured anew
            claimed, actual = each.traces["e_t"][-1], each.measures["e_t"] or 0
            if not (each.overflowed or np.isclose(claimed, actual, 0.01, 1e-6)):
                raise SwarmsweepError(
                    f"`best` returns the error {claimed:.4g} with weights whose error is {actual:.4g}. "
                    "It must return the best candidate with the error that `tell` was given for it."
                )

        for pause, indices in product(PAUSES, groups(data, runs)) if optimiser_of(settings).state is not None else ():
            first = Training(data, [runs[index] for index in indices])
            first.advance(lambda first=first, pause=pause: first.iteration == pause)  # type: ignore[misc]
            for row in first.unfinished:
                second = Training(data, [runs[indices[row]]])
                second.restore(0, first.save(row))
                second.advance()
                fault = "A resumed run differs: name all that changes in `state`, or set `state = None`."
                _expect(second.outcomes[0], alone[indices[row]], fault)


def _probe(function: Function, settings: Settings) -> None:
    """A function may be dear, so it is only called twice."""
    objective = problem_for(function, settings).objective([Run(settings, 0)], None)
    points = objective.start(0, np.random.default_rng(0), 3 if settings["dimensions"] == 2 else 2)[None]
    with np.errstate(all="ignore"):
        if not np.array_equal(first := objective.evaluate(points), objective.evaluate(points), equal_nan=True):
            raise SwarmsweepError(
                f"{settings['objective']} gives the same point different values, so no run could be repeated."
            )
        more = objective.start(0, np.random.default_rng(1), PROBES_FOR_A_NUMBER)[None]
        if np.isnan(first).all() and np.isnan(objective.evaluate(more)).all():
            raise SwarmsweepError(f"{settings['objective']} returns NaN at all of {len(more[0])} random points.")


def _small_stand_in(data: ProblemData, settings: Settings) -> tuple[ProblemData, Settings]:
    changes: dict[str, Any] = {"iterations": min(settings.iterations, QUICK_ITERATIONS)}
    if isinstance(data, Function):
        return Function("sphere", data.bounds), settings.replace(**changes)
    assert isinstance(data, Dataset)
    rows = np.unique(np.linspace(0, len(data.inputs) - 1, QUICK_ROWS).astype(int))
    small = replace(data, inputs=data.inputs[rows], targets=data.targets[rows], groups=None, test_rows=0)
    share = {"train_fraction": 2 / 3, "folds": None} if data.test_rows or settings.fold_count > 1 else {}
    return small, settings.replace(**changes, **share)


def check_code(study: Study, new: Collection[str]) -> None:
    """Briefly check each combination of the study's own code that has any of these versions."""
    seen = set()
    racing = (
        cell
        for plan in study.races
        if plan.space and plan.fold is None and (first := plan.race(study.data).next_round([]))
        for cell in plan.round_cells(study.data, [first])[0]
    )
    for cell in islice(chain(study.cells(), racing), CHECKED_AT_ONCE):
        versions, data = dict(cell.settings.plugin_versions), study.datasets[cell.dataset].data
        function = cell.settings.get("objective") or ""
        if versions.pop(function, None) in new and cell.dataset not in seen and isinstance(data, Function):
            seen.add(cell.dataset)
            with pointing_into_it():
                _probe(data, cell.settings)
        if set(versions.values()) & set(new) and (key := f"{data.task} {versions}") not in seen:
            seen.add(key)
            with errors_prefixed_with(f"Checking {join_names(versions)}"):
                _check(*_small_stand_in(data, cell.settings))
