"""The least that training can cost in numpy: its few unavoidable calls, on arrays that stay in the cache."""

import timeit
from collections.abc import Sequence
from functools import partial

import numpy as np
from common import QUICK

from swarmsweep.core.arrays import Call, aligned
from swarmsweep.trainer.problems.network.data import network_for
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.routes import route_for, routed
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.problems.network.splits import training_rows

BLOCK_VALUES = (4_000, 16_000, 50_000, 150_000)
CHUNK_SAMPLES = (128, 240, 496, 1008)
CALLS = 1 if QUICK else 20
RAW_WORDS = 16_384


def _seconds(calls: Sequence[Call]) -> float:
    return min(timeit.repeat(lambda: [call() for call in calls], number=CALLS, repeat=1 if QUICK else 5)) / CALLS


def evaluation_seconds(data: Dataset, settings: NetworkSettings, with_output_layer: bool = False) -> float:
    """The first layer's matmul and activation for one network, at the best of a few block shapes."""
    network = routed(network_for(data, settings), route_for(data, settings))
    patterns = training_rows(data, settings)
    (inputs, units, *_), planes = network.sizes, 2 if network.hidden.expand_inputs else 1
    if network.hidden.linear:  # its layers multiply out into one
        units = network.outputs
    zeros, times = partial(aligned, dtype=settings["precision"]), []
    for width in {min(patterns, most) for most in CHUNK_SAMPLES}:
        for count in {max(1, size // (width * units)) for size in BLOCK_VALUES}:
            nets = zeros((1, planes, count * units, width))
            first = partial(np.matmul, zeros((count * units, inputs + 1)), zeros((planes, inputs + 1, width)), nets[0])
            calls = [first, *network.hidden.applied_to(nets)]
            if with_output_layer:
                hidden = nets[0, 0].reshape(count, units, width)
                calls.append(partial(np.matmul, zeros((count, 1, units)), hidden, zeros((count, 1, width))))
            times.append(_seconds(calls) * patterns / (width * count))
    return min(times)


def move_seconds(data: Dataset, settings: NetworkSettings) -> float:
    """The generator's raw words for one particle's move: one for each weight's r1 and r2."""
    draw = partial(np.random.SFC64(0).random_raw, RAW_WORDS)
    return _seconds([draw]) / RAW_WORDS * network_for(data, settings).dimensions
