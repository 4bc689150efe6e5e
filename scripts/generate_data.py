"""Write the generated data sets to swarmsweep/datasets/data/.

They ship as files because a chaotic map turns one differing last bit into another series, and because numpy
does not promise the same normal deviates in every release.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent.parent / "swarmsweep" / "datasets" / "data"


def iterate(history: list[float], step: Callable[[list[float]], float], length: int) -> list[float]:
    series = list(history)
    while len(series) < length:
        series.append(step(series))
    return series


def henon() -> list[float]:
    source = np.random.default_rng(0)
    while True:
        series = iterate(source.uniform(-1, 1, 2).tolist(), lambda z: 1 + 0.3 * z[-2] - 1.4 * z[-1] * z[-1], 102)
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


def random_patterns() -> list[list[float]]:
    source = np.random.default_rng(0)
    prototypes, classes = source.choice([-1, 1], (5, 20)), source.integers(5, size=1400)
    inputs = (prototypes[classes] + source.normal(0, 1, (1400, 20))).round(3)
    return [[*row, kind] for row, kind in zip(inputs.tolist(), classes.tolist(), strict=True)]


def friedman1() -> list[list[float]]:
    source = np.random.default_rng(0)
    x = source.random((5, 1200)).round(4)
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4] + source.normal(0, 1, 1200)
    return np.vstack([x, y.round(4)]).T.tolist()


if __name__ == "__main__":
    for series in (henon, logistic, mackey_glass, ts5):
        (FOLDER / f"{series.__name__}.csv").write_text("z\n" + "".join(f"{z!r}\n" for z in series()))
    for table in (random_patterns, friedman1):
        rows = table()
        header = [*(f"x{number}" for number in range(1, len(rows[0]))), "y"]
        (FOLDER / f"{table.__name__}.csv").write_text(
            "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])
        )
