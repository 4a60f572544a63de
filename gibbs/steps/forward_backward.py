"""`ForwardBackward`: a sequence of discrete states, drawn whole by forward filtering and backward sampling.

Going forward, find the weight of each state at time t, given the observations up to t:

    filtered[t, j] = evidence[t, j] × Σ_i filtered[t - 1, i] × transition[i, j]

Going back, draw each state given the one after it, with weights filtered[t, i] × transition[i, z[t + 1]]. All these
are kept as logs, since a state can be too unlikely for floating point and still turn out to be the true one.
"""

import numpy as np

from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given
from gibbs.model.fields import read_only
from gibbs.model.graph import Graph
from gibbs.steps.collapsing import Collapsing
from gibbs.steps.tables import NoTables, tables_of
from gibbs.types import Bools, Floats, Ints, Rng


def filter_forward(evidence: Floats, transitions: Floats, which: Ints) -> Floats:
    """The log weights of each state at each time. `transitions[which[t]]` leads into time t."""
    filtered = evidence.copy()
    for t in range(1, len(filtered)):
        add_product(filtered[t], filtered[t - 1], transitions[which[t]])
    return filtered


def sample_backward(rng: Rng, filtered: Floats, transitions: Floats, which: Ints) -> Ints:
    """A path. With Gumbel noise added to some log weights, the largest is a draw by those weights."""
    noisy = filtered - np.log(rng.standard_exponential(filtered.shape))
    z = np.empty(len(filtered), np.int64)
    z[-1] = np.argmax(noisy[-1])
    for t in range(len(z) - 2, -1, -1):
        z[t] = largest_sum(noisy[t], transitions[which[t + 1], :, z[t + 1]])
    return z


def add_product(logs: Floats, vector: Floats, matrix: Floats) -> None:
    """Add log(exp(vector) @ exp(matrix)), in place."""
    logs += np.logaddexp.reduce(vector[:, None] + matrix)


def largest_sum(a: Floats, b: Floats) -> int:
    """Where a + b is largest."""
    return int((a + b).argmax())


class ForwardBackward(Collapsing):
    """Draw a `Markov` sequence of finitely many states, or a row of them, from its full conditional."""

    def moving(self, graph: Graph) -> Update:
        name = self.variables[0]
        try:
            if self.variables[1:]:
                raise NoTables("it takes one name")
            tabulate, reads, which, states = tables_of(graph, name)
        except NoTables as why:
            raise GibbsError(f"{self} can't be used, since {why}. Use Metropolis.") from why

        def draw(rng: Rng, z: Ints, observed: Bools, which: Ints, given: Given, memory: Floats, tuning: bool) -> Ints:
            evidence, transitions = tabulate(given)
            if np.isnan(evidence.sum() + transitions.sum()):  # some state is invalid somewhere, whatever z is
                return z.copy()
            old = z.reshape((len(z), -1)).T.ravel()  # several chains lie end to end
            for t in np.flatnonzero(observed):
                for j in range(evidence.shape[1]):
                    evidence[t, j] = 0.0 if j == old[t] else -np.inf
            new = sample_backward(rng, filter_forward(evidence, transitions, which), transitions, which)
            return new.reshape((-1, len(z))).T.copy().reshape(z.shape)

        shape = np.shape(graph.example[name])
        observed = read_only(~graph.missing.get(name, np.ones(shape, bool)).reshape(shape[0], -1).T.ravel())
        return Update(
            draw, ("rng", name, observed, which, reads), memory=np.zeros(0), cost=100 * states + 5 * len(which)
        )
