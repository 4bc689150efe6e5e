"""A problem and a loss that the trainer has never seen. `docs/design.md` shows the same."""

import re

import numpy as np
import oracle
import pytest
from harness import ROOT, settings_for
from networks import random_case

from swarmsweep import check_method
from swarmsweep.datasets.built_in import built_in
from swarmsweep.study.resolve import resolve
from swarmsweep.trainer import OPTIMISERS, cost
from swarmsweep.trainer.limits import check_feasible
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problem import problem_for
from swarmsweep.trainer.problems.network.inner_kernel import GradientKernel
from swarmsweep.trainer.problems.network.kernel import Kernel
from swarmsweep.trainer.problems.network.losses import KernelLoss
from swarmsweep.trainer.training import Training, train


@pytest.fixture
def sphere(register):
    (code,) = re.findall(r"```python\n(from dataclasses.*?)```", (ROOT / "docs/design.md").read_text(), re.S)
    exec(code, names := {"__name__": __name__})
    register("problem", {"sphere": names["SphereProblem"]})
    return names["Sphere"]()


@pytest.mark.parametrize("algorithm", OPTIMISERS)
def test_every_optimiser_minimises_a_function_and_resumes_to_the_same_bits(sphere, algorithm):
    settings = resolve(sphere, [{"algorithm": algorithm, "iterations": 300, "dimensions": 4, "rate": 0.2}])
    check_feasible("sphere", problem_for(sphere, settings))
    assert "hidden" not in settings
    assert cost.estimate(problem_for(sphere, settings)).seconds > 0
    outcome, _ = train(sphere, runs := [Run(settings, seed) for seed in range(2)])
    assert outcome.measures["e_t"] == pytest.approx(np.square(outcome.weights).sum(), rel=1e-4, abs=1e-30)
    assert np.square(outcome.weights[0]).sum() < (
        0.5 if algorithm == "random_search" else 0.01
    )  # an ensemble has its best member first

    first, second = Training(sphere, runs), Training(sphere, runs[:1])
    first.advance(lambda: first.iteration == 40)
    second.restore(0, first.save(0))
    second.advance()
    assert second.outcomes[0].differences(outcome) == []


class LogCosh(KernelLoss):
    def total(self, outputs, targets, used):
        return np.log(np.cosh(outputs - targets))[..., :used].sum(axis=-1)

    def total_and_slopes(self, outputs, targets, used):
        total = self.total(outputs, targets, used)
        np.tanh(outputs - targets, outputs)
        return total


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "linear"])
@pytest.mark.parametrize("samples", [17, 2100])
def test_the_kernel_gives_any_loss_and_its_gradient(activation, samples):
    settings, network, (part, _), (positions, _) = random_case({"activation": activation, "hidden": 3}, samples, 2, 1)

    def plain(position):
        return np.log(np.cosh(oracle.forward(position, part.inputs, network.sizes, settings) - part.targets)).mean()

    gradients = np.empty((1, *positions.shape))
    found = GradientKernel(network, [part], 1, float, loss=LogCosh()).errors_and_gradients(positions[None], gradients)
    alone = Kernel(network, [part], 1, float, loss=LogCosh()).errors(positions[None])
    assert [found.item(), alone.item()] == pytest.approx([plain(positions[0])] * 2)
    steps = 1e-6 * np.eye(network.dimensions)
    slopes = [(plain(positions[0] + step) - plain(positions[0] - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(gradients[0, 0], slopes, atol=1e-8)


@pytest.mark.parametrize("algorithm", ["pso", "backprop"])
def test_under_another_loss_e_t_is_still_the_squared_error(register, algorithm):
    register("loss", {"log_cosh": LogCosh()})
    check_method(algorithm=algorithm, loss="log_cosh")
    runs = [
        Run(settings_for("iris", algorithm=algorithm, iterations=99, loss=name), 0)
        for name in ("log_cosh", "squared_error")
    ]
    other, usual = train(built_in("iris"), runs)
    assert other.traces["e_t"][-1] == pytest.approx(other.measures["e_t"], rel=1e-4)
    assert other.traces["e_t"][0] > other.measures["e_t"] != usual.measures["e_t"]
