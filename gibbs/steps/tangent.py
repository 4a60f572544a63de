"""A mean that is a curve in its coefficients stands in as its tangent at their usual values, as in Gauss-Newton."""

from typing import TYPE_CHECKING

import numpy as np

from gibbs.model.density import Given
from gibbs.model.formula import Function
from gibbs.steps.groups import along
from gibbs.types import Floats, Ints, Several

if TYPE_CHECKING:  # SymPy is slow to import
    from gibbs.symbolic.rows import Rows


def straightener(rows: Rows) -> Function:
    """The function that gives a design, and the η of some coefficients under it. A linear model has both already."""
    predictor, moved = rows.predictor[0], rows.moved

    def as_it_is(values: Several, usual: Floats, design: Floats, levels: Ints, owners: Ints, given: Given) -> object:
        return design, predictor(values, given)

    def tangent(values: Several, usual: Floats, columns: Floats, levels: Ints, owners: Ints, given: Given) -> object:
        """`usual` is the η of the coefficients' own rows. Each of `columns` marks its coefficients with a 1."""
        gap = predictor(values, given)[-len(usual) :] - usual
        there = moved(values, -gap)
        eta = base = predictor(there, given)
        design = np.empty((len(columns), len(eta)))
        for level in range(len(levels)):
            first, stop, _, groups = levels[level]
            for c in range(first, stop):
                nudge = 1e-6 * np.sum(np.abs(usual) * columns[c]) / groups + 1e-12
                np.copyto(design[c], (predictor(moved(there, nudge * columns[c]), given) - base) / nudge)
                eta = along(eta, design[c : c + 1], gap[columns[c] > 0], owners[level], groups)
        return design, eta

    return tangent if rows.bent else as_it_is


def bender(rows: Rows) -> Function:
    """The function from an η on the tangent to the true one, given some coefficients and their own rows' η."""
    predictor, moved = rows.predictor[0], rows.moved

    def bend(eta: Floats, known: tuple[Several, Floats, Given]) -> object:
        values, own, given = known
        return predictor(moved(values, eta[-len(own) :] - own), given)

    return bend if rows.bent else lambda eta, known: eta
