"""`Stretch`: several variables scaled by one common factor c.

A probit's latent data pin its coefficients and cut points, and the reverse. The observations see only their order, so
all can grow or shrink at once. That is parameter expansion (Liu and Wu 1999). The factor is drawn from the joint times
the Jacobian, by slice sampling log c (Liu and Sabatti 2000).
"""

import numpy as np

from gibbs.distributions import Dirichlet, Wishart
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.steps.densities import stable_density
from gibbs.steps.named import JointStep, as_result
from gibbs.steps.slice import Slice
from gibbs.types import Floats, Rng, Several

TUNED, WIDTH = range(2)  # in a step's memory


class Stretch(JointStep):
    """Multiply these variables by one random factor. Other steps must update them too."""

    def bind(self, graph: Graph) -> Update:
        density, given = stable_density(graph, self.variables)
        for name in self.variables:
            prior = graph.distribution(name)
            if name in graph.missing or prior.discrete or isinstance(prior, Dirichlet | Wishart):
                raise GibbsError(f"{self} can't scale `{name}`. It takes only real parameters, and arrays of them.")
        scaled, finish = _scaler(len(self.variables)), as_result(len(self.variables))
        size = graph.size_of(self.variables)
        slice_move: Function = Slice.move
        tuned = Slice.tuned

        def log_f(log_c: float, held: tuple[Several, Given]) -> float:
            return float(density(scaled(held[0], np.exp(log_c)), held[1]) + size * log_c)

        def update(rng: Rng, values: Several, given: Given, memory: Floats, tuning: bool) -> object:
            held = values, given
            log_c, _ = slice_move(log_f, held, 0.0, log_f(0.0, held), memory[WIDTH], rng, None, tuning)
            if tuning:
                memory[WIDTH] = tuned(memory[WIDTH], log_c, memory[TUNED])
                memory[TUNED] += 1
            return finish(scaled(values, np.exp(log_c)))

        return Update(update, ("rng", self.variables, given), memory=np.array([0, 0.5]), cost=600)


def _scaler(count: int) -> Function:
    """The function that multiplies this many values by c: the last, after the rest."""
    if not count:
        return lambda values, c: ()
    rest, last = _scaler(count - 1), count - 1
    return lambda values, c: rest(values, c) + (c * values[last],)  # noqa: RUF005
