"""The sampler under test: running its steps one at a time, and finding states to test them at."""

import contextlib
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from gibbs.comparison.report import Fault
from gibbs.distributions import Distribution
from gibbs.errors import GibbsError
from gibbs.model.fields import as_data
from gibbs.model.graph import BAD_LUCK, Graph, Values, reach_of, reason
from gibbs.model.model import same
from gibbs.sampling.chain import apply
from gibbs.sampling.general import General
from gibbs.sampling.guesses import Guesser
from gibbs.sampling.plan import TUNING, Move, Plan, as_steps

WILD = 1e9  # beyond this size, or within its reciprocal of a bound, rounding may hide the truth
NO_STATE = "No state with a positive joint density was found. Give the model a `start` method."


def step_fails(move: Move, values: Values, error: Exception) -> Fault:
    """The fault of a step that raises."""
    return Fault(f"It fails at a possible state. {reason(error)} Inputs: {move.formula.inputs(values)}.")


@contextlib.contextmanager
def noting_overflow() -> Iterator[list[str]]:
    """Gives a list that NumPy adds to whenever a number overflows or underflows."""
    events: list[str] = []
    with np.errstate(over="call", under="call", call=lambda kind, _: events.append(kind)):
        yield events


class Subject:
    """A plan, and the random generator for checking it."""

    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        self.plan, self.graph, self.rng = plan, plan.graph, rng
        self.memory = plan.fresh_memory()
        # Data in very large or small units stretch what is ordinary; a variance has their units squared.
        observed = [np.ravel(self.graph.data[name]) for name in self.graph.observed]
        real = [np.abs(x) for x in observed if x.dtype.kind == "f"]
        sizes = [float(np.median(x[x > 0])) for x in real if np.any(x > 0)]
        self.wild = WILD * max([1.0, *(max(s, 1 / s) ** 2 for s in sizes if not 1e-3 < s < 1e3)])

    def apply(self, move: Move, values: Values, tuning: bool = False) -> Values:
        """The values after one step."""
        memory = self.memory if tuning else {name: array.copy() for name, array in self.memory.items()}
        return values | apply(move, values | memory | {"rng": self.rng, TUNING: tuning})

    def step(self, move: Move, values: Values) -> Values:
        """The values after one step from a possible state, where any error is the step's fault."""
        try:
            return self.apply(move, values)
        except Exception as error:
            raise step_fails(move, values, error) from error

    def holds_data(self, move: Move) -> bool:
        """Whether a step was built by a property, and may have copied data into itself."""
        if not isinstance(getattr(type(self.graph.model), "conditionals", None), property | cached_property):
            return False
        function = getattr(move.step, "function", None)
        plain = hasattr(function, "__code__") and not any(
            getattr(function, name, None) for name in ("__closure__", "__defaults__", "__kwdefaults__", "__self__")
        )
        return not (plain or isinstance(move.step, General))

    def for_data(self, move: Move, values: Values) -> Move:
        """The step as the model would have built it for the observations among these values."""
        if not self.holds_data(move):
            return move
        steps, position = as_steps(self.graph.model_for(values).conditionals), self.plan.moves.index(move)
        return Move(steps[position], self.graph, position) if position < len(steps) else move

    def entries(self, names: Collection[str]) -> list[str]:
        """The terms of the joint that involve any of these variables, parents first."""
        involved = {*names, *(child for name in names for child in self.graph.children(name))}
        return [name for name in self.graph.nodes if name in involved]

    def reads(self, move: Move) -> set[str]:
        """Every name that a step reads, through derived quantities and properties too."""
        return self.graph.sources((move.update.conditional or move.formula).reads)

    @cached_property
    def constraints(self) -> set[str]:
        """The observations that only say "this condition holds"."""
        return set(filter(self.graph.is_constraint, self.graph.observed))

    def held(self, move: Move) -> set[str]:
        """The observations that must keep their real values, since the step can't notice other ones."""
        graph = self.graph
        seen = set(graph.observed) if self.holds_data(move) else self.reads(move)
        unseen = {name for name in graph.observed if name not in seen or name in graph.properties}
        return (unseen | self.constraints) - set(graph.missing)

    def simulated(self, held: Collection[str], loose: Collection[str], reach: float = 2) -> Values | None:
        """A draw of the joint with fresh data, apart from those held. None if the numbers overflow."""
        graph = self.graph
        try:
            values = graph.simulate(self.rng, {name: graph.data[name] for name in held}, loose, reach)
            return graph.with_statistics(values)
        except GibbsError:
            return None

    @cached_property
    def joint_depends_on_data(self) -> bool:
        """Whether the joint changes with the observations, as under an empirical-Bayes prior."""
        graph = self.graph
        used = {name for node in graph.nodes.values() for name in graph.parents(node.reads)}
        used |= {name for node in graph.constants.values() for name in node.reads}
        for _ in range(5):
            values = self.simulated([name for name in graph.observed if name in graph.properties], graph.order)
            if values is None:
                continue
            if any(not same(values[name], graph.data[name]) for name in graph.properties if name in used):
                return True
            for name in set(graph.observed) & set(graph.properties):
                if not same(as_data(getattr(graph.model_for(values), name)), graph.data[name]):
                    return True
            if isinstance(getattr(type(graph.model), "joint", None), property):
                try:
                    if Graph(graph.model_for(values)).log_density(values) != graph.log_density(values):
                        return True
                except GibbsError:
                    return True
        return False

    def is_possible(self, values: Values) -> bool:
        """Whether the joint's density is positive and finite."""
        try:
            return bool(np.isfinite(self.graph.log_density(values)))
        except BAD_LUCK:
            return False

    def is_tame(self, values: Values, names: Collection[str]) -> bool:
        """Whether these variables are clear of overflow, underflow and the edges of their support."""
        for name in names:
            x = np.asarray(values[name])
            if x.size and np.abs(x).max() > self.wild:
                return False
            from_0, to_1 = self._edges.get(name, (False, False))
            if (from_0 and np.any(np.abs(x) < 1 / self.wild)) or (to_1 and np.any(np.abs(1 - x) < 1 / WILD)):
                return False
        return True

    def is_extreme(self, move: Move, values: Values, error: Exception) -> bool:
        """Whether a state is so unlikely that a correct formula may overflow there."""
        least = min(terms.min(initial=0) for terms in self.graph.terms(values, self.entries(move.variables)).values())
        return isinstance(error, OverflowError) or least < -600 or not self.is_tame(values, self.graph.unknowns)

    @cached_property
    def _edges(self) -> dict[str, tuple[bool, bool]]:
        """For each continuous variable, which of 0 and 1 bound it."""
        edges = {}
        for name in [name for name in self.graph.nodes if name not in self.graph.factors]:
            with contextlib.suppress(GibbsError):
                d: Distribution = self.graph.evaluate(name, self.graph.example)
                if not d.discrete:
                    lower, upper = d.support
                    edges[name] = bool(np.all(lower == 0)), bool(np.all(upper == 1))
        return edges

    @cached_property
    def states(self) -> list[Values]:
        """Possible states given the real data: first some near the posterior, then some from the prior and the data."""
        near: list[Values] = []
        far: list[Values] = []
        guesser = Guesser(self.graph, self.rng)
        for attempt in range(60):
            try:
                values = self.graph.draw_start(self.rng, self._start(), reach_of(4 * (attempt % 5)))
                values = guesser.satisfy(values)
            except BAD_LUCK:
                continue
            if self.is_possible(values):
                far += [values, *(self._with_one_label(values) if len(far) < 4 else [])]
            if len(near) < 4 or not far:
                near += [state for state in [self._wander(values, 8)] if self.is_possible(state)]
            if len(near) + len(far) >= 16:
                break
        for _ in range(2):  # data in very small or large units are too far from the prior for rounding to allow a test
            with contextlib.suppress(*BAD_LUCK):
                far += filter(self.is_possible, [guesser.satisfy(guesser.state("data", {}))])
        return near + far

    def _start(self) -> Values:
        """The model's own start, if it has one, for half the states."""
        method = getattr(self.graph.model, "start", None)
        return dict(method(self.rng)) if callable(method) and self.rng.random() < 0.5 else {}

    def _wander(self, values: Values, sweeps: int) -> Values:
        """Follow the user's steps where they work. Any possible state is a fair one to test at."""
        possible = self.is_possible(values)
        for _ in range(sweeps):
            for move in self.plan.moves:
                with contextlib.suppress(Exception):
                    new = self.apply(move, values, tuning=True)
                    now = self.is_possible(new)
                    if self.is_tame(new, move.variables) and (now or not possible or move.update.integrates_out):
                        values, possible = new, now
        return values

    def _with_one_label(self, values: Values) -> Iterator[Values]:
        """States in which every element of a discrete array is the same, so that other groups are empty."""
        for name in self.graph.unknowns:
            x = np.asarray(values[name])
            if x.size > 1 and x.dtype.kind == "i" and name not in self.graph.missing:
                state = values | {name: as_data(np.full(x.shape, self.rng.choice([x.min(), x.max()])))}
                if self.is_possible(state):
                    yield state

    def other_data(self, move: Move, count: int) -> Iterator[Values]:
        """Possible states with simulated data."""
        held = self.held(move)
        if held >= set(self.graph.observed) or self.joint_depends_on_data:
            return
        for _ in range(count):
            values = self.simulated(held, [*self.graph.unknowns, *self.graph.factors])
            if values and self.is_tame(values, self.graph.observed) and self.is_possible(values):
                yield values
