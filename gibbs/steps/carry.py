"""`Carry`: spreads, or anything else that a linear model depends on, moved with its coefficients in tow.

A spread and its effects pin each other: neither can go far while the other stays. Given the spread, though, the
coefficients are roughly normal. Write them as that normal's mean plus standard normal ξ along its axes. Now hold ξ, and
not the coefficients, while the spread moves as a `Block`. The coefficients follow, whether or not the model was written
centred (Papaspiliopoulos, Roberts and Sköld 2007). If they are exactly normal, this integrates them out.
"""

import numpy as np

from gibbs.engine.plan import quoted
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given, inputs_at
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.steps import band
from gibbs.steps.block import TUNED, mover, untuned
from gibbs.steps.charts import coordinates
from gibbs.steps.collapsing import Collapsing
from gibbs.steps.densities import reads_only_data, stable_density
from gibbs.steps.groups import along, average_in, dots, orthonormal, usable
from gibbs.steps.linear import Linear, NoLinearModel, linear_model, nearly_linear_model
from gibbs.steps.named import Names, as_names
from gibbs.steps.tangent import straightener
from gibbs.types import Floats, Ints, Rng, Several

Held = tuple[Several, Floats, Floats, Floats, Given, Given]
Inputs = tuple[Floats, Ints, Ints, Given, Given, Given, Given]


class Carry(Collapsing):
    """Update variables such as spreads as a `Block`, while the `effects` that depend on them follow."""

    def __init__(self, name: Names, *, effects: Names) -> None:
        self.leaders, self.effects = as_names(name, "Carry"), as_names(effects, "effects")
        super().__init__(self.leaders + self.effects)
        if not (self.leaders and self.effects):
            raise GibbsError('Carry needs names to move and effects to carry, as in Carry("tau", effects="u").')

    def __repr__(self) -> str:
        return f"Carry({quoted(self.leaders)}, effects={quoted(self.effects)})"

    def model(self, graph: Graph) -> Linear:
        """The effects' linear model; or if their likelihood has none, that of their priors."""
        try:
            return nearly_linear_model(graph, self.effects)
        except NoLinearModel:
            return linear_model(graph, self.effects, priors_only=True)

    def is_exact(self, graph: Graph) -> bool:
        """Whether the effects are exactly normal, so that the step draws them afresh too."""
        model = self.model(graph)
        return model.is_normal and model.is_whole

    def moving(self, graph: Graph) -> Update:
        density, given = stable_density(graph, self.variables)
        d, points, to_values = coordinates(graph, self.leaders, repr(self))
        try:
            model = self.model(graph)
        except NoLinearModel as why:
            raise GibbsError(f"{self} can't carry these effects, since {why}.") from why
        for name in filter(graph.is_leaf, self.leaders):
            raise GibbsError(f"{self} has nothing to carry for `{name}`, since nothing depends on it.")
        if len(model.chains) > 1 and not model.band:
            raise GibbsError(f"{self} can't carry crossed effects together. Give each its own step.")
        rows, size = model.rows, graph.size_of(self.effects)
        layout = tuple(model.band) if model.band else (model.levels, model.owners)
        reads = (model.design, model.levels, model.owners, rows.predictor[1], rows.weights[1], rows.curve[1], layout)
        inputs, fixed = inputs_at(graph, self.leaders, reads)
        follow, predictor, moved = _follower(model), rows.predictor[0], rows.moved
        exact, is_normal, count = self.is_exact(graph), model.is_normal, model.owners.shape[1]

        logs = np.concatenate([np.full(graph.size_of([name]), 1.0 * (name in rows.logged)) for name in self.effects])
        stretched: Function = (lambda change: np.sum(logs * change)) if rows.logged else lambda change: 0.0

        def log_f(point: Floats, held: Held) -> float:
            effects, xi, usual, change, fixed, given = held
            values, log_jacobian = to_values(point)
            log_volume = follow(effects, inputs(values, fixed), usual, xi, change) + stretched(change)
            height: float = density(values + moved(effects, change), given) + log_jacobian + log_volume
            height += np.sum(xi * xi) / 2 if exact else 0.0  # then it is the same whatever ξ is
            return height if height < np.inf else -np.inf

        move = mover(log_f, exact and reads_only_data(graph, given))

        def update(
            rng: Rng,
            points: tuple[Floats, ...],
            effects: Several,
            fixed: Given,
            given: Given,
            memory: Floats,
            tuning: bool,
        ) -> Several:
            start, usual, change = np.concatenate(points), memory[-count:], np.zeros(size)
            if tuning and not is_normal:
                eta = predictor(effects, inputs(to_values(start)[0], fixed)[3])
                average_in(usual, eta, memory[TUNED])
            xi = rng.standard_normal(size) if exact else np.full(size, np.nan)
            held = effects, xi, usual, change, fixed, given
            end = move(rng, start, held, memory, tuning)  # its last evaluation is at the end
            if not np.isfinite(np.sum(change)):  # the effects have no such normal here, as where a curve overflows
                end, change = start, np.zeros(size)
            values: Several = to_values(end)[0] + moved(effects, change)
            return values

        cost = 3 * (model.cost + 250 + 100 * d)
        memory = np.concatenate([untuned(d), np.zeros(count)])
        return Update(update, ("rng", points, self.effects, fixed, given), memory=memory, cost=cost)


def _follower(model: Linear) -> Function:
    straighten, weigh, curve = straightener(model.rows), model.rows.weights[0], model.rows.curve[0]
    solve: Function = band.follow if model.band else _by_levels

    def touching(eta: Floats, w: Floats, usual: Floats, given: Given) -> Floats:
        """A curved row stands in as the normal one that touches it at its usual η."""
        tangents = -w * usual
        curve(usual, np.empty(len(usual)), tangents, given)
        return np.where(np.abs(tangents) < np.inf, tangents, 0.0) - w * (eta - usual)

    slopes_at: Function = touching if model.rows.curved else lambda eta, w, usual, given: -w * eta

    def follow(effects: Several, inputs: Inputs, usual: Floats, xi: Floats, change: Floats) -> float:
        """Find the change that takes the effects to ξ, and give the log Jacobian. A ξ of NaN becomes where they are."""
        columns, levels, owners, for_eta, for_weights, for_curve, layout = inputs
        design, eta = straighten(effects, usual[-len(xi) :], columns, levels, owners, for_eta)
        w = usable(weigh(usual, for_weights))
        slopes = slopes_at(eta, w, usual, for_curve)
        return float(solve(design, w, slopes, layout, xi, change))

    return follow


def _by_levels(
    design: Floats, w: Floats, slopes: Floats, layout: tuple[Ints, Ints], xi: Floats, change: Floats
) -> float:
    levels, owners = layout
    basis, log_volume = orthonormal(design, w, levels, owners)
    total, at = np.zeros(len(w)), 0
    for level in range(len(levels)):
        first, stop, _, groups = levels[level]
        gradient = dots(basis[first:stop], slopes, owners[level], groups)  # it is -ξ, where they are
        own = xi[at : at + len(gradient)]
        if np.isnan(own[0]):
            np.copyto(own, -gradient)
        total, at = along(total, basis[first:stop], own + gradient, owners[level], groups), at + len(own)
    np.copyto(change, total[-len(change) :])
    return log_volume
