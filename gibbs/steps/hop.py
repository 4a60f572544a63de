"""`Hop`: many independent elements at once, by a few jumps of about the right length.

When elements move together, a slice step lasts as long as it does for the unluckiest. A Metropolis jump costs one
evaluation for them all, and does best if it is never short: Yang and Rodríguez (2013), "Searching for efficient Markov
chain Monte Carlo proposal kernels", PNAS 110. Where the other variables have little say, an element's conditional is
close to its marginal, which the burn-in learns. Then one proposal from that does more than two jumps.
"""

import numpy as np

from gibbs.distributions.numerics import where
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.steps.collapsing import Collapsing
from gibbs.steps.general import Held, LogDensity
from gibbs.steps.groups import average_in
from gibbs.steps.slice import Slice
from gibbs.types import Floats, Rng, Value

JUMPS = 3
SLICED = 0.05  # of the sweeps, since a slice step finds its way at any scale
_slice_move: Function = Slice.move


class Hop(Collapsing):
    """Update an array's independent elements from the joint, by Metropolis jumps whose length `Slice` has tuned."""

    def moving(self, graph: Graph) -> Update:
        if self.variables[1:]:
            raise GibbsError(f"{self} takes one array. Give each its own step.")
        update = _Jumps(self.variables).bind(graph)
        return Update(update.function, update.reads, memory=update.memory, cost=update.cost)


class _Jumps(Slice):
    evaluations, room = 4, 3

    @staticmethod
    def move(
        log_f: LogDensity, given: Given, x0: Value, height: Value, w: Value, rng: Rng, size: int | None, tuning: bool
    ) -> tuple[Value, Value]:
        if size is None:  # the elements proved not to be independent
            return _slice_move(log_f, given, x0, height, w, rng, size, tuning)
        if size == 0:
            return x0, height
        centre, spread, sweeps = _marginals(given, x0, size, tuning)
        if tuning or rng.random() < SLICED:
            return _slice_move(log_f, given, x0, height, w, rng, size, tuning)
        is_marginal = sweeps >= 100 and np.mean(w > 4 * spread) > 0.8 and np.all(spread > 0)
        for jump in range(JUMPS - is_marginal):
            if is_marginal and jump == 0:
                z0, z1 = (x0 - centre) / (0.8 * spread), rng.logistic(0.0, 1.0, size)
                x1, bias = centre + 0.8 * spread * z1, _log_logistic(z1) - _log_logistic(z0)
            else:  # w is about four standard deviations, so these are a little over two, either way
                x1 = x0 + w * np.sign(rng.random(size) - 0.5) * (0.5 + 0.16 * rng.standard_normal(size))
                bias = np.zeros(size)
            height1 = log_f(x1, given)
            accepted = height1 - bias > height - rng.standard_exponential(size)
            x0, height = where(accepted, x1, x0), where(accepted, height1, height)
        return x0, height


def _learnt(held: Held, points: Floats, size: int, tuning: bool) -> tuple[Floats, Floats, float]:
    """Each point's mean over the burn-in, and its mean distance from that; and how many sweeps they rest on."""
    room = held[4]
    centre, spread, sweeps = room[:size], room[size : 2 * size], room[-1]
    if tuning:
        average_in(centre, points, sweeps)
        average_in(spread, np.abs(points - centre), sweeps)
        room[-1] += 1
    return centre, spread, sweeps


_marginals: Function = _learnt


def _log_logistic(z: Floats) -> Floats:
    return -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z)))
