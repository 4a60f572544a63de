"""Sums within groups, as loops. NumPy has no one call for them, and its temporaries would cost more than they do."""

import numpy as np

from gibbs.compiler.support.table import FUNCTIONS, add, helper
from gibbs.steps import groups as grouped
from gibbs.types import Floats, Ints


@helper
def dots(table: Floats, vector: Floats, owner: Ints, groups: int) -> Floats:
    out = np.zeros(len(table) * groups)
    for c in range(len(table)):
        total, group = 0.0, 0
        if groups == 1:
            for i in range(len(vector)):
                total = add(total, table[c, i] * vector[i])
        else:
            for i in range(len(vector)):
                if owner[i] != group:  # a group's rows are mostly neighbours, so its sum stays in a register
                    out[np.uint64(c * groups + group)] += total
                    total, group = 0.0, owner[i]
                total += table[c, i] * vector[i]
        out[c * groups + group] += total
    return out


@helper
def _add_multiple(line: Floats, multiples: Floats, first: int, vector: Floats, owner: Ints, groups: int) -> None:
    if groups == 1:
        multiple = multiples[first]
        for i in range(len(vector)):
            line[i] += multiple * vector[i]
    else:
        for i in range(len(vector)):
            line[i] += multiples[np.uint64(first + owner[i])] * vector[i]


@helper
def add_multiples(table: Floats, multiples: Floats, vector: Floats, owner: Ints, groups: int) -> None:
    for c in range(len(table)):
        _add_multiple(table[c], multiples, c * groups, vector, owner, groups)


@helper
def along(eta: Floats, directions: Floats, distances: Floats, owner: Ints, groups: int) -> Floats:
    end = eta.copy()
    for c in range(len(directions)):
        _add_multiple(end, distances, c * groups, directions[c], owner, groups)
    return end


FUNCTIONS.update({grouped.dots: dots, grouped.add_multiples: add_multiples, grouped.along: along})
