"""Random networks on random samples, for the tests of the kernel."""

import numpy as np
import oracle
from harness import settings_for
from hypothesis import strategies as st

from swarmsweep.trainer.problems.network.activations import ACTIVATIONS
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.data import Samples
from swarmsweep.trainer.problems.network.kernel import Kernel

choose = st.sampled_from
networks = st.fixed_dictionaries(
    {
        "activation": choose(list(ACTIVATIONS)),
        "output_activation": choose(["sigmoid", "tanh", "linear"]),
        "hidden": choose([1, 3, 70]),
        "hidden_layers": st.integers(1, 3),
        "steepness": choose([1.0, 0.7]),
    }
)


def random_case(params, patterns, outputs, count, inputs=3):
    source, settings = np.random.default_rng(patterns), settings_for("iris", **params)
    network = Network.of(inputs, outputs, settings)
    parts = [
        Samples(
            source.uniform(0.3, 2, (patterns, inputs)) * source.choice([-1, 1], (patterns, inputs)),
            source.random((patterns, outputs)),
            None,
        )
        for _ in range(2)
    ]
    positions = np.array([network.starting_positions(source, count, None, 0.9) for _ in parts])
    return settings, network, parts, positions


def assert_plain_forward_pass(case, dtype):
    settings, network, parts, positions = case
    expected = [
        [np.mean((oracle.forward(x, part.inputs, network.sizes, settings) - part.targets) ** 2) for x in swarm]
        for part, swarm in zip(parts, positions, strict=True)
    ]
    found = Kernel(network, parts, positions.shape[1], dtype).errors(positions.astype(dtype))
    tolerance = 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance / 100)
