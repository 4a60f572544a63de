"""`Plan`: steps bound to a model, once all that can be refused before the first draw has been."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gibbs.engine.sweep import Scan, in_order
from gibbs.engine.update import Step, Update
from gibbs.engine.values import accept, take_gaps
from gibbs.errors import GibbsError, SamplingError, reason, show, suggest
from gibbs.model.fields import as_data, read_only
from gibbs.model.formula import has_loop
from gibbs.model.graph import Graph
from gibbs.model.state import State
from gibbs.types import Arrays, Ints, Value


@dataclass(frozen=True)
class Plan:
    """What one sweep does, and what is stored after it."""

    graph: Graph  # with every property that the updates read
    updates: tuple[Update, ...]
    scan: Scan = in_order
    kept: tuple[str, ...] = ()
    scouting: Plan | None = None  # the steps that search for starting values, unless they are the same
    aside: tuple[str, ...] = ()  # those of `kept` that nobody asked for

    @classmethod
    def of(cls, graph: Graph, steps: Sequence[Step], scan: Scan = in_order, kept: Sequence[str] = ()) -> Plan:
        """The plan that runs just these steps."""
        updates = tuple(bind(step, graph, position) for position, step in enumerate(steps))
        return cls(graph.reading(name for update in updates for name in update.names), updates, scan, tuple(kept))

    def fresh_memory(self) -> Arrays:
        """Each step's memory as it is before tuning."""
        return {update.memory_name: np.array(update.memory, order="C") for update in self.updates if update.memory_name}

    def record(self, name: str, state: State) -> Value:
        """What is stored under a name. Of data with gaps, that is only the gaps."""
        graph = self.graph
        if name in graph.derived:
            try:
                return accept(state[name], as_data(graph.example[name]), name)
            except GibbsError as error:
                problem = f"{reason(error.__cause__ or error)} Inputs: {state.inputs(graph.derived[name].names)}."
                raise SamplingError(f"The joint's entry `{name}` failed. {problem}") from error
        gaps = gaps_of(graph, name)
        value: Value = state[name] if gaps is None else take_gaps(state[name], gaps)
        return value


def bind(step: Step, graph: Graph, position: int) -> Update:
    """The update for the step at this position in a list."""
    ignored = getattr(step, "ignores", ())
    update = step.bind(graph.without(ignored))
    if not isinstance(update, Update):
        raise GibbsError(f"The `bind` of {label(step)} must return a gibbs.Update, not {show(update)}.")
    update = replace(update, integrates_out=update.integrates_out or ignored)
    variables = update.variables or tuple(step.variables)
    for name in update.names:
        if name not in graph.known:
            raise GibbsError(f"{label(step)} reads `{name}`, which is unknown. {suggest(name, graph.known)}")
    gaps = {name: found for name in variables if (found := gaps_of(graph, name)) is not None}
    memory_name = "" if update.memory is None else f"<memory {position}>"
    return replace(update, step=step, variables=variables, label=label(step), memory_name=memory_name, gaps=gaps)


def label(step: Step) -> str:
    """A step as a message names it: `Conditional("theta")`."""
    return f"{type(step).__name__}({quoted(step.variables)})"


def quoted(names: Sequence[str]) -> str:
    """One name, or a tuple of them, as a user would type it."""
    listed = ", ".join(f'"{name}"' for name in names)
    return listed if len(names) == 1 else f"({listed})"


def gaps_of(graph: Graph, name: str) -> Ints | None:
    """The flat positions of an array's missing entries, if it has any."""
    return (
        read_only(np.flatnonzero(graph.missing[name])) if name in graph.missing and graph.missing[name].ndim else None
    )


def python_cost(state: State, updates: Sequence[Update]) -> float:
    """Roughly the microseconds that these updates take in Python, judged by sizes alone and never by the clock."""
    cost = 0.0
    for update in updates:
        names = {one for name in update.names for one in state.behind.get(name, [name])}
        read = sum(state[name].size for name in names if isinstance(state[name], np.ndarray))
        written = sum(np.size(state[name]) for name in update.variables)
        per_element = 2 if has_loop(getattr(update.step, "function", None)) else 0.005
        cost += 5 + 25 * (read > 0) + 40 * (written > 1) + per_element * read + written + update.cost
    return cost
