"""`Sift`: labels that would be independent but for a constraint that ties them, such as "no group is empty".

Draw them all from their closed form without that term, and keep the draw with the term's probability. That is rejection
sampling, so what is kept is exact. Whether it is kept doesn't depend on the current labels, so `Enumerate` can move
them when it is not.
"""

import math

from gibbs.derivation.derive import ClosedForm, Deriver
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given, Total, conditional_density
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.model.support import is_constraint
from gibbs.steps.enumerate import Enumerate, count_values
from gibbs.steps.named import JointStep
from gibbs.types import Ints, Rng


class Sift(JointStep):
    """Draw a discrete array from its closed form without its constraints. If the draw breaks one, use `Enumerate`."""

    def bind(self, graph: Graph) -> Update:
        name = self.variables[0]
        ties, closed = untied(graph, name)
        if self.variables[1:] or not closed:
            raise GibbsError(f"{self} needs one discrete array that has a closed form but for a constraint.")
        given = conditional_density(graph, name).reads
        log_chance: Function = Total(graph, name, ties, given)
        proposal, slow = closed.bind(graph), Enumerate(name).in_turn(graph)
        one_by_one = slow.function

        def update(rng: Rng, new: Ints, given: Given, inputs: Given) -> Ints:
            if log_chance(new, given) > -rng.standard_exponential():
                return new
            moved: Ints = one_by_one(rng, *inputs)
            return moved

        return Update(update, ("rng", Formula(proposal.function, proposal.reads), given, slow.reads[1:]), cost=100)


def untied(graph: Graph, name: str) -> tuple[tuple[str, ...], ClosedForm | None]:
    """The constraints that tie a discrete array's elements, and its closed form without them, if it has one."""
    observed = (child for child in graph.children(name) if child in graph.observed and graph.is_leaf(child))
    ties = tuple(c for c in observed if is_constraint(graph, c) and graph.size_of([c]) < graph.size_of([name]))
    closed = Deriver(graph.without(ties)).step(name) if ties and count_values(graph, name) < math.inf else None
    return ties, closed if isinstance(closed, ClosedForm) else None
