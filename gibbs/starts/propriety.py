"""Refusing a posterior that has no finite total. Floating point has edges, so its chains could look stationary.

Only an improper prior or a `Factor` can cause one. The joint is followed along a few paths to the ends of the
unknowns' ranges: if the mass in each further order of magnitude doesn't fall, the total is infinite.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from gibbs.errors import GibbsError, element
from gibbs.model.density import log_density
from gibbs.model.fields import as_data
from gibbs.model.graph import Graph
from gibbs.model.simulation import simulate
from gibbs.model.state import State
from gibbs.model.support import is_constraint
from gibbs.model.transforms import Scale, scale_of
from gibbs.types import Values

Path = Callable[[float], tuple[Values, float]]  # from a distance on the log scale to a state and its log Jacobian
DISTANCES = math.log(10) * np.array([4, 6, 8, 10, 12, 20, 40, 60])
NEAR = np.array([40.0, 80, 160, 320])  # as far as a variable can go if the model takes its exponential
MOST_PAIRED = 6
MOST_ELEMENTS = 50  # of one array, to follow singly
RUNAWAY = 1e30  # draws that span this ratio come from no proper posterior that is of any use
REMEDY = "Give it a proper prior, or add data that bound it."
IMPROPER = "The posterior is improper: its total is infinite as {}. " + REMEDY


def suspects(graph: Graph) -> list[str]:
    """The continuous unknowns that have an improper prior, or enter a factor."""
    weighed = {name for factor in graph.factors for name in graph.parents_of(factor)}
    priors = {name: graph.distribution(name) for name in graph.unknowns if name in graph.nodes}
    return [
        name
        for name, prior in priors.items()
        if (name in weighed or not prior.proper) and not (prior.discrete or prior.axes or name in graph.missing)
    ]


def refuse_improper(graph: Graph, values: State) -> None:
    """Raise if the mass doesn't fall along some path from these values."""
    labels = [n for n in graph.unknowns if n not in graph.missing and np.asarray(values[n]).dtype.kind == "i"]
    alike = {n: as_data(np.full(x.shape, x.flat[0])) for n in labels if (x := np.asarray(values[n])).size > 1}
    for state in [values, values | alike] if alike else [values]:  # with every label the same, some groups are empty
        for where, path, entries, near in _paths(graph, state):
            if _never_falls(graph, path, entries, near):
                raise GibbsError(IMPROPER.format(where))
    # Two coefficients may have to go together, as when a baseline group has no events. A ridge that is level both ways
    # is left to R-hat: it is a redundant parameter, and what the data do identify is still sampled rightly.
    real = [name for name in suspects(graph) if scale_of(graph, name) == Scale()]
    elements = [(name, index) for name in real for index in np.ndindex(np.shape(values[name]))][:MOST_PAIRED]
    for pair, sign in itertools.product(itertools.combinations(elements, 2), (1, -1)):
        ways = [partial(_in_step, values, pair, (side, side * sign)) for side in (1, -1)]
        if sum(_never_falls(graph, way, list(graph.nodes), None) for way in ways) == 1:
            raise GibbsError(IMPROPER.format(" and ".join(f"`{element(*one)}`" for one in pair) + " grow together"))


def refuse_runaways(graph: Graph, draws: Values) -> None:
    """Raise if a variable with an improper prior has wandered without limit, along some path that was not tried."""
    for name in (name for name in draws if name in graph.nodes and name in graph.unknowns):
        prior = graph.distribution(name)
        if not prior.proper and draws[name].size:
            sizes = np.abs(draws[name][:, draws[name].shape[1] // 2 :])
            low, high = np.quantile(sizes, [0.1, 0.9], axis=(0, 1))
            if np.any((high / RUNAWAY > low) & (low > 0) | (high > 1e140)):
                raise GibbsError(
                    f"The posterior is improper: `{name}` wanders over sizes from {low.min():.1g} to {high.max():.1g}. "
                    + REMEDY
                )


def _paths(graph: Graph, values: State) -> Iterator[tuple[str, Path, list[str], Path | None]]:
    """Each path in words, the path, the entries whose terms count along it, and the same path in plain units."""
    scales = {name: scale_of(graph, name) for name in suspects(graph)}
    arrays = [np.asarray(x) for x in graph.data.values() if not isinstance(x, tuple)]
    data = [np.abs(x[np.isfinite(x) & (x != 0)]) for x in arrays if x.dtype.kind in "if"]
    origin = max([0.0, *(abs(math.log(np.median(x))) for x in data if x.size)]) if scales else 0.0
    for name, scale in scales.items():
        children = graph.children(name)
        carried = [n for n in graph.descendants(name) if n in graph.drawn and n not in graph.missing]
        rest = [entry for entry in graph.nodes if entry not in carried]
        for index in list(np.ndindex(np.shape(values[name])))[:MOST_ELEMENTS]:
            for side, end in ((-1, scale.lower), (1, scale.upper)):
                where = f"`{element(name, index)}` goes to {end:g}"
                alone = partial(_to_an_end, values, name, index, scale, side, origin * (end == 0 or math.isinf(end)))
                near = None if scale.bounded else partial(_to_an_end, values, name, index, scale, side, 0)
                yield where, alone, [name, *children], near
                if carried:  # effects that shrink with their spread, so that their own terms integrate to 1
                    yield (
                        where,
                        partial(_carrying, graph, alone, carried),
                        rest,
                        near and partial(_carrying, graph, near, carried),
                    )
    unbounded = {name: scale for name, scale in scales.items() if scale.upper == math.inf}
    if sum(np.size(values[name]) for name in unbounded) > 1:
        for power in (0, 1, 2, -2):  # a positive one may stay, or go as an sd, a variance or a precision does
            where = f"{', '.join(f'`{name}`' for name in unbounded)} grow together"
            yield where, partial(_together, values, unbounded, power, origin), list(graph.nodes), None


def _to_an_end(
    values: State, name: str, index: tuple[int, ...], scale: Scale, side: int, origin: float, distance: float
) -> tuple[Values, float]:
    x, point = np.array(values[name]), origin + distance
    x[index] = scale.from_line(side * point) if scale.bounded else side * np.exp(point)
    if not scale.lower < x[index] < scale.upper:
        raise GibbsError("It has rounded to the end.")
    return values | {name: as_data(x)}, float(scale.log_jacobian(x[index])) if scale.bounded else point


def _in_step(
    values: State, elements: Iterable[tuple[str, tuple[int, ...]]], signs: Iterable[int], distance: float
) -> tuple[Values, float]:
    moved = dict(values)
    for (name, index), sign in zip(elements, signs, strict=True):
        x = np.array(moved[name])
        x[index] += sign * math.exp(distance)
        moved[name] = as_data(x)
    return moved, distance


def _carrying(graph: Graph, path: Path, carried: list[str], distance: float) -> tuple[Values, float]:
    values, jacobian = path(distance)
    return simulate(graph, np.random.default_rng(0), values, names=carried), jacobian


def _together(
    values: State, scales: dict[str, Scale], power: int, origin: float, distance: float
) -> tuple[Values, float]:
    moved, jacobian = dict(values), 0.0
    for name, scale in scales.items():
        stretch = (power if scale.bounded else 1) * (origin + distance)
        base = scale.lower if scale.bounded else 0
        moved[name] = as_data(base + (values[name] - base) * np.exp(stretch))
        jacobian += stretch * np.size(values[name])
    if all(np.array_equal(moved[name], values[name]) for name in scales):
        raise GibbsError("Nothing moves.")
    return moved, jacobian


def _never_falls(graph: Graph, path: Path, entries: list[str], near: Path | None) -> bool:
    """Whether the mass is level or rising over the last two stretches that floating point can follow."""
    heights = [density + jacobian for density, jacobian in _follow(graph, path, entries, DISTANCES)]
    if not heights and near and not any(map(partial(is_constraint, graph), set(entries) & set(graph.observed))):
        densities = [density for density, _ in _follow(graph, near, entries, np.log(NEAR))]
        return len(densities) >= 3 and math.isclose(*densities[-2:], rel_tol=1e-13)  # it has levelled off
    slopes = np.diff(heights) / np.diff(DISTANCES[: len(heights)])
    return len(slopes) >= 3 and bool(np.all(slopes[-2:] > -1e-7)) and max(map(abs, heights[-3:])) < 1e7


def _follow(graph: Graph, path: Path, entries: list[str], distances: Iterable[float]) -> Iterator[tuple[float, float]]:
    """The log density and the log Jacobian along a path, for as long as they are finite."""
    with contextlib.suppress(GibbsError):
        for distance in distances:
            values, jacobian = path(distance)
            density = log_density(graph, values, entries)
            if not math.isfinite(density):
                return
            yield density, jacobian
