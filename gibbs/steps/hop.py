"""`Hop`: many independent elements at once, by a few jumps of about the right length.

When elements move together, a slice step lasts as long as it does for the unluckiest. A Metropolis jump costs one
evaluation for them all, and does best if it is never short: Yang and Rodríguez (2013), "Searching for efficient Markov
chain Monte Carlo proposal kernels", PNAS 110.
"""

import numpy as np

from gibbs.distributions.numerics import where
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.steps.collapsing import Collapsing
from gibbs.steps.general import LogDensity
from gibbs.steps.slice import Slice
from gibbs.types import Rng, Value

JUMPS = 3
SLICED = 0.1  # of the sweeps, since a slice step finds its way at any scale
_slice_move: Function = Slice.move


class Hop(Collapsing):
    """Update an array's independent elements from the joint, by Metropolis jumps whose length `Slice` has tuned."""

    def moving(self, graph: Graph) -> Update:
        if self.variables[1:]:
            raise GibbsError(f"{self} takes one array. Give each its own step.")
        update = _Jumps(self.variables).bind(graph)
        return Update(update.function, update.reads, memory=update.memory, cost=update.cost)


class _Jumps(Slice):
    evaluations = 4

    @staticmethod
    def move(
        log_f: LogDensity, given: Given, x0: Value, height: Value, w: Value, rng: Rng, size: int | None, tuning: bool
    ) -> tuple[Value, Value]:
        if tuning or rng.random() < SLICED:
            return _slice_move(log_f, given, x0, height, w, rng, size, tuning)
        for _ in range(JUMPS):  # w is about four standard deviations, so these are a little over two, either way
            x1 = x0 + w * np.sign(rng.random(size) - 0.5) * (0.5 + 0.16 * rng.standard_normal(size))
            height1 = log_f(x1, given)
            accepted = height1 > height - rng.standard_exponential(size)
            x0, height = where(accepted, x1, x0), where(accepted, height1, height)
        return x0, height
