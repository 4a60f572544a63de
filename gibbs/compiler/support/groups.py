"""Sums within groups, as loops. NumPy has no one call for them, and its temporaries would cost more than they do."""

import numpy as np

from gibbs.compiler.support.table import FUNCTIONS, add, helper
from gibbs.steps import groups as grouped
from gibbs.types import Floats, Ints


@helper
def dots(table: Floats, vector: Floats, owner: Ints, groups: int) -> Floats:
    out = np.zeros((len(table), groups))
    for c in range(len(table)):
        if groups == 1:
            total = 0.0
            for i in range(len(vector)):
                total = add(total, table[c, i] * vector[i])
            out[c, 0] = total
        else:
            for i in range(len(vector)):
                out[c, np.uint64(owner[i])] += table[c, i] * vector[i]
    return out


@helper
def add_multiples(table: Floats, multiples: Floats, vector: Floats, owner: Ints) -> None:
    for c in range(len(table)):
        if multiples.shape[1] == 1:
            multiple = multiples[c, 0]
            for i in range(len(vector)):
                table[c, i] += multiple * vector[i]
        else:
            for i in range(len(vector)):
                table[c, i] += multiples[c, np.uint64(owner[i])] * vector[i]


FUNCTIONS.update({grouped.dots: dots, grouped.add_multiples: add_multiples})
