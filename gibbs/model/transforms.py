"""Each variable on the whole real line: the log of a positive number, the log odds of a bounded one."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from gibbs.distributions import Dirichlet
from gibbs.distributions.numerics import TINY
from gibbs.model.graph import Graph
from gibbs.model.support import fixed_support
from gibbs.types import Value


class Scale(NamedTuple):
    """The bounds that hold for all of a continuous variable's elements, at every state."""

    lower: float = -math.inf
    upper: float = math.inf

    @property
    def bounded(self) -> bool:
        """Whether it has a lower bound. An upper one alone is ignored."""
        return self.lower > -math.inf

    def to_line(self, x: Value) -> Value:
        """The point for a value."""
        return self._log_room(x, self.lower) - self._log_room(x, self.upper) if self.bounded else x

    def from_line(self, point: Value) -> Value:
        """The value at a point."""
        if self.bounded and self.upper < math.inf:
            return self.lower + (self.upper - self.lower) * scipy.special.expit(point)
        return self.lower + np.exp(point) if self.bounded else point

    def log_jacobian(self, x: Value) -> Value:
        """What each element adds to a log density when it is taken to the line, less a constant."""
        return self._log_room(x, self.lower) + self._log_room(x, self.upper) if self.bounded else np.zeros(np.shape(x))

    @staticmethod
    def _log_room(x: Value, end: float) -> Value:
        return np.log(np.abs(x - end) + TINY) if math.isfinite(end) else 0.0


def scale_of(graph: Graph, name: str) -> Scale:
    """A variable's scale. A discrete one keeps its own."""
    prior = graph.distribution(name)
    if prior.discrete or isinstance(prior, Dirichlet):
        return Scale() if prior.discrete else Scale(0.0)
    lower, upper = fixed_support(graph, name)
    return Scale(float(np.min(lower, initial=math.inf)), float(np.max(upper, initial=-math.inf)))
