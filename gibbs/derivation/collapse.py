"""`Collapse`: hyperparameters, moved with a conjugate array integrated out.

For any value of the array x, p(θ | y) = p(θ, x | y) / p(x | θ, y). The joint gives the top, and x's derived conditional
the bottom. So θ moves as a `Block` by that ratio, and then x is drawn afresh (Liu 1994, JASA 89).
"""

import numpy as np

from gibbs.derivation.derive import ClosedForm, Deriver
from gibbs.engine.plan import quoted
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given, inputs_at
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.steps.block import mover, untuned
from gibbs.steps.charts import coordinates
from gibbs.steps.densities import stable_density
from gibbs.steps.named import JointStep, Names, as_names
from gibbs.types import Floats, Rng, Several


class Collapse(JointStep):
    """Update variables as a `Block`, with the array that they govern integrated out; then draw that too."""

    def __init__(self, name: Names, *, over: str) -> None:
        self.leaders, self.over = as_names(name, "Collapse"), over
        super().__init__((*self.leaders, over))

    def __repr__(self) -> str:
        return f'Collapse({quoted(self.leaders)}, over="{self.over}")'

    def bind(self, graph: Graph) -> Update:
        closed = Deriver(graph).step(self.over)
        if not (isinstance(closed, ClosedForm) and can_integrate(graph, closed, self.leaders)):
            raise GibbsError(
                f"{self} needs `{self.over}` to be continuous and unobserved, with a closed form whose bounds the "
                "others don't move. Use Block or Carry."
            )
        density, given = stable_density(graph, self.variables)
        d, points, to_values = coordinates(graph, self.leaders, repr(self))
        inputs, fixed = inputs_at(graph, self.leaders, (closed.conditional(graph),))
        conditional: Function = inputs

        def log_f(point: Floats, held: tuple[Floats, Given, Given]) -> float:
            x, fixed, given = held
            values, log_jacobian = to_values(point)
            height: float = density(values + (x,), given) + log_jacobian  # noqa: RUF005
            if height > -np.inf:
                height -= np.sum(conditional(values, fixed)[0].log_score(x))
            return height if height < np.inf else -np.inf

        move = mover(log_f)

        def update(
            rng: Rng, points: tuple[Floats, ...], x: Floats, fixed: Given, given: Given, memory: Floats, tuning: bool
        ) -> Several:
            values: Several = to_values(move(rng, np.concatenate(points), (x, fixed, given), memory, tuning))[0]
            return values + (conditional(values, fixed)[0].draw(rng),)  # noqa: RUF005

        return Update(update, ("rng", points, self.over, fixed, given), memory=untuned(d), cost=500 + 200 * d)


def can_integrate(graph: Graph, closed: ClosedForm, leaders: tuple[str, ...]) -> bool:
    """Whether every value of a variable stays possible wherever the leaders go."""
    (name,) = closed.variables
    is_plain = name not in graph.missing and not graph.distribution(name).discrete
    return is_plain and set(leaders).isdisjoint(graph.parents(closed.found.bounded_by))
