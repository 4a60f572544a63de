"""A run's full conditionals, and their moments at each draw, for Rao-Blackwellising."""

from collections.abc import Iterator, Sequence

import numpy as np

from gibbs.derivation.collapse import Collapse
from gibbs.derivation.derive import ClosedForm, Deriver
from gibbs.distributions import Truncated
from gibbs.distributions.frozen import as_distribution
from gibbs.engine.plan import bind
from gibbs.engine.update import Update
from gibbs.model.formula import Formula
from gibbs.posterior.draws import Draws, Target
from gibbs.steps.collapsing import Collapsing
from gibbs.types import Floats, Value


def updates_of(draws: Draws, names: Sequence[str]) -> Iterator[Update]:
    """The run's updates. Any of these variables that moved with others may still have a derived conditional too."""
    if plan := draws.run.plan:
        yield from plan.updates
        deriver = Deriver(plan.graph)
        for name in names:
            own = [update for update in plan.updates if name in update.variables]
            if any(isinstance(update.step, Collapsing | Collapse) for update in own):
                step = deriver.step(name)
                yield from [bind(step, plan.graph, 0)] if isinstance(step, ClosedForm) else []


def conditional_of(draws: Draws, target: Target, weighed_by: Sequence[str] = ()) -> Formula | None:
    """The function that gives a variable's conditional, if averaging that over the draws is valid."""
    if not (draws.graph and isinstance(target, str)) or target in draws.missing:
        return None
    for update in updates_of(draws, [target]):
        if update.variables == (target,) and (conditional := update.conditional):
            reads = {name for name in draws.graph.parents(conditional.names) if draws.is_random(name)}
            if reads <= set(draws.variables) and {*weighed_by, *reads}.isdisjoint([target, *update.integrates_out]):
                return conditional
    return None


def conditional_moment(draws: Draws, target: Target, moment: str, weighed_by: Sequence[str] = ()) -> Floats | None:
    """A variable's conditional "mean" or "variance" at each draw; None if it can't stand in for the draws."""
    conditional = conditional_of(draws, target, weighed_by)
    if not (conditional and draws.graph):
        return None
    if isinstance(conditional.at(draws.graph.state(draws.run.chains[0].values)), Truncated):
        return None  # its moments take a quadrature each

    def of_the_conditional(*values: object) -> Value:
        distribution = as_distribution(conditional.at(dict(zip(conditional.names, values, strict=True))))
        result = getattr(distribution, moment)
        return result if distribution.size is None else np.broadcast_to(result, distribution.draw_shape)

    moments = draws.over_draws(Formula(of_the_conditional, conditional.names)).astype(float)
    return moments if np.isfinite(moments).all() else None
