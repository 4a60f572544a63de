"""The terms of the joint that score data, and how they are grouped into observations.

An *item* is a number that has a term of its own; or a vector or a matrix, in a family of those.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gibbs.distributions import MultivariateNormal
from gibbs.errors import GibbsError, element
from gibbs.model.graph import Graph
from gibbs.model.many import Many
from gibbs.model.state import ReadOnly
from gibbs.types import Array, Bools, Floats, Ints, Shape


def informed(graph: Graph) -> Graph:
    """The joint without forecasts, and anything else that no data depend on. Those integrate to 1."""
    kept = graph.ancestors([*with_data(graph), *graph.factors])
    nodes = ReadOnly({name: node for name, node in graph.nodes.items() if name in kept})
    return replace(graph, nodes=nodes, unknowns=tuple(name for name in graph.unknowns if name in kept))


def with_data(graph: Graph) -> list[str]:
    """The observed variables that hold at least one value."""
    return [n for n in graph.observed if np.size(graph.data[n]) and not np.all(graph.missing.get(n, False))]


def items_of(graph: Graph, name: str) -> Shape:
    """The shape of a variable's terms."""
    shape = np.shape(graph.example[name])
    return shape[: len(shape) - graph.distribution(name).axes]


def present(graph: Graph, name: str) -> Bools:
    """Which of an observed variable's items hold data, in a flat array."""
    count = int(np.prod(items_of(graph, name)))
    return ~np.asarray(graph.missing.get(name, np.zeros(count, bool)).reshape(count, -1).all(axis=1))


def scores(many: Many, name: str, strict: bool = False) -> Floats:
    """The log density of each of an observed variable's items, or 0 for a gap."""
    graph = many.graph
    if name not in graph.missing:
        return many.terms(name, strict)
    seen, gaps = present(graph, name), graph.missing[name]
    if graph.is_leaf(name) and gaps.reshape(len(seen), -1)[seen].any():
        return _partly_missing(many, name)
    return np.where(seen, many.terms(name, strict), 0.0)


def _partly_missing(many: Many, name: str) -> Floats:
    """What is left of a normal vector is normal, with those entries of the mean and the covariance."""
    graph = many.graph
    if not isinstance(graph.distribution(name), MultivariateNormal):
        raise GibbsError(f"Only part of an item of `{name}` is missing, so it can't be scored. Drop that item.")
    y = graph.data[name]
    seen = ~graph.missing[name]

    def marginal(d: MultivariateNormal, _: Array) -> Floats:
        # A gap becomes a standard normal of its own, at its mean, whose density is then taken out.
        cov = np.where(seen[..., None] & seen[..., None, :], d.cov, np.eye(y.shape[-1]))
        filled = MultivariateNormal(mean=d.mean, cov=cov).log_density(np.where(seen, y, d.mean))
        return np.asarray(filled + (~seen).sum(axis=-1) * np.log(2 * np.pi) / 2)

    each = many.using(graph.nodes[name], y.ndim, marginal, y[None], invalid=-np.inf)
    return np.broadcast_to(each, (many.count, *y.shape[:-1])).reshape(many.count, -1)


def rows_of(graph: Graph, name: str) -> Ints:
    """The row of each of a variable's items."""
    shape = items_of(graph, name) or (1,)
    return np.repeat(np.arange(shape[0]), int(np.prod(shape[1:])))


class Groups:
    """Sums of columns. `labels` gives each column's group, or -1 for none."""

    def __init__(self, labels: Ints) -> None:
        self.order = np.argsort(labels, kind="stable")[np.sum(labels < 0) :]
        self.labels, self.starts = np.unique(labels[self.order], return_index=True)
        self.firsts = self.order[self.starts]  # each group's first column
        self.as_they_are = np.array_equal(self.firsts, np.arange(len(labels)))

    def sums(self, x: Floats) -> Floats:
        """A column for each group, in the order of their labels."""
        return x if self.as_they_are else np.add.reduceat(x[:, self.order], self.starts, axis=1)


class Source(NamedTuple):
    """The observations that come from one variable."""

    name: str
    shape: Shape  # of its items, or of its rows
    places: Ints  # flat, within that shape


@dataclass(frozen=True)
class Observations:
    """What each column of a log likelihood stands for."""

    sources: list[Source]
    about: str  # what one observation is, and what is conditioned on
    digest: str  # equal for two runs just when they score the same values, grouped in the same way
    by_rows: bool

    def __len__(self) -> int:
        return sum(len(source.places) for source in self.sources)

    def label(self, column: int) -> str:
        """As in `y[17]`."""
        for name, shape, places in self.sources:
            if column < len(places):
                return element(name, np.unravel_index(places[column], shape))
            column -= len(places)
        raise IndexError(column)

    def spelt_out(self, column: int) -> str:
        """As in `y[17] (row 18)`."""
        name, _, inside = (label := self.label(column)).partition("[")
        return f"{label} (row {int(inside.rstrip(']').split(',')[0]) + 1})" if inside else name


def digest_of(graph: Graph, nodes: list[str], groups: Groups) -> str:
    """It leaves out the variables' names, which may differ between models."""
    tables = [np.reshape(graph.data[name], (len(present(graph, name)), -1)) for name in nodes]
    values = np.concatenate([table.ravel() for table in tables]).astype(float)
    items = np.repeat(np.arange(sum(map(len, tables))), np.concatenate([[t.shape[1]] * len(t) for t in tables]))
    columns = np.full(items[-1] + 1, -1)
    columns[groups.order] = np.searchsorted(groups.starts, np.arange(len(groups.order)), "right")
    counted = (columns[items] >= 0) & ~np.isnan(values)
    return hashlib.sha256((values[counted] + 0.0).tobytes() + columns[items][counted].tobytes()).hexdigest()
