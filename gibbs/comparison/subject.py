"""The sampler under test: running its steps one at a time, and finding states to test them at."""

import contextlib
import itertools
from collections.abc import Collection, Iterator
from functools import cached_property, partial

import numpy as np

from gibbs.comparison.report import Fault
from gibbs.distributions import Censored, Distribution, Truncated
from gibbs.engine.plan import Plan, bind
from gibbs.engine.update import Update
from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.building import graph_of
from gibbs.model.density import log_density, terms
from gibbs.model.fields import as_data
from gibbs.model.model import same
from gibbs.model.simulation import draw_start, model_for, reach_of, simulate, with_statistics
from gibbs.model.state import State
from gibbs.model.support import is_constraint
from gibbs.starts.guesses import Guesser
from gibbs.steps.impute import Impute
from gibbs.steps.lists import as_steps
from gibbs.steps.named import JointStep
from gibbs.types import Value, Values

WILD = 1e9  # beyond this size, or within its reciprocal of a bound, rounding may hide the truth
PATIENCE = 5e5  # microseconds, for making states possible once there is one
NO_STATE = "No state with a positive joint density was found. Give the model a `start` method."


def step_fails(update: Update, values: State, error: Exception) -> Fault:
    """The fault of a step that raises."""
    opening = "It fails at a possible state." if isinstance(error, BAD_LUCK) else "It can't be run."
    return Fault(f"{opening} {values.explain(error, update.names)}")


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

    def apply(self, update: Update, values: State, tuning: bool = False) -> State:
        """The values after one step."""
        memory = self.memory if tuning else {name: array.copy() for name, array in self.memory.items()}
        return values | update.apply(values | memory, self.rng, tuning)

    def step(self, update: Update, values: State) -> State:
        """The values after one step from a possible state, where any error is the step's fault."""
        try:
            return self.apply(update, values)
        except Exception as error:
            raise step_fails(update, values, error) from error

    def holds_data(self, update: Update) -> bool:
        """Whether a step was built by a property, and may have copied data into itself."""
        if not isinstance(getattr(type(self.graph.model), "conditionals", None), property | cached_property):
            return False
        function = getattr(update.step, "function", None)
        plain = hasattr(function, "__code__") and not any(
            getattr(function, name, None) for name in ("__closure__", "__defaults__", "__kwdefaults__", "__self__")
        )
        return not (plain or isinstance(update.step, JointStep | Impute))

    def for_data(self, update: Update, values: State) -> Update:
        """The step as the model would have built it for the observations among these values."""
        if not self.holds_data(update):
            return update
        steps, position = as_steps(model_for(self.graph, values).conditionals), self.plan.updates.index(update)
        return bind(steps[position], self.graph, position) if position < len(steps) else update

    def reads(self, update: Update) -> set[str]:
        """Every name that a step reads, through derived quantities and properties too."""
        return self.graph.sources((update.conditional or update).names)

    @cached_property
    def constraints(self) -> set[str]:
        """The observations that only say "this condition holds"."""
        return set(filter(partial(is_constraint, self.graph), self.graph.observed))

    def held(self, update: Update) -> set[str]:
        """The observations that must keep their real values, since the step can't notice other ones."""
        graph = self.graph
        seen = set(graph.observed) if self.holds_data(update) else self.reads(update)
        unseen = {name for name in graph.observed if name not in seen or name in graph.properties}
        return (unseen | self.constraints) - set(graph.missing)

    def simulated(self, held: Collection[str], loose: Collection[str], reach: float = 2) -> State | None:
        """A draw of the joint with fresh data, apart from those held. None if the numbers overflow."""
        graph = self.graph
        try:
            values = simulate(graph, self.rng, {name: graph.data[name] for name in held}, loose, reach)
            return with_statistics(graph, values)
        except GibbsError:
            return None

    def from_priors(self, names: Collection[str], values: State) -> State:
        """The state with these variables drawn widely from their own entries."""
        return simulate(self.graph, self.rng, values, names, 8, [n for n in self.graph.involving(names) if n in names])

    @cached_property
    def joint_depends_on_data(self) -> bool:
        """Whether the joint changes with the observations, as under an empirical-Bayes prior."""
        graph = self.graph
        used = {name for node in graph.nodes for name in graph.parents_of(node)}
        used |= {name for node in graph.constants.values() for name in node.names}
        for _ in range(5):
            values = self.simulated([name for name in graph.observed if name in graph.properties], graph.order)
            if values is None:
                continue
            if any(not same(values[name], graph.data[name]) for name in graph.properties if name in used):
                return True
            for name in set(graph.observed) & set(graph.properties):
                if not same(as_data(getattr(model_for(graph, values), name)), graph.data[name]):
                    return True
            if isinstance(getattr(type(graph.model), "joint", None), property):
                try:
                    if log_density(graph_of(model_for(graph, values)), values) != log_density(graph, values):
                        return True
                except GibbsError:
                    return True
        return False

    def is_possible(self, values: State) -> bool:
        """Whether the joint's density is positive and finite."""
        try:
            return bool(np.isfinite(log_density(self.graph, values)))
        except BAD_LUCK:
            return False

    def is_tame(self, values: State, names: Collection[str]) -> bool:
        """Whether these variables are clear of overflow, underflow and the edges of their support."""
        for name in names:
            x = np.asarray(values[name])
            if x.size and np.abs(x).max() > self.wild:
                return False
            if any(np.any(np.abs(x - cut) < 1e-7 * np.abs(cut)) for cut in self._cuts.get(name, ())):
                return False
            from_0, to_1 = self._edges.get(name, (False, False))
            if (from_0 and np.any(np.abs(x) < 1 / self.wild)) or (to_1 and np.any(np.abs(1 - x) < 1 / WILD)):
                return False
        return True

    def is_extreme(self, update: Update, values: State, error: Exception) -> bool:
        """Whether a state is so unlikely that a correct formula may overflow there."""
        least = min(float(terms(self.graph, n, values).min(initial=0)) for n in self.graph.involving(update.variables))
        return isinstance(error, OverflowError) or least < -600 or not self.is_tame(values, self.graph.unknowns)

    @cached_property
    def _cuts(self) -> dict[str, list[Value]]:
        """Where each continuous observation is truncated. Simulated ones can crowd there, within rounding."""
        cuts = {}
        for name in self.graph.observed if self.graph.nodes else ():
            with contextlib.suppress(GibbsError):
                d = self.graph.distribution(name)
                if isinstance(d := d.base if isinstance(d, Censored) else d, Truncated) and not d.discrete:
                    cuts[name] = [d.lower, d.upper]
        return cuts

    @cached_property
    def _edges(self) -> dict[str, tuple[bool, bool]]:
        """For each continuous variable, which of 0 and 1 bound it."""
        edges = {}
        for name in [name for name in self.graph.nodes if name not in self.graph.factors]:
            with contextlib.suppress(GibbsError):
                d: Distribution = self.graph.distribution(name)
                if not d.discrete:
                    lower, upper = d.support
                    edges[name] = bool(np.all(lower == 0)), bool(np.all(upper == 1))
        return edges

    @cached_property
    def states(self) -> list[State]:
        """Possible states given the real data: first some near the posterior, then some from the prior and the data."""
        near: list[State] = []
        far: list[State] = []
        guesser = Guesser(self.graph, self.rng)
        for attempt in range(60):
            try:
                values = draw_start(self.graph, self.rng, self._start(), reach_of(4 * (attempt % 5)))
                is_worth_it = len(far) < 4 or self.constraints or self.graph.factors  # else it has only overflowed
                if is_worth_it and (guesser.effort < PATIENCE or not far):
                    values = guesser.satisfy(values)
            except BAD_LUCK:
                continue
            if self.is_possible(values):
                far += [values, *itertools.islice(self._with_one_label(values), 8 if len(far) < 4 else 0)]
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

    def _wander(self, values: State, sweeps: int) -> State:
        """Follow the user's steps where they work. Any possible state is a fair one to test at."""
        possible = self.is_possible(values)
        for _ in range(sweeps):
            for update in self.plan.updates:
                with contextlib.suppress(Exception):
                    new = self.apply(update, values, tuning=True)
                    now = self.is_possible(new)
                    if self.is_tame(new, update.variables) and (now or not possible or update.integrates_out):
                        values, possible = new, now
        return values

    def _with_one_label(self, values: State) -> Iterator[State]:
        """States in which every element of a discrete array is the same, so that other groups are empty."""
        for name in self.graph.unknowns:
            x = np.asarray(values[name])
            if x.size > 1 and x.dtype.kind == "i" and name not in self.graph.missing:
                state = values | {name: as_data(np.full(x.shape, self.rng.choice([x.min(), x.max()])))}
                if self.is_possible(state):
                    yield state

    def other_data(self, update: Update, count: int) -> Iterator[State]:
        """Possible states with simulated data."""
        held = self.held(update)
        if held >= set(self.graph.observed) or self.joint_depends_on_data:
            return
        for _ in range(count):
            values = self.simulated(held, [*self.graph.unknowns, *self.graph.factors])
            if values and self.is_tame(values, self.graph.observed) and self.is_possible(values):
                yield values
