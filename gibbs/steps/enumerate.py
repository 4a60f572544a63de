"""`Enumerate`: a Gibbs step for each element of a discrete array in turn."""

import math
from dataclasses import replace

import numpy as np

from gibbs.distributions import Categorical, Distribution
from gibbs.distributions.numerics import where
from gibbs.engine.plan import gaps_of
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given, conditional_density
from gibbs.model.fields import read_only
from gibbs.model.graph import Graph
from gibbs.model.support import fixed_support
from gibbs.steps.general import General, LogDensity
from gibbs.steps.independence import find_colouring, with_element
from gibbs.steps.indicators import regression_on, switching
from gibbs.steps.named import NamedStep
from gibbs.types import Ints, Rng, Value

MOST_VALUES = 20  # of each element. With more, a slice step evaluates the joint less often


class Enumerate(NamedStep):
    """Draw each element of a finite discrete array in turn, by weighing each of its values with the joint.

    The elements may depend on one another. Those that don't are drawn together, and indicators that switch a normal
    regression's columns take a shortcut.
    """

    def bind(self, graph: Graph) -> Update:
        name = self.variables[0]
        count = count_values(graph, name)
        if len(self.variables) > 1 or count == math.inf:
            raise GibbsError(f"{self} needs one array whose elements have finitely many values. Use Slice.")
        if regression := regression_on(graph, name):
            return switching(graph, name, regression)
        if has_fixed_values(graph, name) and (colouring := find_colouring(graph, name)):
            lowest = int(np.min(graph.distribution(name).support[0]))
            return replace(_Weighing(name, lowest, int(count)).moving(graph, name, colouring), acceptance=None)
        return self.in_turn(graph)

    def in_turn(self, graph: Graph) -> Update:
        """The update with no shortcut."""
        name = self.variables[0]
        (density, given), count = conditional_density(graph, name), count_values(graph, name)

        def update(rng: Rng, x: Ints, free: Ints, prior: Distribution, given: Given) -> Ints:
            lower, upper = prior.bounds()
            values = np.arange(int(np.min(lower)), int(np.max(upper)) + 1)
            logs, height, x = np.empty(len(values)), density(x, given), x.copy()
            for i in free:
                for k in range(len(values)):
                    value = int(values[k])
                    logs[k] = height if value == x.ravel()[i] else density(with_element(x, i, value), given)
                if logs.max() > -math.inf:  # from an impossible start, another element may have to move first
                    k = Categorical(logits=logs).draw(rng)
                    x.ravel()[i], height = values[k], logs[k]
            return x

        gaps = gaps_of(graph, name)
        free = read_only(np.arange(np.size(graph.example[name]))) if gaps is None else gaps
        return Update(update, ("rng", name, free, graph.pieces([name])[-1].law, given), cost=60 * count * len(free))


class _Weighing(General):
    """The same draw, for many independent elements at once."""

    def __init__(self, name: str, lowest: int, count: int) -> None:
        super().__init__(name)

        def move(
            log_f: LogDensity, given: Given, x0: Value, total: Value, w: Value, rng: Rng, size: int | None, tuning: bool
        ) -> tuple[Value, Value]:
            # Offer each other value in turn, and take it with its share of the weight so far.
            x, height = x0, total
            for step in range(1, count):
                other = lowest + (x0 - lowest + step) % count
                own = log_f(other, given)
                total = np.logaddexp(total, own)
                taken = own > total - rng.standard_exponential(size)
                x, height = where(taken, other, x), where(taken, own, height)
            return x, height

        self.move = move  # type: ignore[method-assign, assignment]


def has_fixed_values(graph: Graph, name: str) -> bool:
    """Whether a variable's bounds are finite, and the same at every state."""
    return all(np.isfinite(end).all() for end in fixed_support(graph, name))


def count_values(graph: Graph, name: str) -> float:
    """How many values each element of a discrete array may take; infinite for any other variable."""
    prior = graph.distribution(name)
    if not prior.discrete or prior.axes or not np.size(graph.example[name]) or not np.ndim(graph.example[name]):
        return math.inf
    lower, upper = prior.support
    return float(np.max(upper) - np.min(lower) + 1)
