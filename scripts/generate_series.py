"""Write the four generated series to study/data/.

They ship as files because a chaotic map turns one differing last bit into another series.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent.parent / "study" / "data"


def iterate(history: list[float], step: Callable[[list[float]], float], length: int) -> list[float]:
    series = list(history)
    while len(series) < length:
        series.append(step(series))
    return series


def henon() -> list[float]:
    source = np.random.default_rng(0)
    while True:
        series = iterate(
            source.uniform(-1, 1, 2).tolist(), lambda z: 1 + 0.3 * z[-2] - 1.4 * z[-1] * z[-1], 102
        )
        if abs(series[-1]) < 2:  # else the start escaped the attractor
            return series


def logistic() -> list[float]:
    return iterate([0.01], lambda z: 4 * z[-1] * (1 - z[-1]), 985)


def mackey_glass() -> list[float]:
    return iterate([1.2] * 30, lambda z: 0.9 * z[-1] + 0.2 * z[-30] / (1 + z[-30] ** 10), 1030)[30:]


def ts5() -> list[float]:
    source = np.random.default_rng(0)

    def step(z: list[float]) -> float:
        signal = 0.3 * z[-6] - 0.6 * z[-4] + 0.5 * z[-1] + 0.3 * z[-6] ** 2 - 0.2 * z[-4] ** 2
        return signal + source.normal(0, 0.05)

    return iterate([0.0] * 6, step, 307)[6:]


if __name__ == "__main__":
    for generate in (henon, logistic, mackey_glass, ts5):
        (FOLDER / f"{generate.__name__}.csv").write_text("z\n" + "".join(f"{z!r}\n" for z in generate()))
