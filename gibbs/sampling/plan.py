"""Steps bound to a model and checked: everything that can be refused before the first draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbs.errors import GibbsError, show, suggest
from gibbs.model.data import refuse_unused_fields
from gibbs.model.formula import Formula, Program, has_loop
from gibbs.model.graph import Graph, Values
from gibbs.sampling.general import General, Slice
from gibbs.sampling.missing import gap_positions, keep_observed, take_gaps
from gibbs.sampling.steps import Conditional, Step, as_names, label

TUNING = "<tuning>"


class Impute(Conditional):
    """Draws missing entries that nothing else depends on, straight from their entry in the joint."""


class Move:
    """A step ready to run: one function of variables and data, with no derived quantity left to look up."""

    def __init__(self, step: Step, graph: Graph, position: int) -> None:
        self.step = step
        self.variables = tuple(step.variables)
        self.single = self.variables[0] if len(self.variables) == 1 else None
        self.update = update = step.bind(graph)
        self.label = label(step)
        self.memory = None if update.memory is None else f"<memory {position}>"
        self.gaps = {n: gap_positions(graph, n) for n in self.variables if n in graph.missing and graph.missing[n].ndim}
        program = graph.program()
        self.formula = program.finish(self.write(program))
        for name in program.reads:
            if name not in ("rng", TUNING, self.memory) and name not in graph.known and name not in graph.data:
                raise GibbsError(f"{self.label} reads `{name}`, which is unknown. {suggest(name, graph.known)}")
            graph.load(name)

    def write(self, program: Program) -> str:
        """The source for the step's result."""
        update = self.update
        result = program.call(update.function, (*update.reads, self.memory, TUNING) if self.memory else update.reads)
        if not self.gaps or (update.conditional and self.single):
            return result
        new = program.assign(result)
        parts = [new] if self.single else [f"{new}[{i}]" for i in range(len(self.variables))]
        for name, gaps in self.gaps.items():
            i = self.variables.index(name)
            parts[i] = f"{program.use(keep_observed)}({parts[i]}, {program.value(name)}, {program.value(gaps)})"
        return f"({', '.join(parts)})"


class Plan:
    """What one sweep does, and what is stored after it."""

    def __init__(self, graph: Graph, steps: Sequence[Step], scan: str = "fixed", keep: Any = None) -> None:
        self.graph, self.random_scan = graph, scan == "random"
        steps = _with_imputation(graph, steps)
        self.moves = [Move(step, graph, i) for i, step in enumerate(steps)]
        if graph.model:
            refuse_unused_fields(graph.model, graph.used, [*graph.nodes] or graph.unknowns)
        self._check_coverage()
        self._check_collapsing()
        self.stored = {name: self._stored(name) for name in self._kept(keep)}

    @classmethod
    def partial(cls, graph: Graph, steps: Sequence[Step]) -> "Plan":
        """A plan that runs just these steps, which needn't cover every unknown, and stores nothing."""
        plan = cls.__new__(cls)
        plan.graph, plan.random_scan, plan.stored = graph, False, {}
        plan.moves = [Move(step, graph, i) for i, step in enumerate(steps)]
        return plan

    def fresh_memory(self) -> Values:
        """Each step's memory as it is before tuning."""
        return {move.memory: np.array(move.update.memory, order="C") for move in self.moves if move.memory}

    def _check_coverage(self) -> None:
        updated = {name for move in self.moves for name in move.variables}
        for name in self.graph.unknowns:
            if name not in updated:
                raise GibbsError(
                    f'No step updates `{name}`. Add Conditional("{name}", ...) or Slice("{name}") to the list; '
                    f"or, if it is observed, add a field called `{name}`."
                )

    def _check_collapsing(self) -> None:
        """A variable that a step integrates out is stale until it is redrawn, so nothing may use it."""
        stale: dict[str, str] = {}
        for move in self.moves:
            for name in move.update.integrates_out:
                if name not in self.graph.unknowns or name in move.variables:
                    others = set(self.graph.unknowns) - set(move.variables)
                    raise GibbsError(f"{move.label} can't integrate out `{name}`. {suggest(name, others)}")
                if self.random_scan:
                    raise GibbsError(
                        f"{move.label} integrates out `{name}`, which must be redrawn next, so the order of "
                        'the steps can\'t be random. Use scan="fixed".'
                    )
                stale[name] = move.label
            conditional = move.update.conditional
            for name in self.graph.parents(conditional.reads if conditional else move.formula.reads):
                if name in stale:
                    raise GibbsError(
                        f"{move.label} reads `{name}`, which {stale[name]} integrates out. `{name}` must be "
                        "redrawn, from a conditional that doesn't read it, before any step reads it."
                    )
            for name in move.variables:
                stale.pop(name, None)
        for name, culprit in stale.items():
            raise GibbsError(
                f"{culprit} integrates out `{name}`, which would be stored before it is redrawn. "
                f"Move the step for `{name}` after it."
            )

    def _kept(self, keep: Any) -> Sequence[str]:
        graph = self.graph
        numeric = [n for n in graph.derived if np.asarray(graph.example[n]).dtype.kind in "bif"]
        available = [*graph.unknowns, *numeric]
        if keep is None and graph.model and graph.model.keep is not None:
            keep = [*as_names(graph.model.keep, "keep"), *graph.missing]
        names = available if keep is None else list(dict.fromkeys(as_names(keep, "keep")))
        for name in names:
            if name not in available:
                raise GibbsError(f"`keep` lists `{name}`, which the run doesn't draw. {suggest(name, available)}")
        if not names:
            raise GibbsError("`keep` is empty, so the run would store nothing. List at least one variable.")
        return names

    def _stored(self, name: str) -> Formula | None:
        """How to compute what is stored under a name; None for the variable itself."""
        if name in self.graph.missing and self.graph.missing[name].ndim:
            return Formula(take_gaps, (name, gap_positions(self.graph, name)))
        program = self.graph.program()
        return program.finish(program.value(name)) if name in self.graph.derived else None


def as_steps(steps: Any) -> list[Step]:
    """A user's list, once it is known to hold steps."""
    if not isinstance(steps, list | tuple):
        raise GibbsError(f"Expected a model, such as Store(), or a list of steps, but got {show(steps)}.")
    for step in steps:
        if not (hasattr(step, "bind") and isinstance(getattr(step, "variables", None), tuple | list)):
            raise GibbsError(
                f"{show(step)} is not a step. Use Conditional, Draw, Slice or Metropolis, or an object that "
                "has `variables` (a tuple of names) and `bind`."
            )
    return [one for step in steps for one in (step.split() if isinstance(step, General) else [step])]


def _with_imputation(graph: Graph, steps: Sequence[Step]) -> list[Step]:
    """The user's steps, then one for each variable with missing entries that they leave out."""
    updated = {name for step in steps for name in step.variables}
    for step in steps:
        for name in step.variables:
            if name in graph.observed and name not in graph.missing:
                raise GibbsError(f"{label(step)} updates `{name}`, which is observed. Remove the step or the data.")
            if name not in graph.unknowns:
                hint = suggest(name, graph.unknowns)
                raise GibbsError(f"{label(step)} updates `{name}`, which is not an unknown of the joint. {hint}")
    extra: list[Step] = []
    for name in graph.missing:
        if name not in updated:
            entries = graph.model.joint.entries if graph.model else {}
            extra.append(Slice(name) if graph.children(name) else Impute(name, entries[name]))
    if not steps and not extra and not graph.unknowns:
        raise GibbsError("There is nothing to sample: no variable is unknown.")
    return [*steps, *extra]


def python_cost(values: Values, moves: Sequence[Move]) -> float:
    """Roughly the microseconds that these moves take in Python, judged by sizes alone and never by the clock."""
    cost = 0.0
    for move in moves:
        read = sum(values[n].size for n in move.formula.reads if isinstance(values.get(n), np.ndarray))
        written = sum(np.size(values[name]) for name in move.variables)
        per_element = 2 if has_loop(getattr(move.step, "function", None)) else 0.005
        arrays = 25 * (read > 0) + 40 * (written > 1)
        cost += 1 + arrays + per_element * read + written + move.update.cost
    return cost
