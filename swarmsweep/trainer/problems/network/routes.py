"""The routes to a sigmoid or tanh, which is most of a run's work. Each is the fastest on some installation.

They agree to within rounding, so a run's bits depend on its route. The route therefore follows from the processor,
what is installed and the run's shape alone: never from a timing, or from the other runs of a batch.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from swarmsweep.core.arrays import Array, Call
from swarmsweep.trainer.optimiser import evaluations_per_iteration, optimiser_of
from swarmsweep.trainer.problems.network import litert_tanh
from swarmsweep.trainer.problems.network.activations import Activation, tanh_slope
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.data import network_for
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.problems.network.splits import training_rows
from swarmsweep.trainer.processor import instructions

TANH, EXP, LITERT = "tanh", "exp", "litert"
MIN_LITERT_VALUES = 20_000  # in a run's iteration. With AVX-512, numpy's cheaper call wins below this.


def _falling_logistic(values: Array) -> list[Call]:
    """1 / (1 + exp(x)). Near underflow exp is three times as slow, so x is clipped where it no longer matters."""
    one, limit = (np.array(number, values.dtype) for number in (1, -0.7 * math.log(np.finfo(values.dtype).tiny)))
    return [
        partial(values.clip, -limit, limit, values),
        partial(np.exp, values, values),
        partial(np.add, values, one, values),
        partial(np.divide, one, values, values),
    ]


def _falling_logistic_slope(outputs: Array) -> Array:
    slopes: Array = outputs - 1
    return np.multiply(slopes, outputs, slopes)


def _from_exp(activation: Activation) -> Activation:
    """tanh(x) = 2 / (1 + exp(-2x)) - 1"""
    return replace(
        activation,
        plan=_falling_logistic,
        derivative=activation.derivative and _falling_logistic_slope,
        slope=-2 * activation.slope,
        gain=2 * activation.gain,
        shift=activation.shift - activation.gain,
    )


ROUTES: dict[str, Callable[[Activation], Activation]] = {
    TANH: lambda activation: activation,
    EXP: _from_exp,
    LITERT: partial(replace, plan=litert_tanh.tanh_in_place),
}


def _is_tanh(activation: Activation) -> bool:
    return activation.core is np.tanh and activation.derivative in (tanh_slope, None)


def available_routes(precision: str) -> list[str]:
    """Those that this installation can take, the fastest on this processor first."""
    borrowed = [LITERT] if precision == "float32" and litert_tanh.installed_version() else []
    return [*borrowed, TANH, EXP] if instructions() == "AVX-512" else [*borrowed, EXP, TANH]


def route_for(data: Dataset, settings: NetworkSettings, wanted: str | None = None) -> str | None:
    """`wanted` if it is available, as when a run is resumed or replayed, and else the fastest.

    A network with neither a sigmoid nor a tanh has no route.
    """
    routes, network = available_routes(settings.precision), network_for(data, settings)
    if not (_is_tanh(network.hidden) or _is_tanh(network.output)):
        return None
    if wanted in routes:
        return wanted
    units = sum(network.sizes[1:]) if _is_tanh(network.hidden) else network.outputs
    values = units * training_rows(data, settings) * evaluations_per_iteration(settings)
    return TANH if instructions() == "AVX-512" and values < MIN_LITERT_VALUES else routes[0]


def misses_litert(settings: NetworkSettings | None = None) -> bool:
    """Whether the extra `fast` is missing, and would about halve the time of such runs, or of usual ones."""
    if instructions() == "AVX-512" or litert_tanh.installed_version():
        return False
    if not settings:
        return True
    swarm = not optimiser_of(settings).needs_gradients  # a gradient's time goes elsewhere
    return swarm and settings.precision == "float32" and _is_tanh(settings.hidden_units)


def routed(network: Network, route: str | None) -> Network:
    take = ROUTES[route or TANH]
    hidden, output = (take(each) if _is_tanh(each) else each for each in (network.hidden, network.output))
    return replace(network, hidden=hidden, output=output)
