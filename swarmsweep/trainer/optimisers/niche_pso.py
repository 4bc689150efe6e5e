"""NichePSO (Brits, Engelbrecht and van den Bergh 2002): sub-swarms form where particles come to rest.

R runs, S particles, G places for sub-swarms. `niche` (R, S) holds each particle's sub-swarm, or MAIN.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import SWARM_SIZE, Group
from swarmsweep.trainer.optimisers import controls
from swarmsweep.trainer.optimisers.gcpso import SEARCH, Gcpso

MAIN = -1
HISTORY = 3
SAME_PLACE = 1e-3  # of the range: sub-swarms this close merge, however small they are
START_SPEED = 0.05  # of the range: a particle that heeds only itself would never leave its start without it

# fmt: off
NICHING = (
    Parameter("niche_threshold", float, 1e-4, "a particle whose last three errors deviate by less founds a niche",
              least=0, above_least=True, per_run=True),
    Parameter("merge", str, "scatter", "when niches meet, scatter the worse one's particles, or unite the two as "
              "Brits does", choices=("scatter", "unite")),
    Parameter("max_radius", float, 0.01, "a niche merges and absorbs within at most this share of the range",
              least=0, above_least=True, optional=True, per_run=True, none_is_infinite=True),
)
# fmt: on


def _distances(first: Array, second: Array) -> Array:
    """(R, m, n) between (R, m, dimensions) and (R, n, dimensions). In float32 the squares would cancel badly."""
    first, second = first.astype(np.float64), second.astype(np.float64)
    squares = np.vecdot(first, first)[:, :, None] + np.vecdot(second, second)[:, None] - 2 * first @ second.mT
    return np.sqrt(np.maximum(squares, 0))


def _places(settings: Settings) -> int:
    return int(settings.ensemble_size if settings["merge"] == "scatter" else settings.swarm_size // 2)


class NichePso(Gcpso):
    state: ClassVar[tuple[str, ...]] = (*Gcpso.state, "niche", "history", "scattered", "niches")
    parameters: ClassVar[tuple[Parameter, ...]] = (
        *(SWARM_SIZE, controls.INERTIA, controls.C1, controls.C2, controls.V_MAX, controls.INERTIA_END),
        *(*SEARCH, *NICHING),
    )
    defaults: ClassVar[Mapping[str, Any]] = {
        **{"swarm_size": 30, "inertia": 0.7, "inertia_end": 0.2, "c1": 1.2, "c2": 1.2},
        **{"initial_rho": 0.1, "ensemble_size": 7},
    }
    makes_ensemble = True
    observes = ("niches",)
    shared_microseconds = 170

    def __init__(self, group: Group, start: Array) -> None:
        runs, particles, dimensions = start.shape
        self._members, self._scatters = group.settings.ensemble_size, group.shared("merge") == "scatter"
        swarms = _places(group.settings)
        super().__init__(group, start, swarms)
        self.niche = np.full((runs, particles), MAIN)
        self.history = np.full((runs, HISTORY, particles), np.nan)
        self.scattered = np.zeros((runs, particles), bool)
        self.niches = np.zeros(runs, np.int64)

        self._low = start.min(axis=1)
        self._span = start.max(axis=1) - self._low
        self._range = np.linalg.norm(self._span, axis=1)[:, None]
        self._max_radius = group.each("max_radius")[:, None] * self._range
        self._threshold = group.each("niche_threshold")[:, None]
        self._places = np.arange(swarms)[:, None]
        shares = group.uniforms("speed", (particles, dimensions)).draw()
        self.velocities[:] = START_SPEED * self._span[:, None] * (2 * shares - 1)

    @classmethod
    def working_bytes(cls, settings: Settings) -> int:
        """Each sub-swarm's distance to every particle and sub-swarm, in float64, three times over."""
        return int(3 * 8 * _places(settings) * (settings.swarm_size + _places(settings)))

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        if settings.swarm_size < 2 * settings.ensemble_size:
            return "a niche needs two particles, so swarm_size must be at least twice ensemble_size"
        return None

    def _swarm_leaders(self) -> tuple[Array, Array]:
        member = self.niche[:, None] == self._places
        errors = np.where(member, np.minimum(self.best_errors, np.finfo(self.rho.dtype).max)[:, None], np.inf)
        return self._first_particle[:, None] + errors.argmin(axis=2), member.any(axis=2)

    def _guides(self) -> tuple[Array, Array]:
        """The main swarm heeds only itself; a sub-swarm follows its leader."""
        leaders = np.take_along_axis(self._swarm_leaders()[0], self.niche, axis=1)
        return leaders, self._controls.c2 * (self.niche != MAIN)[:, :, None]

    def ask(self) -> Array:
        super().ask()
        if self.scattered.any():  # they start anew, on the random numbers of the move that this overrules
            runs, particles = self.scattered.nonzero()
            shares = self._random.last(runs, slice(None), particles)
            self.positions[runs, particles] = self._low[runs] + self._span[runs] * shares[:, 0]
            self.velocities[runs, particles] = START_SPEED * self._span[runs] * (2 * shares[:, 1] - 1)
            self.bests[runs, particles] = self.positions[runs, particles]
            self.best_errors[runs, particles] = np.inf
            self.history[runs, :, particles] = np.nan
            self.scattered[:] = False
        return self.positions

    def tell(self, errors: Array) -> bool:
        super().tell(errors)
        self.history[:, self.asked[0] % HISTORY] = errors
        leaders, existing = self._swarm_leaders()
        centres = self._flat_bests.take(leaders, axis=0)
        reach = _distances(centres, np.concatenate([self.positions, centres], axis=1))
        to_particles, between = np.split(reach, [self.niche.shape[1]], axis=2)
        radii = np.fmin(np.where(self.niche[:, None] == self._places, to_particles, 0).max(axis=2), self._max_radius)
        existing = self._merge(between, radii, existing)
        self._absorb(to_particles, radii * existing)
        self._create(existing)
        self.niches = existing.sum(axis=1)
        return True

    def _merge(self, between: Array, radii: Array, existing: Array) -> Array:
        """Each sub-swarm that meets a fitter one yields to it. Return those that are left."""
        reach: Array = radii[:, :, None] + radii[:, None]
        reach = np.maximum(reach, SAME_PLACE * self._range[:, None])
        near = between < reach
        near &= existing[:, :, None] & existing[:, None]
        near[:, self._places, self._places] = False
        if not near.any():
            return existing
        rank = self.record.argsort(axis=1, kind="stable").argsort(axis=1)
        near[:, self._places, self._places] = True
        absorbers = np.where(near, rank[:, None], len(self._places)).argmin(axis=2)
        left: Array = existing & (absorbers == self._places.T)
        if self._scatters:
            self.scattered = (self.niche != MAIN) & ~np.take_along_axis(left, self.niche, axis=1)
            self.niche[self.scattered] = MAIN
        else:
            for _ in range(len(self._places).bit_length()):  # an heir may have yielded in its turn
                absorbers = np.take_along_axis(absorbers, absorbers, axis=1)
            self.niche = np.where(self.niche == MAIN, MAIN, np.take_along_axis(absorbers, self.niche, axis=1))
        return left

    def _absorb(self, to_particles: Array, radii: Array) -> None:
        inside = (to_particles < radii[:, :, None]) & ((self.niche == MAIN) & ~self.scattered)[:, None]
        if inside.any():
            nearest = np.where(inside, to_particles, np.inf).argmin(axis=1)
            self.niche = np.where(inside.any(axis=1), nearest, self.niche)

    def _create(self, existing: Array) -> None:
        """Resting particles, the fittest first, each found a sub-swarm with their nearest free neighbour."""
        if existing.all():
            return
        resting = self.history.std(axis=1) < self._threshold
        while True:
            free = (self.niche == MAIN) & ~self.scattered
            able = (resting & free).any(axis=1) & (free.sum(axis=1) > 1) & ~existing.all(axis=1)
            if not len(runs := np.flatnonzero(able)):
                return
            founders = np.where(resting & free, self.best_errors, np.inf)[runs].argmin(axis=1)
            free[runs, founders] = False
            gaps = _distances(self.positions[runs, founders][:, None], self.positions[runs])[:, 0]
            partners = np.where(free[runs], np.nan_to_num(gaps, nan=1e308, posinf=1e308), np.inf).argmin(axis=1)
            places = existing[runs].argmin(axis=1)
            self.niche[runs, founders] = self.niche[runs, partners] = places
            existing[runs, places] = True
            self.rho[runs, places] = self._initial_rho[runs, 0]
            self.successes[runs, places] = self.failures[runs, places] = 0
            founder, partner = self.best_errors[runs, founders], self.best_errors[runs, partners]
            record: Array = np.minimum(founder, partner)
            self.record[runs, places] = record

    def best(self) -> tuple[Array, Array]:
        """The sub-swarms' bests, the fittest first; the best remaining personal bests fill a shortfall."""
        leaders, existing = self._swarm_leaders()
        follows = np.ones(self.niche.size, bool)
        follows[leaders[existing]] = False
        order = np.lexsort((self.best_errors, follows.reshape(self.niche.shape)))
        chosen = self._first_particle[:, None] + order[:, : self._members]
        return self._flat_bests.take(chosen, axis=0), self.best_errors.take(chosen)
