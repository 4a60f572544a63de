"""Choosing steps from the joint alone. Correlated variables move together; the rest take their own conditionals."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gibbs.derivation.derive import ClosedForm, Deriver
from gibbs.distributions import Dirichlet, Uniform, Wishart
from gibbs.engine.update import Step
from gibbs.model.formula import arguments
from gibbs.model.graph import Graph
from gibbs.model.support import fixed_support, is_certain
from gibbs.planning.stretches import listing, stretches
from gibbs.planning.ties import Ties
from gibbs.steps.block import Block
from gibbs.steps.independence import find_owners
from gibbs.steps.levels import FEW
from gibbs.steps.linear import Linear, NoLinearModel, linear_model
from gibbs.steps.newton import Newton
from gibbs.steps.slice import Slice

MOST_IN_A_BLOCK = 50  # numbers; the burn-in can't learn a larger covariance matrix
UNCORRELATED = 0.3  # the cosine between two columns of a design

Names = tuple[str, ...]


class Choice(NamedTuple):
    """A step of the plan, and why it is there."""

    step: Step
    why: str


class Planner:
    """Plans the updates of one model's variables."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.deriver, self.ties = graph, Deriver(graph), Ties(graph)
        self._alone: dict[str, Step] = {}

    def plan(self, names: Sequence[str]) -> list[Choice]:
        """The steps that update just these variables."""
        graph = self.graph
        self.deriver.require(names)
        continuous = [n for n in names if not (n in graph.missing or graph.distribution(n).discrete)]
        real = [n for n in continuous if graph.children(n) and not is_certain(graph, n)]
        scalings = list(stretches(graph, real))
        sets = [one for group in self.ties.groups(filter(self._is_wide, real), True) for one in self._linear(group)]
        multipliers = {step.variables[-1] for step, _ in scalings if step.powers[step.variables[0]] < 0}
        small = [name for name in real if name not in multipliers and self._is_small(name)]
        blocks = [group for group in self.ties.groups(small) if self._needs_a_block(group, sets)]
        together = [self._newton(one) for one in sets if self._needs_newton(one, blocks)]
        together += [Choice(Block(group), self._why_block(group)) for group in blocks]
        choices: list[Choice] = []
        for name in names:
            own = [choice for choice in together if name in choice.step.variables] or [self._one(name)]
            choices += [choice for choice in own if choice not in choices]
        return choices + [Choice(*found) for found in scalings]

    def alone(self, name: str) -> Step:
        """The step for a variable by itself."""
        if name not in self._alone:
            step = self.deriver.step(name)
            is_whole = isinstance(self.graph.distribution(name), Dirichlet | Wishart) and name not in self.graph.missing
            self._alone[name] = Block(name) if isinstance(step, Slice) and is_whole else step
        return self._alone[name]

    def _one(self, name: str) -> Choice:
        step = self.alone(name)
        if isinstance(step, ClosedForm):
            return Choice(step, f"its full conditional is {step.found.derived.family}")
        return Choice(step, "its full conditional has no closed form")

    def _is_closed(self, name: str) -> bool:
        return not isinstance(self.alone(name), Slice | Block)

    def _size(self, names: Names) -> int:
        return sum(np.size(self.graph.example[name]) for name in names)

    # Linear predictors.

    def _is_wide(self, name: str) -> bool:
        """Whether a variable could be a coefficient: no bound is likely to get in its way."""
        lower, upper = fixed_support(self.graph, name)
        if isinstance(self.graph.distribution(name), Uniform):
            return bool(np.all((-np.inf < lower) & (lower < 0) & (upper > 0)))
        return bool(np.all((lower == -np.inf) & (upper == np.inf)))

    def _model(self, names: Names) -> Linear | None:
        try:
            return linear_model(self.graph, names)
        except NoLinearModel:
            return None

    def _linear(self, group: Names) -> list[Names]:
        """Sets of these variables that are jointly linear: all of them; or else as many as fit, smallest first."""
        if self._size(group) == 1 or (len(group) == 1 and self._is_closed(group[0])):
            return []
        if self._model(group):
            return [group]
        sets: list[Names] = []
        for name in sorted(group, key=lambda name: self._size((name,))):
            if self._model((name,)):
                wider = ((i, tuple(n for n in group if n in (*one, name))) for i, one in enumerate(sets))
                i, one = next(((i, one) for i, one in wider if self._model(one)), (len(sets), (name,)))
                sets[i : i + 1] = [one]
        return sets

    def _needs_newton(self, names: Names, blocks: list[Names]) -> bool:
        if self._size(names) == 1 or any(set(names) <= set(block) for block in blocks):
            return False
        model = linear_model(self.graph, names)
        apart = len(names) == 1 or (not model.rows.curved and _are_uncorrelated(self.graph, names, model))
        return not (apart and all(map(self._is_closed, names)))

    def _newton(self, names: Names) -> Choice:
        model = linear_model(self.graph, names)
        levels = {level.names: level for chain in model.chains for level in chain}.values()
        effects = [name for level in levels if level.groups > 1 for name in level.names]
        why = f"{'they enter' if names[1:] else 'it enters'} one linear predictor, so "
        why += "a Newton step makes the proposal" if model.rows.curved else "the draw is an exact normal one"
        if effects and len(levels) > 1:
            why += f"; {listing(effects)} can follow as the others move"
        return Choice(Newton(names), why)

    # Other correlated variables.

    def _is_small(self, name: str) -> bool:
        """Whether a variable is a few numbers, rather than many independent effects."""
        size = self._size((name,))
        return size <= FEW or (size <= MOST_IN_A_BLOCK and find_owners(self.graph, name) is None)

    def _needs_a_block(self, group: Names, sets: list[Names]) -> bool:
        if not 1 < self._size(group) <= MOST_IN_A_BLOCK or any(set(group) <= set(one) for one in sets):
            return False
        return not all(map(self._is_closed, group))

    def _why_block(self, group: Names) -> str:
        awkward = [name for name in group if not self._is_closed(name)]
        shared = "they shape the same terms" if group[1:] else "its elements move together"
        return f"{shared}, and there is no closed form for {listing(awkward)}; the burn-in learns the covariance"


def _are_uncorrelated(graph: Graph, names: Names, model: Linear) -> bool:
    """Whether fixed effects have columns that are nearly at right angles, so that each may as well move alone."""
    if len(model.levels) > 1 or model.levels[0, 3] > 1 or not set(graph.involving(names)) - set(names):
        return False
    if any(not set(graph.children(name)).isdisjoint(names) for name in names):
        return False
    sizes = [np.size(graph.example[name]) for name in names]
    design = np.asarray(arguments([model.design], graph.example)[0])[:, : -sum(sizes)]
    columns = design / (np.linalg.norm(design, axis=1, keepdims=True) + 1e-300)
    parts = np.split(columns, np.cumsum(sizes)[:-1])
    return all(np.linalg.norm(a @ b.T) < UNCORRELATED for a, b in itertools.combinations(parts, 2))
