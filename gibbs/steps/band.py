"""Coefficients in a line, such as a sequence's, where each row involves only a few neighbours.

Their precision matrix Q = D'WD is then a band, and so is its Cholesky factor L, so all that follows takes linear time
(Rue 2001). A band is stored as `band[i, k]`, the entry k below the diagonal in column i.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
import scipy

from gibbs.model.fields import read_only
from gibbs.steps.levels import NONE, Level, Response, grouped
from gibbs.types import Bools, Floats, Ints, Shape

WIDTHS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
PINNED = 1e200  # on the diagonal, this holds a coefficient still


class Band(NamedTuple):
    """Every `width`-th coefficient along the line has the same colour, so a row involves at most one of each."""

    positions: Ints  # shape (width, rows): where along the line that one is
    places: Ints  # where each of the flat coefficients is
    observed: Bools  # along the line
    order: Ints  # the rows, from the start of the line to its end


Layout = tuple[Ints, Ints, Bools, Ints]  # a Band, as a step gets it


def band_of(
    shapes: dict[str, Shape], observed: Bools, response: Response, widest: int
) -> tuple[list[Level], Band] | None:
    """Each colour as a level, and the layout; if some order of these variables' elements gives a narrow band."""
    times = np.concatenate([np.indices(shape)[0].ravel() for shape in shapes.values()])
    columns = np.concatenate([np.arange(math.prod(shape)) % math.prod(shape[1:]) for shape in shapes.values()])
    lines = [np.argsort(times, kind="stable")] + [np.lexsort((times, columns))] * bool(columns.any())  # or by chain
    for width in dict.fromkeys(min(width, len(times)) for width in WIDTHS if width <= widest):
        for line in lines:
            places, levels = np.argsort(line), []
            for colour in range(width):
                if not (level := grouped("", np.sort(line[colour::width])[None], len(line), response)):
                    break
                levels.append(level._replace(names=tuple(shapes)))
            else:
                found = np.ma.array(
                    [places[x.places[0, x.owner]] for x in levels], mask=[x.owner == NONE for x in levels]
                )
                first = np.minimum(found.min(axis=0).filled(0), len(line) - width)
                if np.all(found.max(axis=0).filled(0) < first + width):
                    positions = first + (np.arange(width)[:, None] - first) % width
                    return levels, Band(
                        *map(read_only, (positions, places, observed[line], np.argsort(first, kind="stable")))
                    )
    return None


def root(design: Floats, weights: Floats, layout: Layout, fixed: Bools) -> Floats:
    """L, given that the `fixed` coefficients stay as they are."""
    band = cross_products(design, weights, layout[0], len(fixed))
    np.copyto(band[:, 0], np.where(fixed, PINNED, band[:, 0]))
    lower = cholesky(band)
    if np.all(lower[:, 0] * lower[:, 0] > 1e-8 * band[:, 0]):
        return lower
    return _by_rotations(design, weights, layout, fixed)  # a tiny variance has swamped the other terms


def _by_rotations(design: Floats, weights: Floats, layout: Layout, fixed: Bools) -> Floats:
    """The same L without forming Q, which keeps twice the digits: each row is rotated into it (Givens)."""
    positions, _, _, order = layout
    width = len(design)
    lower, row = np.zeros((len(fixed), width)), np.zeros(width)
    for i in range(len(fixed)):
        lower[i, 0] = math.sqrt(PINNED) * fixed[i]
    for r in order:
        first = positions[0, r]
        for a in range(width):
            first = min(first, positions[a, r])
        for a in range(width):
            row[positions[a, r] - first] = math.sqrt(weights[r]) * design[a, r]
        for j in range(width):
            if row[j] != 0:
                i, length = first + j, math.hypot(lower[first + j, 0], row[j])
                cos, sin = lower[i, 0] / length, row[j] / length
                for k in range(width - j):
                    lower[i, k], row[j + k] = cos * lower[i, k] + sin * row[j + k], cos * row[j + k] - sin * lower[i, k]
    return lower


def whitened(lower: Floats, design: Floats, slopes: Floats, layout: Layout) -> Floats:
    """The gradient of the log density, along axes on which the coefficients are standard normal: L⁻¹D' slopes."""
    return solve_forward(lower, totals(design, slopes, layout[0], len(lower)))


def follow(design: Floats, w: Floats, slopes: Floats, layout: Layout, xi: Floats, change: Floats) -> float:
    """For `Carry`: find the change that takes the coefficients to ξ, and give the log Jacobian."""
    _, places, observed, _ = layout
    lower = root(design, w, layout, observed)
    gradient = whitened(lower, design, slopes, layout)
    if np.isnan(xi[0]):
        np.copyto(xi, -gradient)
    np.copyto(change, np.where(observed, 0.0, solve_backward(lower, xi + gradient))[places])
    return -float(np.sum(np.where(observed, 0.0, np.log(lower[:, 0]))))


# Compiled code has these five as loops.


def cross_products(design: Floats, weights: Floats, positions: Ints, size: int) -> Floats:
    """D'WD."""
    width = len(design)
    band = np.zeros(size * width)
    for a, b in itertools.combinations_with_replacement(range(width), 2):
        cells = np.minimum(positions[a], positions[b]) * width + np.abs(positions[a] - positions[b])
        np.add.at(band, cells, weights * design[a] * design[b])
    return band.reshape(size, width)


def totals(design: Floats, slopes: Floats, positions: Ints, size: int) -> Floats:
    """D' slopes."""
    return np.asarray(np.bincount(positions.ravel(), (design * slopes).ravel(), size), float)


def cholesky(band: Floats) -> Floats:
    """L; or NaN, if the matrix is not positive definite."""
    lower, failed = scipy.linalg.lapack.dpbtrf(band.T, lower=True)
    return np.asarray(lower.T * np.nan if failed else lower.T)


def solve_forward(lower: Floats, x: Floats) -> Floats:
    """L⁻¹x, from the first element to the last: the filtering pass."""
    return np.asarray(scipy.linalg.blas.dtbsv(lower.shape[1] - 1, lower.T, x, lower=True))


def solve_backward(lower: Floats, x: Floats) -> Floats:
    """The same for L', from the last element to the first: the sampling pass."""
    return np.asarray(scipy.linalg.blas.dtbsv(lower.shape[1] - 1, lower.T, x, lower=True, trans=True))
