"""Drawing the missing entries of observed data, and leaving the others as they are."""

from typing import Any

import numpy as np

from gibbs.distributions import Distribution, MultivariateNormal
from gibbs.distributions.frozen import as_distribution
from gibbs.errors import GibbsError
from gibbs.model.fields import read_only
from gibbs.model.formula import Formula, Program
from gibbs.model.graph import BAD_LUCK, Graph


def gap_positions(graph: Graph, name: str) -> str:
    """Add the flat positions of a variable's missing entries to the data; gives their name there."""
    key = f"<gaps in {name}>"
    graph.data[key] = read_only(np.flatnonzero(graph.missing[name]))
    return key


def fill_gaps(graph: Graph, program: Program, name: str, conditional: Formula) -> str:
    """The source that imputes `name` from a distribution for the whole variable, or for its gaps alone."""
    mask, rng = graph.missing[name], program.value("rng")
    distribution = program.call(*conditional)
    if not mask.ndim:
        return f"{program.use(_draw)}({distribution}, {rng})"
    try:
        example = as_distribution(conditional.at(graph.complete(graph.example))) if graph.example else None
    except (*BAD_LUCK, GibbsError):
        example = None  # the trial sweep reports it, with the inputs
    fill: Any = _fill_from_whole
    if isinstance(example, Distribution):
        if example.draw_shape != mask.shape and example.draw_shape in ((), (mask.sum(),)):
            fill = _fill_from_gaps
        elif isinstance(example, MultivariateNormal):
            fill = _fill_normal
        elif example.axes and (mask.any(axis=-1) != mask.all(axis=-1)).any():
            raise GibbsError(
                f"Part of a {type(example).__name__} draw is missing from `{name}`. Write a Draw step for it."
            )
    gaps = program.value(gap_positions(graph, name))
    return f"{program.use(fill)}({distribution}, {rng}, {program.value(name)}, {gaps})"


def _draw(distribution: Any, rng: np.random.Generator) -> Any:
    return as_distribution(distribution).draw(rng)


def take_gaps(value: Any, gaps: Any) -> Any:
    """The entries that were missing."""
    return value.ravel()[gaps]


def put_gaps(value: Any, gaps: Any, entries: Any) -> Any:
    """A copy of `value` with new entries in its gaps."""
    flat = value.ravel() + entries[0] * 0  # a copy, in a type that can hold both
    for i in range(len(gaps)):
        flat[gaps[i]] = entries[i]
    return flat.reshape(value.shape)


def keep_observed(new: Any, old: Any, gaps: Any) -> Any:
    """A step may return the whole variable, but it changes only the gaps."""
    if new.shape != old.shape:
        raise ValueError("a step for data with missing entries must return an array of the data's shape")
    return put_gaps(old, gaps, take_gaps(new, gaps))


def _fill_from_gaps(distribution: Any, rng: np.random.Generator, value: Any, gaps: Any) -> Any:
    return put_gaps(value, gaps, as_distribution(distribution).draw(rng, gaps))


def _fill_from_whole(distribution: Any, rng: np.random.Generator, value: Any, gaps: Any) -> Any:
    return keep_observed(as_distribution(distribution).draw(rng, value), value, gaps)


def _fill_normal(normal: Any, rng: np.random.Generator, value: Any, gaps: Any) -> Any:
    """Draw each row's gaps given the rest of that row: precision P[m, m], potential -P[m, o] (y - mean)[o]."""
    k = value.shape[-1]
    result = value.ravel().copy()
    mean = (np.zeros(value.shape) + normal.mean).ravel()
    whitens = normal.whiten.ravel().reshape((-1, k, k))
    first = 0
    while first < len(gaps):
        row, last = gaps[first] // k, first
        while last < len(gaps) and gaps[last] // k == row:
            last += 1
        whiten = whitens[row % len(whitens)]
        columns = np.empty((last - first, k))  # of whiten, one for each gap
        for i in range(first, last):
            result[gaps[i]] = mean[gaps[i]]
            for j in range(k):
                columns[i - first, j] = whiten[j, gaps[i] % k]
        z = whiten @ (result[row * k : (row + 1) * k] - mean[row * k : (row + 1) * k])
        shift = MultivariateNormal(potential=columns @ z, precision=columns @ columns.T).draw(rng)
        for i in range(first, last):
            result[gaps[i]] -= shift[i - first]
        first = last
    return result.reshape(value.shape)
