"""Coordinates with no bounds, for any continuous variables: numbers, simplexes and covariance matrices."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gibbs.distributions import Dirichlet, Wishart
from gibbs.distributions.matrices import factor
from gibbs.distributions.numerics import ALMOST_ONE, TINY
from gibbs.errors import GibbsError
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.model.support import fixed_support, is_whole
from gibbs.steps.lines import LOGS, REALS, Line, line_for
from gibbs.types import Floats, Rng, Shape, Value


class Chart(NamedTuple):
    """How a variable is written as a point: a vector of real numbers."""

    size: int
    to_point: Function  # of the value and a generator
    to_value: Function  # gives the value, and the log Jacobian


def coordinates(graph: Graph, names: Sequence[str], step: str) -> tuple[int, tuple[Formula, ...], Function]:
    """Of these variables together: the size of their point, its parts, and the function from it to their values."""
    for name in names:
        if name in graph.sequences and is_whole(graph, name):
            raise GibbsError(f"{step} can't move a sequence of simplexes or matrices. Write a Draw step for `{name}`.")
        if name in graph.missing or graph.distribution(name).discrete:
            raise GibbsError(f'{step} moves only continuous parameters. Use Slice("{name}") for `{name}`.')
    charts = {name: _chart_of(graph, name) for name in names}
    parts = tuple(Formula(chart.to_point, (name, "rng")) for name, chart in charts.items())
    return sum(chart.size for chart in charts.values()), parts, _joined([*charts.values()])


def _chart_of(graph: Graph, name: str) -> Chart:
    prior, shape = graph.distribution(name), np.shape(graph.example[name])
    if isinstance(prior, Dirichlet):
        item = Chart(shape[-1] - 1, _from_simplex, _to_simplex)
    elif isinstance(prior, Wishart):
        item = Chart(shape[-1] * (shape[-1] + 1) // 2, _from_covariance, _to_covariance)
    else:
        lower, upper = fixed_support(graph, name)
        line = line_for(False, lower, upper)
        if line is REALS and np.ndim(lower + upper) == 0 and lower != 0 and math.isfinite(lower + upper):
            line = _between(float(lower), float(upper))
        line = LOGS if line is REALS and np.all(lower >= 0) else line
        if line is REALS and shape:
            return Chart(math.prod(shape), lambda x, rng: x.flatten(), lambda point: (point.copy().reshape(shape), 0.0))
        item = _number(line)
    return item if len(shape) == prior.axes else _each(item, shape, prior.axes)


def _joined(charts: Sequence[Chart]) -> Callable[[Floats], tuple[tuple[Value, ...], float]]:
    """`to_value` for several variables, whose points lie end to end: the first, and then the rest."""
    if not charts:
        return lambda point: ((), 0.0)
    size, first, rest = charts[0].size, charts[0].to_value, _joined(charts[1:])

    def to_values(point: Floats) -> tuple[tuple[Value, ...], float]:
        (value, a), (others, b) = first(point[:size]), rest(point[size:])
        return (value,) + others, a + b  # noqa: RUF005

    return to_values


@functools.cache
def _number(line: Line) -> Chart:
    to_point, to_value, log_jacobian = line
    return Chart(1, lambda x, rng: np.full(1, to_point(x, rng)), lambda p: (to_value(p[0]), log_jacobian(p[0])))


@functools.cache
def _between(lower: float, upper: float) -> Line:
    """By tanh, which opens up the ends. An autoregression's φ can come very near one."""
    middle, half = (lower + upper) / 2, (upper - lower) / 2
    return (
        lambda x, rng: math.atanh(min(max((x - middle) / half, -ALMOST_ONE), ALMOST_ONE)),
        lambda point: middle + half * math.tanh(point),
        lambda point: -2 * (abs(point) + math.log1p(math.exp(-2 * abs(point)))),
    )


def _each(item: Chart, shape: Shape, axes: int) -> Chart:
    """The chart of an array of such items."""
    size, item_to_point, item_to_value = item
    count = math.prod(shape[: len(shape) - axes])
    listed = (count, *shape[len(shape) - axes :])

    def to_point(x: Floats, rng: Rng) -> Floats:
        points, items = np.empty((count, size)), x.copy().reshape(listed)
        for i in range(count):
            points[i] = item_to_point(items[i], rng)
        return points.ravel()

    def to_value(point: Floats) -> tuple[Floats, float]:
        items, total = np.empty(listed), 0.0
        for i in range(count):
            items[i], log_jacobian = item_to_value(point[i * size : (i + 1) * size])
            total += log_jacobian
        return items.reshape(shape), total

    return Chart(count * size, to_point, to_value)


def _from_simplex(x: Floats, rng: Rng) -> Floats:
    """Each probability's log ratio to the last."""
    return np.log(x[:-1] + TINY) - math.log(x[-1] + TINY)


def _to_simplex(point: Floats) -> tuple[Floats, float]:
    logs = np.concatenate((point, np.zeros(1)))
    logs = logs - logs.max()
    logs = logs - math.log(np.exp(logs).sum())
    return np.exp(logs) + TINY, logs.sum()


def _from_covariance(x: Floats, rng: Rng) -> Floats:
    """The Cholesky factor, row by row, with the logs of its diagonal."""
    lower = factor(x)
    return np.array([np.log(lower[i, j]) if i == j else lower[i, j] for i in range(len(x)) for j in range(i + 1)])


def _to_covariance(point: Floats) -> tuple[Floats, float]:
    k = int(math.sqrt(2 * len(point)))
    lower, log_jacobian = np.zeros((k, k)), 0.0
    for i in range(k):
        row = point[i * (i + 1) // 2 :]
        for j in range(i):
            lower[i, j] = row[j]
        lower[i, i] = np.exp(row[i])
        log_jacobian += (k - i + 1) * row[i]
    return lower @ lower.T, log_jacobian
