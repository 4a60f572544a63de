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


def orthonormal(design: Floats, weights: Floats, levels: Ints, owners: Ints) -> Floats:
    """Gram-Schmidt under these weights, within groups: see `linear.Linear` for the arguments."""
    basis = design.copy()
    for level in range(len(levels)):
        first, stop, end, groups = levels[level]
        for c in range(first, stop):
            column = basis[c].copy()
            multiples = dots(basis[c:end], weights * column, owners[level], groups)
            squared = multiples[0] + 1e-300
            multiples = multiples / -squared  # these take the column out of each later one,
            multiples[0], basis[c] = 1 / np.sqrt(squared), 0.0  # and this puts it back with length 1
            add_multiples(basis[c:end], multiples, column, owners[level])
    return basis
