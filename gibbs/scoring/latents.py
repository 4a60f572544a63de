"""Integrating out an array that has an element for each observation, such as a mixture's labels or probit's z."""

import math
from functools import cached_property, partial
from math import inf

import numpy as np

from gibbs.distributions.truncation import log_mass
from gibbs.model.fields import as_data
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.model.many import Many
from gibbs.model.support import fixed_support
from gibbs.scoring.integrals import NoIntegral, interval, log_integral, log_sum
from gibbs.scoring.observations import Groups, scores
from gibbs.types import Array, Bools, Floats, Ints, Values


def is_certain(last: Many, node: str) -> bool:
    """Whether an observed variable follows from its parents for sure, as `Bernoulli(z > 0)` does."""
    return last.graph.distribution(node).discrete and not scores(last, node).any()


class Latents:
    """Arrays of one shape, parents first, whose elements at one position bear only on the items that they own.

    `owners` gives that position, or -1, for each item of the observed `nodes`.
    """

    def __init__(self, graph: Graph, last: Values, names: list[str], nodes: list[str], owners: Ints) -> None:
        self.graph, self.last, self.names, self.nodes, self.owners = graph, Many.of(graph, last), names, nodes, owners
        self.groups, self.shape = Groups(owners), np.shape(last[names[0]])
        self.only_bounded = all(is_certain(self.last, node) for node in nodes)  # the data say just where it lies

    @property
    def cost(self) -> int:
        """About how many times an integral evaluates the likelihood."""
        laws = map(self.graph.distribution, self.names)
        each = [min(np.max(d.support[1]) + 1, 50) if d.discrete else 50 for d in laws]
        return 10 if self.only_bounded and self._bounds_stay else int(np.prod(each))

    @np.errstate(all="ignore")
    def scores(self, many: Many, whole: bool) -> Floats:
        """The nodes' terms. Each position's integral stands in the place of its first item, and its others are 0."""
        integrals = self._integral(many, self.names)
        if self.groups.as_they_are:
            return integrals
        each = np.where(self.owners < 0, self._items(many), 0.0)
        each[:, self.groups.firsts] = integrals
        return each

    def _items(self, many: Many) -> Floats:
        each = [scores(many, node, strict=True) for node in self.nodes]
        return np.concatenate(each, axis=1) if each[1:] else each[0]

    def _integral(self, many: Many, names: list[str]) -> Floats:
        if not names:
            return self.groups.sums(self._items(many))
        name, *inner = names
        lower, upper = (self._of_prior(many, name, lambda d, x, i=i: d.support[i] + 0 * x) for i in (0, 1))

        def prior(at: Many) -> Floats:
            return self._owning(at.terms(name, strict=True))

        if self.graph.distribution(name).discrete:
            return log_sum(
                lambda k: prior(self._set(many, name, np.array([[k]]))),
                lambda k: self._integral(self._set(many, name, np.array([[k]])), inner),
                lower.min(),
                upper.max(),
            )
        if self.only_bounded and not inner:
            ends = self._fixed_ends if self._bounds_stay else self._ends(many, self._deep)
            return self._of_prior(many, name, lambda d, _, a, b: log_mass(d, a, b), *ends)

        def integrand(z: Floats) -> Floats:
            at = self._set(many, name, z)
            return prior(at) + self._integral(at, inner)

        return log_integral(integrand, lower, upper, self._start(name))

    def _owning(self, x: Array) -> Array:
        """Just the positions that own items, in a row for each draw."""
        x = x.reshape(len(x), -1)
        return x if x.shape[1] == len(self.groups.labels) else x[:, self.groups.labels]

    def _start(self, name: str) -> Array:
        return self._owning(self.last.value(name))

    def _whole(self, name: str, z: Array) -> Array:
        """The reverse. The other positions keep their last values."""
        if z.shape[1] < np.prod(self.shape):
            z, owning = np.repeat(self.last.value(name).reshape(1, -1).astype(z.dtype), len(z), axis=0), z
            z[:, self.groups.labels] = owning
        return z.reshape(len(z), *self.shape)

    def _set(self, many: Many, name: str, z: Array) -> Many:
        whole = self._whole(name, z)
        return many.having({name: whole}) if len(z) > 1 else many | {name: as_data(whole[0])}

    def _of_prior(self, many: Many, name: str, use: Function, *arrays: Floats) -> Floats:
        """`use(prior, zeros, *arrays)`, for the positions that own items."""
        zeros, wholes = np.zeros((1, *self.shape)), (self._whole(name, x) for x in arrays)
        found = self._owning(many.using(self.graph.nodes[name], len(self.shape), use, zeros, *wholes))
        return np.broadcast_to(found, (many.count, found.shape[1]))

    # Where the data say only that each element lies in an interval.

    @cached_property
    def _bounds_stay(self) -> bool:
        parents = {parent for node in self.nodes for parent in self.graph.parents_of(node)}
        return parents & set(self.graph.unknowns) == {self.names[-1]}

    def _allowed(self, many: Many, z: Floats) -> Bools:
        return self._integral(self._set(many, self.names[-1], z), []) > -inf

    @cached_property
    def _grid(self) -> list[Floats]:
        start = self._start(self.names[-1])
        return [0 * start + z for z in np.quantile(start, np.linspace(0, 1, 65))]

    def _ends(self, many: Many, *tries: Floats) -> list[Floats]:
        name = self.names[-1]
        room = (self._owning(end + np.zeros((1, *self.shape))) for end in fixed_support(self.graph, name))
        return interval(partial(self._allowed, many), [*tries, self._start(name), *self._grid], *room)

    @cached_property
    def _fixed_ends(self) -> list[Floats]:
        """At the last draw."""
        lower, upper = ends = self._ends(self.last)
        for z in self._grid:
            clear = ~(np.isclose(z, lower, 1e-6, 0) | np.isclose(z, upper, 1e-6, 0))
            if np.any(clear & (self._allowed(self.last, z) != (lower <= z) & (z <= upper))):
                raise NoIntegral("the values that give the data are not one interval")
        return ends

    @cached_property
    def _deep(self) -> Floats:
        """A point so far inside each interval that it should be allowed at other draws too."""
        lower, upper = np.clip(self._fixed_ends, self._grid[0], self._grid[-1])
        return (lower + upper) / 2


class HiddenStates(Latents):
    """A `Markov` sequence of finitely many states, summed out by the forward and backward recursions."""

    @property
    def cost(self) -> int:
        return 5 * self._states**2

    @property
    def _states(self) -> int:
        return int(self.graph.distribution(self.names[0]).support[1]) + 1

    @np.errstate(all="ignore")
    def scores(self, many: Many, whole: bool) -> Floats:
        """Each time's data given all the others; or if `whole`, given those before, so that they sum to the total."""
        name, k, odd = self.names[0], self._states, np.indices(self.shape)[0] % 2
        evidence: Floats = np.zeros((k, many.count, math.prod(self.shape)))
        moves = np.empty((k, k, many.count, *self.shape))  # from, to. At time 0, `from` makes no difference
        for i in range(k):
            evidence[i][:, self.groups.labels] = self._integral(many | {name: 0 * odd + i}, [])
            for j in range(k):
                each = (many | {name: np.where(odd, j, i)}).terms(name, strict=True).reshape(-1, *self.shape)
                moves[i, j, :, 1::2], moves[j, i, :, 0::2] = each[:, 1::2], each[:, 0::2]
        evidence, moves = np.moveaxis(evidence.reshape(moves.shape[1:]), 2, 0), np.moveaxis(moves, 3, 0)  # time first

        before, after = np.empty(evidence.shape), np.zeros(evidence.shape)
        before[0] = moves[0, 0]
        for t in range(1, len(before)):
            before[t] = np.logaddexp.reduce((before[t - 1] + evidence[t - 1])[:, None] + moves[t])
        for t in range(len(after) - 1, 0, -1) if not whole else ():
            after[t - 1] = np.logaddexp.reduce(moves[t] + (after[t] + evidence[t]), axis=1)
        others = before + after
        times = np.logaddexp.reduce(others + evidence, axis=1) - np.logaddexp.reduce(others, axis=1)
        each = np.where(self.owners < 0, self._items(many), 0.0)
        each[:, self.groups.firsts] = self._owning(np.moveaxis(times, 0, 1))
        return each
