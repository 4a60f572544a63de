"""Sums within groups. Row i belongs to group `owner[i]`. A table has a line for each of some vectors of rows."""

import numpy as np

from gibbs.types import Floats, Ints


def dots(table: Floats, vector: Floats, owner: Ints, groups: int) -> Floats:
    """Each line's dot product with a vector, within each group: shape (lines, groups)."""
    if groups == 1:
        return (table @ vector)[:, None]
    return np.array([np.bincount(owner, line * vector, groups) for line in table], float).reshape(-1, groups)


def add_multiples(table: Floats, multiples: Floats, vector: Floats, owner: Ints) -> None:
    """Add a multiple of a vector to each line, in place. `multiples` has shape (lines, groups)."""
    table += (multiples if multiples.shape[1] == 1 else multiples[:, owner]) * vector


def along(eta: Floats, directions: Floats, distances: Floats, owner: Ints) -> Floats:
    """Where η ends if each group goes its own distance along each direction."""
    end = eta.copy()
    for c in range(len(directions)):
        add_multiples(end.reshape((1, -1)), distances[c : c + 1], directions[c], owner)
    return end


def orthonormal(design: Floats, weights: Floats, levels: Ints, owners: Ints) -> tuple[Floats, float]:
    """Gram-Schmidt under these weights, within groups; and the log of the new basis's volume.

    See `linear.Linear` for the arguments.
    """
    basis, log_volume = design.copy(), 0.0
    for level in range(len(levels)):
        first, stop, end, groups = levels[level]
        for c in range(first, stop):
            column = basis[c].copy()
            multiples = dots(basis[c:end], weights * column, owners[level], groups)
            squared = multiples[0] + 1e-300
            multiples = multiples / -squared  # these take the column out of each later one,
            np.copyto(multiples[0], 1 / np.sqrt(squared))  # and this puts it back with length 1
            basis[c].fill(0.0)
            add_multiples(basis[c:end], multiples, column, owners[level])
            log_volume -= np.log(squared).sum() / 2
    return basis, log_volume


def usable(weights: Floats) -> Floats:
    """A row may bend the wrong way, or overflow. Any weight is valid, so take its size, or else 0."""
    return np.where(np.abs(weights) < np.inf, np.abs(weights), 0.0)


def average_in(usual: Floats, eta: Floats, sweeps: float) -> None:
    """Add the first rows of η to a running average, which soon forgets where the chain began."""
    np.copyto(usual, usual + (eta[: len(usual)] - usual) * (5 / (sweeps + 5)))
