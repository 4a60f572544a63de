"""Run each layer on each step, and gather the verdicts."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gibbs.checking.fixed import check_at_fixed_states
from gibbs.checking.invariance import check_invariance
from gibbs.checking.moments import check_moments
from gibbs.checking.paths import check_paths
from gibbs.comparison.exact import check_exactly
from gibbs.comparison.report import SWEEP, Fault, NotChecked, Report, Result
from gibbs.comparison.subject import NO_STATE, Subject, noting_overflow, step_fails
from gibbs.derivation.derive import Deriver
from gibbs.engine.plan import python_cost
from gibbs.engine.run import progress_bar
from gibbs.engine.update import Step, Update
from gibbs.errors import GibbsError
from gibbs.inference import seeded
from gibbs.model.model import Model
from gibbs.model.support import is_certain
from gibbs.planning.sweep import make_plan, with_data
from gibbs.starts.start import given_starts, start_chains
from gibbs.steps.named import JointStep
from gibbs.types import Seed, Values

FALSE_ALARM_RATE = 1e-4
STATISTICAL = "This test is statistical, and can miss a small slip. A smaller data set or more effort sharpens it."


def check(
    model: Model | Sequence[Step],
    *,
    rng: Seed = None,
    hints_only: bool = False,
    effort: float = 1,
    data: Values | None = None,
    start: Values | None = None,
    progress: bool | None = None,
) -> Report:
    """Test each of a model's steps against its joint, and explain any slip.

    Args:
        model: the model. A list of steps has no joint, so it can't be confirmed.
        rng: a seed, or anything else that `numpy.random.default_rng` takes.
        hints_only: name what is wrong without giving the right value.
        effort: multiplies the number of simulations. Four times as many find a slip half the size in a `Draw`.
        data, start, progress: as for `gibbs.sample`.
    """
    if not (isinstance(effort, int | float) and 0.1 <= effort <= 1000):
        raise GibbsError(f"`effort` must be between 0.1 and 1000, not {effort!r}.")
    generator, seed = seeded(rng)
    source = with_data(model, data)
    (given,) = given_starts(source, start, [generator])
    subject = Subject(make_plan(source, model, given), generator)
    checker = Checker(subject, Report(type(model).__name__ if subject.graph.model else "Steps", seed=seed), hints_only)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        if subject.graph.nodes:
            with progress_bar(len(checker.updates), progress, "steps", "Checking") as bar:
                checker.exactly()
                checker.statistically(effort, bar.update)
        else:
            checker.without_joint(given)
    return checker.finish()


class Checker:
    """Keeps the verdicts while the layers run."""

    def __init__(self, subject: Subject, report: Report, hints_only: bool = False) -> None:
        self.subject, self.report, self.hints_only = subject, report, hints_only
        self.updates = subject.plan.updates
        self.results: dict[Update | None, list[Result]] = {update: [] for update in [*self.updates, None]}
        self.alpha = FALSE_ALARM_RATE / (len(self.updates) + 1)  # each step has one layer that can err by chance
        self.verified: list[Update] = []  # by the exact layer
        self.compared: set[Update | None] = set()  # with the joint, by any layer

    def run(self, update: Update | None, layer: str, test: Callable[..., str | None], *args: object) -> bool:
        """Record one layer's verdict on one step; gives whether it passed."""
        status: Any = "passed"
        message = ""
        try:
            message = test(*args) or ""
        except Fault as fault:
            status, message = "failed", fault.hint if self.hints_only else fault.message + self._derived(update)
        except NotChecked as why:
            status, message = "not checked", str(why)
        names = update.variables if update else (None,)
        variable: Any = names[0] if len(names) == 1 else names
        self.results[update].append(Result(update.label if update else SWEEP, variable, layer, status, message))
        if status != "not checked" and layer != "moments":
            self.compared.add(update)
        return bool(status == "passed")

    def _derived(self, update: Update | None) -> str:
        """The right conditional, to set beside the student's."""
        if not (update and update.single and self.subject.graph.nodes) or update.integrates_out:
            return ""
        derived = Deriver(self.subject.graph).find(update.single).derived
        return f"\nFrom the joint: {derived.lines[-1].text}" if derived.family else ""

    def failed(self, update: Update) -> bool:
        """Whether any layer has failed this step."""
        return any(result.status == "failed" for result in self.results[update])

    def exactly(self, simulated: int = 8) -> None:
        """Layer 1. The last step goes first, since a collapsed step's test relies on the steps after it."""
        for update in reversed(self.updates):
            test = (
                _keeps_its_value
                if all(map(partial(is_certain, self.subject.graph), update.variables))
                else check_exactly
            )
            if self.run(update, "exact", test, self.subject, update, self.verified, simulated):
                self.verified.append(update)

    def statistically(self, effort: float, advance: Callable[[], object] = lambda: None) -> None:
        """Layers 2 and 3. `advance` is called as each step's turn comes."""
        subject = self.subject
        for update in self.updates:
            advance()
            certain = all(map(partial(is_certain, subject.graph), update.variables))
            if update.conditional and not (certain or self.failed(update)):
                self.run(update, "moments", check_moments, subject, update, subject.states, self.alpha)
            if update not in self.verified and not self.failed(update):
                self.run(update, "invariance", self._one_step, update, effort)
        self.run(None, "invariance", self._whole_sweep, effort)

    def _count(self, updates: Sequence[Update], seconds: float, most: int, effort: float) -> int:
        """How many replicates take about this long, judged by sizes and never by the clock."""
        graph = self.subject.graph
        size = sum(np.size(graph.example[name]) for name in graph.nodes if name not in graph.factors)
        cost = 120 * len(graph.nodes) + size + 5 * python_cost(graph.example, updates)
        cost += 100 * sum(len(graph.example[name]) for name in graph.sequences)  # these go one element at a time
        return int(effort * np.clip(seconds * 1e6 / cost, 100, most))

    def _one_step(self, update: Update, effort: float) -> str:
        subject = self.subject
        for values in subject.states:
            try:
                with noting_overflow() as extreme:
                    subject.apply(update, values)
            except Exception as error:
                excused = isinstance(error, ValueError | ArithmeticError) and values is not subject.states[0]
                if not (excused and (extreme or subject.is_extreme(update, values, error))):
                    raise step_fails(update, values, error) from error
        own_samplers = max(1, sum(not (m.conditional or isinstance(m.step, JointStep)) for m in self.updates))
        seconds, most = (0.5, 300) if isinstance(update.step, JointStep) else (max(2, 5 / own_samplers), 4000)
        count = self._count([update], seconds, most, effort)
        is_path = update.single in subject.graph.sequences
        compared = is_path and check_paths(subject, update, max(int(64 * effort), 32), self.alpha / 2)
        try:
            check_invariance(subject, [update], count, self.alpha / (1 + is_path))
        except NotChecked as first:
            if compared:
                return STATISTICAL
            try:
                check_at_fixed_states(subject, update, self.verified, count, self.alpha)
            except NotChecked as second:
                raise NotChecked(f"{first} {second}") from None
        return "" if isinstance(update.step, JointStep) else STATISTICAL

    def _whole_sweep(self, effort: float) -> None:
        if any(map(self.failed, self.updates)):
            raise NotChecked("It needs each step to be right first.")
        check_invariance(self.subject, self.updates, self._count(self.updates, 1, 500, effort), self.alpha)

    def without_joint(self, given: Values) -> None:
        """Only layer 2 can run, and it says nothing about the derivation."""
        subject = self.subject
        states = [subject.graph.state(start_chains(subject.plan, [subject.rng], [given])[0].values)]
        for update in self.updates:
            self.run(update, "exact", _no_joint)
            self.run(update, "moments", check_moments, subject, update, states, self.alpha)
        self.run(None, "invariance", _no_joint)

    def finish(self) -> Report:
        """The report, in the order of the steps."""
        self.report.results = [result for results in self.results.values() for result in results]
        self.report.untested = [update.label for update in self.updates if update not in self.compared]
        return self.report


def _keeps_its_value(subject: Subject, update: Update, *_: object) -> str:
    """The test of a step whose variables have only one possible value."""
    if not subject.states:
        raise NotChecked(NO_STATE)
    if not subject.is_possible(subject.step(update, subject.states[0])):
        raise Fault("It gives a value that the joint rules out.")
    return "There is only one possible value."


def _no_joint() -> None:
    raise NotChecked("There is no joint to compare with.")
