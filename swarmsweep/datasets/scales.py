"""The range of magnitudes within which a data set's numbers come out right."""

import numpy as np

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.trainer.problems.network.coding import MIN_WIDTH
from swarmsweep.trainer.problems.network.dataset import Dataset

MAX_INPUT = 1e300
TARGET_WIDTHS = 1e-12, 1e18  # traces hold squared errors in these units, in float32


def check_scales(data: Dataset) -> None:
    for role, names, values in (("input", data.input_names, data.inputs), ("target", data.target_names, data.targets)):
        lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        least, most = TARGET_WIDTHS if role == "target" else (MIN_WIDTH, MAX_INPUT)
        for index, (low, high) in enumerate(zip(lows, highs, strict=True)):
            if 0 < high - low < least or high - low > most or max(-low, high) > MAX_INPUT:
                raise SwarmsweepError(
                    f"the {role} {names[index] if names else index + 1!r} runs from {low:g} to {high:g}. Its values "
                    f"must span {least:g} to {most:g}, or its numbers would come out wrong. Give it another unit."
                )
