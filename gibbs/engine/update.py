"""What a step is, and how one is applied."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from gibbs.engine.values import accept, keep_observed
from gibbs.errors import GibbsError, SamplingError, show
from gibbs.model.formula import Formula, arguments
from gibbs.model.graph import Graph
from gibbs.model.state import State
from gibbs.types import Array, Ints, Rng, Value


class Step(Protocol):
    """What a user lists in `conditionals`."""

    @property
    def variables(self) -> tuple[str, ...]:
        """The names that it updates."""

    def bind(self, graph: Graph) -> Update:
        """How to update them in this model."""


@dataclass(frozen=True, eq=False)
class Update(Formula):
    """A step bound to a model: `function(*reads)` gives the new value, or a tuple of them for a block.

    Each item of `reads` is a name, "rng", a fixed array, or a tuple of these, which is passed as one tuple.
    With `memory`, the function gets two more arguments: its chain's own copy of that array, which it may
    change, and a flag that is true during burn-in. `acceptance` turns the memory into a rate to report.
    """

    memory: Array | None = None
    acceptance: Callable[[Array], float] | None = None
    conditional: Formula | None = None  # returns the distribution drawn from, if there is one
    integrates_out: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # the step's own, unless it gives more
    cost: float = 0.0  # microseconds in Python beyond a plain step's; helps `compile="auto"` to choose
    # A plan fills in the rest.
    step: object = None
    label: str = ""
    memory_name: str = ""  # in a chain's state
    gaps: Mapping[str, Ints] = field(default_factory=dict)  # of data with missing entries, the part that may change

    def __call__(self, state: State, rng: Rng, tuning: bool) -> dict[str, Value]:
        """The new values. Any error comes back with the step's name and its inputs."""
        try:
            return self.apply(state, rng, tuning)
        except Exception as error:
            raise self.failure(state, error) from error

    def apply(self, state: State, rng: Rng, tuning: bool, like: Callable[..., Value] | None = None) -> dict[str, Value]:
        """The new values, checked against the old ones; or against `like(name, new)`, before there are any."""
        inputs = arguments(self.reads, state, rng)
        if self.memory_name:
            inputs += state[self.memory_name], tuning
        result, values = self.function(*inputs), {}
        for name, new in zip(self.variables, self._parts(result), strict=True):
            if name in self.gaps:
                new = keep_observed(new, state[name], self.gaps[name])
            values[name] = accept(new, like(name, new) if like else state[name], name)
        return values

    def _parts(self, result: object) -> Iterable[Any]:
        """A value for each variable."""
        names = self.variables
        if len(names) == 1:
            return [result]
        if not isinstance(result, tuple | list | np.ndarray) or len(result) != len(names):
            raise GibbsError(
                f"It must return {len(names)} values, in the order {', '.join(names)}, not {show(result)}."
            )
        return result

    def failure(self, state: State, error: Exception) -> SamplingError:
        """The error for a step that failed at this state."""
        return SamplingError(f"{self.label} failed. {state.explain(error, self.names)}")

    @property
    def single(self) -> str | None:
        """Its variable, unless it is a block."""
        return self.variables[0] if len(self.variables) == 1 else None
