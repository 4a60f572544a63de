"""Sums within groups. Row i belongs to group `owner[i]`. A table has a line for each of some vectors of rows.

Numbers that come one to a line and group lie in a flat vector: every group's for the first line, then for the second.
"""

import numpy as np

from gibbs.types import Floats, Ints


def dots(table: Floats, vector: Floats, owner: Ints, groups: int) -> Floats:
    """Each line's dot product with a vector, within each group."""
    if groups == 1:
        return table @ vector
    return np.array([np.bincount(owner, line * vector, groups) for line in table], float).ravel()


def sums(vector: Floats, owner: Ints, groups: int) -> Floats:
    """A vector's sum within each group."""
    return dots(vector[None], np.ones(len(vector)), owner, groups)


def add_multiples(table: Floats, multiples: Floats, vector: Floats, owner: Ints, groups: int) -> None:
    """Add to each line each group's own multiple of a vector, in place."""
    table += _by_row(multiples, owner, groups) * vector


def along(eta: Floats, directions: Floats, distances: Floats, owner: Ints, groups: int) -> Floats:
    """Where η ends if each group goes its own distance along each direction."""
    return np.asarray(eta + np.sum(_by_row(distances, owner, groups) * directions, axis=0))


def _by_row(numbers: Floats, owner: Ints, groups: int) -> Floats:
    return numbers[:, None] if groups == 1 else numbers.reshape(-1, groups)[:, owner]


def orthonormal(design: Floats, weights: Floats, levels: Ints, owners: Ints) -> tuple[Floats, float]:
    """Gram-Schmidt under these weights, within groups; and the log of the new basis's volume.

    See `linear.Linear` for the arguments.
    """
    basis, log_volume = design.copy(), 0.0
    for level in range(len(levels)):
        first, stop, end, groups = levels[level]
        for c in range(first, stop):
            column, owner = basis[c], owners[level]
            products = dots(basis[c:end], weights * column, owner, groups)  # with itself, and with each later one
            scale = 1 / np.sqrt(products[:groups] + 1e-300)
            np.copyto(column, column * scale[owner])  # now it has length 1
            add_multiples(basis[c + 1 : end], products[groups:], -column * scale[owner], owner, groups)
            log_volume += np.sum(np.log(scale))
    return basis, log_volume


def usable(weights: Floats) -> Floats:
    """A row may bend the wrong way, or overflow. Any weight is valid, so take its size, or else 0."""
    return np.where(np.abs(weights) < np.inf, np.abs(weights), 0.0)


def average_in(usual: Floats, eta: Floats, sweeps: float) -> None:
    """Add η to a running average, which soon forgets where the chain began."""
    np.copyto(usual, usual + (eta - usual) * (5 / (sweeps + 5)))
