"""The steps of a sweep, and the protocol for writing a new kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gibbs.distributions import Distribution
from gibbs.distributions.frozen import as_distribution
from gibbs.errors import GibbsError, show
from gibbs.model.formula import Formula, Program
from gibbs.model.graph import Graph
from gibbs.sampling.missing import fill_gaps, gap_positions

Names = str | Sequence[str]


@dataclass(frozen=True)
class Update:
    """A step bound to a model: `function(*reads)` gives the new value, or a tuple of them for a block.

    Each item of `reads` is a name, "rng", a tuple of names whose values are passed as one tuple, or a
    formula whose result is passed.
    With `memory`, the function gets two more arguments: its chain's own copy of that array, which it may
    change, and a flag that is true during burn-in. `acceptance` turns the memory into a rate to report.
    """

    function: Callable[..., Any]
    reads: tuple[str | tuple[str, ...] | Formula, ...]
    memory: Any = None
    acceptance: Callable[[Any], float] | None = None
    conditional: Formula | None = None  # returns the distribution drawn from, if there is one
    integrates_out: tuple[str, ...] = ()
    cost: float = 0.0  # microseconds in Python beyond a plain step's; helps `compile="auto"` to choose


class Step(Protocol):
    """What the engine asks of a step."""

    @property
    def variables(self) -> tuple[str, ...]:
        """The names that it updates."""

    def bind(self, graph: Graph) -> Update:
        """How to update them in this model."""


class NamedStep:
    """What the built-in steps share: one name or a tuple of them."""

    def __init__(self, name: Names) -> None:
        self.variables = as_names(name, type(self).__name__)
        if not self.variables or len(set(self.variables)) < len(self.variables):
            raise GibbsError(f"{type(self).__name__} needs a name, or a tuple of different names.")

    def __repr__(self) -> str:
        return label(self)


class Conditional(NamedStep):
    """Draw a variable from its full conditional, the distribution that `function` returns.

    The function's parameter names say what it conditions on. For a tuple of names, the distribution's
    draw is a vector that holds their values in order. `integrates_out` makes a collapsed step.
    """

    def __init__(self, name: Names, function: Callable[..., Any], *, integrates_out: Names = ()) -> None:
        super().__init__(name)
        self.function = function
        self.integrates_out = as_names(integrates_out, "integrates_out")

    def bind(self, graph: Graph) -> Update:
        conditional = graph.formula(self.function, repr(self))
        name, update = self.variables[0], Formula(draw_from, (conditional, "rng"))
        if len(self.variables) > 1:
            update = Formula(_splitter([np.shape(graph.example.get(name, 0)) for name in self.variables]), (update,))
        elif name in graph.missing and graph.missing[name].ndim:
            update = Formula(fill_gaps, (conditional, "rng", name, gap_positions(graph, name)))
        return Update(*update, conditional=conditional, integrates_out=self.integrates_out)


class Draw(NamedStep):
    """Update a variable with your own sampler: `function` takes `rng` too, and returns the new value.

    For a tuple of names it returns a tuple of values.
    """

    def __init__(self, name: Names, function: Callable[..., Any], *, integrates_out: Names = ()) -> None:
        super().__init__(name)
        self.function = function
        self.integrates_out = as_names(integrates_out, "integrates_out")

    def bind(self, graph: Graph) -> Update:
        return Update(*graph.formula(self.function, repr(self), ["rng"]), integrates_out=self.integrates_out)


def draw_from(distribution: Any, rng: np.random.Generator) -> Any:
    """A draw from what a conditional returned."""
    if not isinstance(distribution, Distribution):
        distribution = as_distribution(distribution)
        if not isinstance(distribution, Distribution):
            raise GibbsError(
                f"It returned {show(distribution)}, but a Conditional returns a distribution, such as "
                "Normal(mean=0, sd=1). To return a draw of your own, use Draw."
            )
    return distribution.draw(rng)


def _splitter(shapes: list[tuple[int, ...]]) -> Callable[..., Any]:
    """The function that cuts a block's vector into its variables."""
    program = Program()
    draw = program.value("draw")
    ends = np.cumsum([0, *(int(np.prod(shape)) for shape in shapes)])
    program.lines.append(f"{program.use(_check_length)}({draw}, {ends[-1]})")
    parts = [
        f"{draw}[{first}:{last}].reshape({shape})" if shape else f"{draw}[{first}]"
        for first, last, shape in zip(ends, ends[1:], shapes, strict=False)
    ]
    return program.finish(f"({', '.join(parts)})").function


def _check_length(draw: Any, length: int) -> None:
    if np.ndim(draw) != 1 or len(draw) != length:
        raise ValueError("a block's distribution must give a vector, with one entry for each value in the block")


def as_names(names: Names, owner: str) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    result = tuple(names) if isinstance(names, list | tuple | set) else (names,)
    if not all(isinstance(name, str) for name in result):
        raise GibbsError(f'{owner} takes names in quotes, such as "theta", not {show(names)}.')
    return result


def label(step: Step | NamedStep) -> str:
    """A step as a message names it: `Conditional("theta")`."""
    names = ", ".join(f'"{name}"' for name in step.variables)
    return f"{type(step).__name__}({names if len(step.variables) == 1 else f'({names})'})"
