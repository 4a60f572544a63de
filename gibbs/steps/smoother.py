"""`Smoother`: a continuous sequence, drawn whole.

Each term of the joint is a row, as in `Newton`, that involves only neighbours in time. If the rows are normal, so is
the sequence, with a banded precision LL'. A forward pass through L gathers what the past says about each element, as
the Kalman filter does. A backward pass then draws each, given the one after it.

Otherwise that normal is only a proposal, and a long one would never be accepted. So some elements are held still, as
knots, and each stretch between them is accepted or rejected alone (Shephard and Pitt 1997).
"""

import math

import numpy as np

from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.steps.band import Layout, root, solve_backward, whitened
from gibbs.steps.collapsing import Collapsing
from gibbs.steps.groups import average_in, usable
from gibbs.steps.linear import Linear, NoLinearModel, nearly_linear_model
from gibbs.steps.named import as_result
from gibbs.steps.newton import MOVED, TRIED, TUNED, acceptance, cut_off, terms_and_slopes
from gibbs.steps.tangent import straightener
from gibbs.types import Floats, Ints, Rng, Several

# A step's memory: Newton's counters, the log of a stretch's usual length, and each row's usual η.
REACH, USUAL = 3, 4
Design = tuple[Floats, Ints, Ints, Layout]  # see `Linear`
Inputs = tuple[Given, Given, Given]  # of the rows' predictor, weights and curve


class Smoother(Collapsing):
    """Update a continuous sequence, or several of one length. A linear Gaussian one is drawn exactly."""

    def moving(self, graph: Graph) -> Update:
        try:
            model = nearly_linear_model(graph, self.variables)
            if not model.band:
                raise NoLinearModel("they are not a sequence")
        except NoLinearModel as why:
            raise GibbsError(f"{self} can't update these variables, since {why}. Use Metropolis.") from why
        rows, exact = model.rows, model.is_normal
        design = (model.design, model.levels, model.owners, tuple(model.band))
        return Update(
            (_exact if exact else _in_stretches)(model, as_result(len(self.variables))),
            ("rng", self.variables, design, (rows.predictor[1], rows.weights[1], rows.curve[1])),
            memory=np.zeros(0) if exact else np.concatenate([[0, 0, 0, 2], np.zeros(model.owners.shape[1])]),
            acceptance=None if exact else acceptance,
            cost=model.cost,
        )


def _exact(model: Linear, finish: Function) -> Function:
    (predictor, _), (weigh, _), _, moved, *_ = model.rows

    def draw(rng: Rng, values: Several, design: Design, given: Inputs, memory: Floats, tuning: bool) -> object:
        columns, _, _, layout = design
        _, places, observed, _ = layout
        residuals = predictor(values, given[0])
        w = weigh(residuals, given[1])
        lower = root(columns, w, layout, observed)
        filtered = whitened(lower, columns, -w * residuals, layout)
        change = solve_backward(lower, filtered + rng.standard_normal(len(lower)))
        return finish(moved(values, change[places]))

    return draw


def _in_stretches(model: Linear, finish: Function) -> Function:
    (predictor, _), (weigh, _), (curve, _), moved, *_ = model.rows
    straighten, log_terms = straightener(model.rows), terms_and_slopes(curve)

    def propose(rng: Rng, values: Several, design: Design, given: Inputs, memory: Floats, tuning: bool) -> object:
        layout = design[3]
        positions, places, observed, _ = layout
        eta, usual, size, knot = predictor(values, given[0]), memory[USUAL:], len(places), len(positions) - 1
        if tuning or not memory[TUNED]:
            average_in(usual, eta, memory[TUNED])
            memory[TUNED] += 1
        columns, _ = straighten(values, usual[-size:], design[0], design[1], design[2], given[0])
        w = usable(weigh(usual, given[1]))

        # Lay the knots afresh. If even one element is too many, go only a share h of Newton's step.
        reach = math.exp(memory[REACH]) * 2 * rng.random() ** 2 + 1e-12
        period, h = knot + 1 + int(reach), min(reach, 1.0)
        offset = int(period * rng.random())
        stretch, count = (np.arange(size) + offset) // period, (size + offset) // period + 1
        fixed = observed | (np.arange(size) + offset - stretch * period < knot)
        lower = root(columns, w, layout, fixed)

        heights, slopes = log_terms(eta, w, given[2])
        noise, sd, longest = rng.standard_normal(size), math.sqrt(h * (2 - h)), 3 / (rng.random() ** 2 + 1e-12)
        z = h * cut_off(whitened(lower, columns, cut_off(slopes, 1e50), layout), longest) + sd * noise
        change = np.where(fixed, 0.0, solve_backward(lower, z))
        heights1, slopes1 = log_terms(predictor(moved(values, change[places]), given[0]), w, given[2])
        back = (z + h * cut_off(whitened(lower, columns, cut_off(slopes1, 1e50), layout), longest)) / sd

        gains = np.bincount(stretch[positions.min(axis=0)], heights1 - heights, count)
        log_ratio = gains + np.bincount(stretch, noise * noise - back * back, count) / 2
        accepted = (log_ratio > -rng.standard_exponential(count))[stretch]
        share = (np.sum(accepted & ~fixed) + 0.7) / (np.sum(~fixed) + 1)
        if tuning:  # towards accepting 70%
            memory[REACH] = min(memory[REACH] + (share - 0.7) * 5 / memory[TUNED] ** 0.6, math.log(10 * size))
        else:
            memory[TRIED] += 1
            memory[MOVED] += share
        return finish(moved(values, np.where(accepted, change, 0.0)[places]))

    return propose
