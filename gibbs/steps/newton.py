"""`Newton`: the coefficients of a linear predictor, fixed and random, all in one step.

Each term of the joint is a row, with a linear predictor η and a weight w, which says how sharply its log density bends.

1. Make the design's columns orthonormal under those weights, random effects first. What is left of a fixed effect's
   column moves it *against* the random effects that it is confounded with. Along these directions the conditional is
   close to independent standard normals.
2. So Newton's step is just the gradient. Propose that plus standard normal noise, and accept or reject for each group
   (Gamerman 1997). If every row is normal, the proposal is the exact conditional.

The weights are taken at η's average over the burn-in, so they don't depend on the point that is being moved. A
normal's mean may also be a curve, such as a growth curve; then the design is its tangent there.
"""

import math

import numpy as np

from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.steps.collapsing import Collapsing
from gibbs.steps.densities import reads_only_data
from gibbs.steps.groups import along, average_in, dots, orthonormal, sums, usable
from gibbs.steps.linear import Linear, NoLinearModel, nearly_linear_model
from gibbs.steps.named import as_result
from gibbs.steps.tangent import bender, straightener
from gibbs.types import Floats, Ints, Rng, Several

# A step's memory: these counters, then a step size for each group, any weights and basis that it keeps, and each
# row's usual η.
TUNED, TRIED, MOVED, KEPT, SIZES = range(5)
MOST_KEPT = 100_000  # numbers, since a saved run holds them too
Axes = tuple[Floats, Ints, Ints]  # the orthonormal basis, and the `levels` and `owners` of `Linear`
Held = tuple[tuple[Several, Floats, Given], Given]  # what `bend` and `curve` need


class Newton(Collapsing):
    """Update together the coefficients that enter one linear predictor. With a normal likelihood the draw is exact."""

    def moving(self, graph: Graph) -> Update:
        try:
            model = nearly_linear_model(graph, self.variables)
        except NoLinearModel as why:
            raise GibbsError(f"{self} can't update these variables, since {why}. Use Block or Slice.") from why
        if model.band:
            raise GibbsError(f"{self} can't update a sequence. Use Smoother.")
        rows, size = model.rows, graph.size_of(self.variables)
        given = (rows.predictor[1], rows.weights[1], rows.curve[1])
        count, kept = model.owners.shape[1], _room_for_axes(graph, model)
        memory = np.concatenate([np.zeros(SIZES), np.ones(model.levels[:, 3].sum()), np.zeros(kept + count)])
        return Update(
            _update(model, len(self.variables), size, kept),
            ("rng", self.variables, model.design, model.levels, model.owners, given),
            memory=memory[:0] if model.is_normal else memory,
            acceptance=None if model.is_normal else acceptance,
            cost=model.cost,
        )


def _room_for_axes(graph: Graph, model: Linear) -> int:
    """If no other unknown changes the weights or the design, the basis stays as the burn-in left it."""
    if model.is_normal or model.rows.bent or isinstance(model.design, Formula):
        return 0
    room = model.design.size + model.design.shape[1]
    return room * (room <= MOST_KEPT and reads_only_data(graph, Formula(*model.rows.weights).names))


def _update(model: Linear, count: int, size: int, kept: int) -> Function:
    (predictor, _), (weigh, _), (curve, _), moved, *_ = model.rows
    finish, straighten, bend, exact = as_result(count), straightener(model.rows), bender(model.rows), model.is_normal
    log_terms = terms_and_slopes(curve)

    def draw(rng: Rng, eta: Floats, w: Floats, axes: Axes, given: Held, memory: Floats, tuning: bool) -> Floats:
        basis, levels, owners = axes
        for level in range(len(levels)):
            first, stop, _, groups = levels[level]
            gradient = dots(basis[first:stop], -w * eta, owners[level], groups)
            eta = along(eta, basis[first:stop], gradient + rng.standard_normal(len(gradient)), owners[level], groups)
        return eta

    def propose(rng: Rng, eta: Floats, w: Floats, axes: Axes, given: Held, memory: Floats, tuning: bool) -> Floats:
        basis, levels, owners = axes
        heights, slopes = log_terms(eta, w, given[1])
        at = SIZES
        for level in range(len(levels)):
            first, stop, _, groups = levels[level]
            directions, owner, sizes = basis[first:stop], owners[level], memory[at : at + groups]
            group = np.arange(len(directions) * groups) % groups  # of each coefficient
            # Go a share h of Newton's step. Far from the mode that can be wild, so it is cut off at a random length.
            h, longest = np.minimum(sizes[group], 1.0), 3 / (rng.random() ** 2 + 1e-12)
            noise, sd = rng.standard_normal(len(group)), np.sqrt(h * (2 - h))
            z = h * cut_off(dots(directions, slopes, owner, groups), longest) + sd * noise
            eta1 = bend(along(eta, directions, z, owner, groups), given[0])
            heights1, slopes1 = log_terms(eta1, w, given[1])
            back = (z + h * cut_off(dots(directions, slopes1, owner, groups), longest)) / sd  # the noise to return
            log_ratio = sums(heights1 - heights, owner, groups) + sums(noise * noise - back * back, group, groups) / 2
            accepted = log_ratio > -rng.standard_exponential(groups)
            new = accepted[owner]
            eta, heights, slopes = (
                np.where(new, eta1, eta),
                np.where(new, heights1, heights),
                np.where(new, slopes1, slopes),
            )
            if tuning:  # towards accepting half
                np.copyto(sizes, np.minimum(sizes * np.exp((accepted - 0.5) * (3 / memory[TUNED] ** 0.6)), 2.0))
            else:
                memory[TRIED] += 1
                memory[MOVED] += np.sum(accepted) / groups
            at += groups
        return eta

    move: Function = draw if exact else propose

    def update(
        rng: Rng,
        values: Several,
        design: Floats,
        levels: Ints,
        owners: Ints,
        given: tuple[Given, Given, Given],
        memory: Floats,
        tuning: bool,
    ) -> object:
        eta = predictor(values, given[0])
        usual, own = memory[-len(eta) :], eta[-size:]
        if not exact and (tuning or not memory[TUNED]):
            average_in(usual, eta, memory[TUNED])
            memory[TUNED] += 1
        table = memory[-len(eta) - kept : -len(eta)].reshape((kept // len(eta), len(eta)))
        if kept and memory[KEPT] and not tuning:
            w, basis = table[0], table[1:]
        else:
            columns, _ = straighten(values, usual[-size:], design, levels, owners, given[0])
            w = usable(weigh(usual, given[1]))
            basis, _ = orthonormal(columns, w, levels, owners)
            if kept:
                np.copyto(table[0], w)
                np.copyto(table[1:], basis)
                memory[KEPT] = not tuning
        end = move(rng, eta, w, (basis, levels, owners), ((values, own, given[0]), given[2]), memory, tuning)
        return finish(moved(values, end[-size:] - own))

    return update


def terms_and_slopes(curve: Function) -> Function:
    """The function that gives each row's log density, and its slope."""

    def log_terms(eta: Floats, w: Floats, given: Given) -> tuple[Floats, Floats]:
        heights, slopes = -0.5 * w * eta * eta, -w * eta
        curve(eta, heights, slopes, given)
        return heights, slopes

    return log_terms


def cut_off(x: Floats, longest: float) -> Floats:
    """x, but no further than this from 0, and never NaN."""
    return np.fmin(np.fmax(x, -longest), longest)


def acceptance(memory: Floats) -> float:
    """The share of the proposals that were accepted."""
    return float(memory[MOVED] / memory[TRIED]) if memory[TRIED] else math.nan
