"""CMA-ES with active weights and no restarts, as in Hansen's tutorial (2016), whose symbols these are.

In many dimensions it keeps only the diagonal of C, and learns that faster (Ros and Hansen 2008).
"""

import math

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import SWARM_SIZE, Group
from swarmsweep.trainer.optimisers.keeps_best import KeepsBest

MAX_FULL_DIMENSIONS = 100
MAX_CONDITION = 1e14
SIGMA_RANGE = 1e-30, 1e30  # a converged or flat search goes on until its budget ends


class CmaEs(KeepsBest):
    state = (*KeepsBest.state, "positions", "mean", "sigma", "p_sigma", "p_c", "c", "b", "d", "generation")
    parameters = (
        SWARM_SIZE,
        Parameter(
            "initial_sigma",
            float,
            0.3,
            "the first step size, as a share of the starting range",
            least=0,
            above_least=True,
            per_run=True,
        ),
    )
    shared_microseconds = 200
    positions: Array

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        return "swarm_size must be at least 4" if settings.swarm_size < 4 else None

    def __init__(self, group: Group, start: Array) -> None:
        super().__init__(group, start)
        runs, size, n = start.shape
        self._full = n <= MAX_FULL_DIMENSIONS
        low, high = group.bounds or (start.min(axis=(1, 2))[:, None], start.max(axis=(1, 2))[:, None])
        widths = np.broadcast_to(high - low, (runs, n)).astype(float)
        self.positions, self.mean, self.d = (
            start.copy(),
            start[:, 0].astype(float),
            widths / widths.max(1, keepdims=True),
        )
        self.sigma = group.each("initial_sigma")[:, None] * widths.max(1, keepdims=True)
        self.p_sigma, self.p_c, self.generation = np.zeros((runs, n)), np.zeros((runs, n)), np.zeros(runs, int)
        self.b = np.tile(np.eye(n if self._full else 1), (runs, 1, 1))
        self.c = self.b * self.d[:, None] ** 2 if self._full else self.d**2
        self._random = group.uniforms("samples", (2, (size * n + 1) // 2))

        w = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
        mu, mu_negative = (part.sum() ** 2 / (part @ part) for part in (w[w > 0], w[w < 0]))
        self._c_sigma, self._c_c = (mu + 2) / (n + mu + 5), (4 + mu / n) / (n + 4 + 2 * mu / n)
        self._d_sigma = 1 + 2 * max(0, math.sqrt((mu - 1) / (n + 1)) - 1) + self._c_sigma
        faster = 1 if self._full else (n + 2) / 3
        self._c_1 = c_1 = faster * 2 / ((n + 1.3) ** 2 + mu)
        self._c_mu = c_mu = min(1 - c_1, faster * 2 * (0.25 + mu - 2 + 1 / mu) / ((n + 2) ** 2 + mu))
        negative = min(1 + c_1 / c_mu, 1 + 2 * mu_negative / (mu + 2), (1 - c_1 - c_mu) / (n * c_mu))
        self._mu, self._weights = mu, np.where(w > 0, w / w[w > 0].sum(), negative * w / -w[w < 0].sum())
        self._chi = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
        self._decompose_every = max(1, int(1 / (n * (c_1 + c_mu))))

    def _rotated(self, rows: Array, back: bool = False) -> Array:
        return rows @ (self.b if back else self.b.mT) if self._full else rows

    def ask(self) -> Array:
        (runs, size, n), uniforms = self.positions.shape, self._random.draw()
        radius, angle = np.sqrt(-2 * np.log1p(-uniforms[:, 0])), (2 * np.pi * uniforms[:, 1]).astype(np.float32)
        normal = np.hstack([radius * np.cos(angle), radius * np.sin(angle)])  # Box and Muller
        self._z = normal[:, : size * n].reshape(runs, size, n).astype(float)
        self._y = self._rotated(self._z * self.d[:, None])
        self.positions[:] = self.mean[:, None] + self.sigma[:, None] * self._y
        self._asked = self.positions.copy()
        return self.positions

    def _take_repairs(self) -> None:
        """A sample that was moved onto a bound counts as it was evaluated, at a limited length (Hansen 2011)."""
        if (moved := (self.positions != self._asked).any(axis=2, keepdims=True)).any():
            n, y = self.mean.shape[1], (self.positions - self.mean[:, None]) / self.sigma[:, None]
            z = self._rotated(y, back=True) / self.d[:, None]
            shrink = np.minimum(1, (math.sqrt(n) + 2 * n / (n + 2)) / np.sqrt(np.vecdot(z, z)))[:, :, None]
            self._y, self._z = np.where(moved, shrink * y, self._y), np.where(moved, shrink * z, self._z)

    def tell(self, errors: Array) -> bool:
        self.remember(self.positions, errors)
        self._take_repairs()
        y, z, n, c_sigma, c_c = self._y, self._z, self.mean.shape[1], self._c_sigma, self._c_c
        weights = self._weights[errors.argsort(axis=1, kind="stable").argsort(axis=1)]
        parents = weights.clip(0)[:, None]
        y_w, z_w = (parents @ y)[:, 0], self._rotated(parents @ z)[:, 0]
        self.generation += 1
        self.mean += self.sigma * y_w

        self.p_sigma += math.sqrt(c_sigma * (2 - c_sigma) * self._mu) * z_w - c_sigma * self.p_sigma
        length = np.sqrt(np.vecdot(self.p_sigma, self.p_sigma))[:, None] / self._chi
        h = length < (1.4 + 2 / (n + 1)) * math.sqrt(1 - (1 - c_sigma) ** (2 * int(self.generation[0])))
        self.p_c += h * math.sqrt(c_c * (2 - c_c) * self._mu) * y_w - c_c * self.p_c
        self.sigma[:] = (self.sigma * np.exp(np.minimum(1, c_sigma / self._d_sigma * (length - 1)))).clip(*SIGMA_RANGE)

        weights = self._c_mu * np.where(weights < 0, weights * n / np.fmax(np.vecdot(z, z), 1e-9), weights)
        kept = 1 + self._c_1 * (~h * c_c * (2 - c_c) - 1) - self._c_mu * self._weights.sum()
        steps = np.concatenate([y, self.p_c[:, None]], axis=1)  # the rank-one update is one more step
        weighted = np.pad(weights, ((0, 0), (0, 1)), constant_values=self._c_1)[:, :, None] * steps
        self.c *= kept[:, None] if self._full else kept
        self.c += weighted.mT @ steps if self._full else (weighted * steps).sum(axis=1)
        if not self._full or self.generation[0] % self._decompose_every == 0:
            self._decompose()
        return True

    def _decompose(self) -> None:
        variances = self.c
        if self._full:
            variances, self.b[:] = np.linalg.eigh(np.nan_to_num(self.c, posinf=0, neginf=0))
        self.d[:] = np.sqrt(np.fmax(variances, variances.max(axis=1, keepdims=True) / MAX_CONDITION).clip(1e-200))
