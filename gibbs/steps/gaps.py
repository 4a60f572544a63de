"""Drawing the missing entries of observed data, and leaving the others as they are."""

import numpy as np

from gibbs.distributions import MultivariateNormal
from gibbs.distributions.base import Distribution
from gibbs.distributions.frozen import as_distribution
from gibbs.distributions.numerics import where
from gibbs.engine.values import keep_observed, put_gaps
from gibbs.model.formula import Function
from gibbs.types import Array, Ints


def fill_gaps(distribution: Distribution, rng: np.random.Generator, value: Array, gaps: Ints) -> Array:
    """`value` with its gaps redrawn from a distribution for the whole variable, or for the gaps alone."""
    d = as_distribution(distribution)
    return filler(type(d), d.axes, len(d.size or ()))(d, rng, value, gaps)


def filler(family: type, item_axes: int, size_axes: int) -> Function:
    """The way to fill gaps from this kind of distribution."""
    if issubclass(family, MultivariateNormal):
        return _fill_normal
    if item_axes:
        return _fill_items
    return [_fill_from_gaps, _fill_from_either, _fill_from_whole][min(size_axes, 2)]


def _fill_from_gaps(d: Distribution, rng: np.random.Generator, value: Array, gaps: Ints) -> Array:
    return put_gaps(value, gaps, d.draw(rng, gaps))


def _fill_from_whole(d: Distribution, rng: np.random.Generator, value: Array, gaps: Ints) -> Array:
    return keep_observed(d.draw(rng, value), value, gaps)


def _fill_from_either(d: Distribution, rng: np.random.Generator, value: Array, gaps: Ints) -> Array:
    if d.size == value.shape[-1:]:
        return _fill_from_whole(d, rng, value, gaps)
    return _fill_from_gaps(d, rng, value, gaps)


def _fill_items(d: Distribution, rng: np.random.Generator, value: Array, gaps: Ints) -> Array:
    """Vectors or matrices, each of which must be missing as a whole."""
    k = value.shape[-1] ** d.axes
    for i in range(len(gaps)):
        if len(gaps) % k or gaps[i] != gaps[i - i % k] // k * k + i % k:
            raise ValueError("only part of a vector or matrix is missing; write a Draw step to impute it")
    return _fill_from_whole(d, rng, value, gaps)


def _fill_normal(normal: MultivariateNormal, rng: np.random.Generator, value: Array, gaps: Ints) -> Array:
    """Draw each row's gaps given the rest of that row: precision P[m, m], potential -P[m, o] (y - mean)[o]."""
    k = value.shape[-1]
    if normal.mean.shape[-1] != k:
        return put_gaps(value, gaps, normal.draw(rng).ravel())
    if normal.whitener.ndim > 3:
        raise ValueError("imputation takes one covariance matrix, or one for each row")
    table, mean = value.ravel().reshape((-1, k)).copy(), where(True, normal.mean, value).ravel().reshape((-1, k))
    whiteners, first = normal.whitener.ravel().reshape((-1, k, k)), 0
    while first < len(gaps):
        row = gaps[first] // k
        columns = gaps[first : np.searchsorted(gaps, (row + 1) * k)] % k
        table[row][columns] = mean[row][columns]
        whitener = whiteners[row % len(whiteners)]
        part = whitener[:, columns]  # P = whitener.T @ whitener
        potential = part.T @ (whitener @ (mean[row] - table[row]))
        table[row][columns] = mean[row][columns] + MultivariateNormal(
            potential=potential, precision=part.T @ part
        ).draw(rng)
        first += len(columns)
    return table.reshape(value.shape)
