"""A model's parameters as one point that is free to be anywhere, so that a normal distribution can be fitted to it.

Each `back` gives the values at some points, and the log of the volume that a unit cube there maps to.
"""

from typing import NamedTuple

import numpy as np
import scipy

from gibbs.distributions import Dirichlet, Wishart
from gibbs.distributions.numerics import ALMOST_ONE, FLOOR
from gibbs.errors import GibbsError
from gibbs.model.graph import Graph
from gibbs.model.support import fixed_support
from gibbs.types import Array, Arrays, Floats, Rng, Values


class Numbers:
    """A positive number becomes its log, and one between two bounds its log odds."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.shape, self.name = np.shape(graph.example[name]), name
        self.lower, self.upper = (np.broadcast_to(end, self.shape) for end in fixed_support(graph, name))

    def to_line(self, x: Array, rng: Rng) -> Floats:
        rooms = np.array([x - self.lower, self.upper - x])
        if np.any(rooms <= FLOOR) or np.any((x == ALMOST_ONE) & (self.upper == 1)):
            raise GibbsError(f"some draws of `{self.name}` are at the edge of floating point")
        logs = np.where(rooms < np.inf, np.log(rooms), 0)
        return np.where(np.isfinite(self.lower) | np.isfinite(self.upper), logs[0] - logs[1], x)

    def back(self, u: Floats) -> tuple[Array, Floats]:
        u, lower, upper = u.reshape(len(u), *self.shape), self.lower, self.upper
        kinds = [np.isfinite(upper - lower), np.isfinite(lower), np.isfinite(upper)]
        x = [lower + (upper - lower) * scipy.special.expit(u), lower + np.exp(u), upper - np.exp(-u)]
        volumes = [np.log(upper - lower) + scipy.special.log_expit(u) + scipy.special.log_expit(-u), u, -u]
        return np.select(kinds, x, u), np.select(kinds, volumes, 0.0)


class WholeNumbers(Numbers):
    """Each is spread evenly over the values that round to it."""

    def to_line(self, x: Array, rng: Rng) -> Floats:
        return x + rng.uniform(-0.5, 0.5, x.shape)

    def back(self, u: Floats) -> tuple[Array, Floats]:
        return np.rint(u).astype(int).reshape(len(u), *self.shape), 0 * u


class Shares(Numbers):
    """Probabilities become the logs of their ratios to the last."""

    def to_line(self, x: Array, rng: Rng) -> Floats:
        if np.any(x <= FLOOR):
            raise GibbsError(f"some draws of `{self.name}` are at the edge of floating point")
        return np.log(x[..., :-1] / x[..., -1:])

    def back(self, u: Floats) -> tuple[Array, Floats]:
        u = u.reshape(len(u), *self.shape[:-1], self.shape[-1] - 1)
        logs = scipy.special.log_softmax(np.concatenate([u, np.zeros((*u.shape[:-1], 1))], axis=-1), axis=-1)
        return np.exp(logs), logs


class Matrices(Numbers):
    """A covariance becomes its Cholesky factor, with the logs of the diagonal."""

    def to_line(self, x: Array, rng: Rng) -> Floats:
        i, j = np.tril_indices(self.shape[-1])
        entries = np.linalg.cholesky(x)[..., i, j]
        return np.where(i == j, np.log(np.abs(entries)), entries)

    def back(self, u: Floats) -> tuple[Array, Floats]:
        k, root = self.shape[-1], np.zeros((len(u), *self.shape))
        i, j = np.tril_indices(k)
        u = u.reshape(*root.shape[:-2], -1)
        root[..., i, j] = np.where(i == j, np.exp(u), u)
        return root @ root.mT, np.where(i == j, np.log(2) + (k - i + 1) * u, 0.0)


class Gaps(NamedTuple):
    """The missing entries of some data, whose other entries stay as they are."""

    inner: Numbers
    mask: Array
    data: Array

    def to_line(self, x: Array, rng: Rng) -> Floats:
        return self.inner.to_line(x[:, self.mask], rng)

    def back(self, u: Floats) -> tuple[Array, Floats]:
        whole = np.repeat(self.data[None], len(u), axis=0)
        whole[:, self.mask], volume = self.inner.back(u)
        return whole, volume


def _kind(graph: Graph, name: str, last: Values) -> Numbers | Gaps:
    law = graph.distribution(name)
    kind = Shares if isinstance(law, Dirichlet) else Matrices if isinstance(law, Wishart) else Numbers
    found = (WholeNumbers if law.discrete else kind)(graph, name)
    if not np.ndim(mask := graph.missing.get(name, True)):
        return found
    found.shape, found.lower, found.upper = (int(np.sum(mask)),), found.lower[mask], found.upper[mask]
    return Gaps(found, np.asarray(mask), last[name])


class Line:
    """The map for several variables. Their draws lie along the first axis."""

    @np.errstate(all="ignore")
    def __init__(self, graph: Graph, names: list[str], last: Values, rng: Rng) -> None:
        self.kinds, self.rng = {name: _kind(graph, name, last) for name in names}, rng
        self.ends = np.cumsum([kind.to_line(np.asarray(last[n])[None], rng).size for n, kind in self.kinds.items()])

    @np.errstate(all="ignore")
    def points(self, draws: Arrays) -> Floats:
        """A row for each draw."""
        parts = [kind.to_line(draws[name], self.rng) for name, kind in self.kinds.items()]
        return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)

    @np.errstate(all="ignore")
    def back(self, points: Floats) -> tuple[Arrays, Floats]:
        """The draws, and the log Jacobians."""
        draws, jacobian = {}, np.zeros(len(points))
        for (name, kind), u in zip(self.kinds.items(), np.split(points, self.ends[:-1], axis=1), strict=True):
            draws[name], volume = kind.back(u)
            jacobian += volume.reshape(len(u), -1).sum(axis=1)
        return draws, jacobian
