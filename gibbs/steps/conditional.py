"""`Conditional`: the Gibbs step itself."""

import math
from collections.abc import Callable

import numpy as np

from gibbs.distributions import Distribution
from gibbs.distributions.frozen import as_distribution
from gibbs.engine.plan import gaps_of
from gibbs.engine.update import Update
from gibbs.errors import GibbsError, show
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.steps.gaps import fill_gaps
from gibbs.steps.named import NamedStep, Names, as_names
from gibbs.types import Array, Rng, Shape, Value


class Conditional(NamedStep):
    """Draw a variable from its full conditional, the distribution that `function` returns.

    The function's parameter names say what it conditions on. For a tuple of names, the distribution's
    draw is a vector that holds their values in order. `integrates_out` makes a collapsed step.
    """

    def __init__(self, name: Names, function: Function, *, integrates_out: Names = ()) -> None:
        super().__init__(name)
        self.function = function
        self.integrates_out = as_names(integrates_out, "integrates_out")

    def bind(self, graph: Graph) -> Update:
        return drawing_from(graph.formula(self.function, repr(self)), graph, self.variables, self.integrates_out)


def drawing_from(
    conditional: Formula, graph: Graph, variables: tuple[str, ...], integrates_out: tuple[str, ...] = ()
) -> Update:
    """The update that draws these variables from the distribution that a formula gives."""
    draw = Formula(draw_from, (conditional, "rng"))
    if len(variables) > 1:
        draw = Formula(_splitter([np.shape(graph.drawn.get(name, 0)) for name in variables]), (draw,))
    elif (gaps := gaps_of(graph, variables[0])) is not None:
        draw = Formula(fill_gaps, (conditional, "rng", variables[0], gaps))
    return Update(draw.function, draw.reads, conditional=conditional, integrates_out=integrates_out)


def draw_from(distribution: object, rng: Rng) -> Value:
    """A draw from what a conditional returned."""
    if not isinstance(distribution, Distribution):
        distribution = as_distribution(distribution)
    if isinstance(distribution, type):
        raise GibbsError(f"It returned the family itself. Give it its parameters: {distribution.__name__}(...).")
    if not isinstance(distribution, Distribution):
        raise GibbsError(
            f"It returned {show(distribution)}, but a Conditional returns a distribution, such as "
            "Normal(mean=0, sd=1). To return a draw of your own, use Draw."
        )
    return distribution.draw(rng)


def _splitter(shapes: list[Shape]) -> Callable[[Array], tuple[Value, ...]]:
    """The function that cuts a block's vector into variables of these shapes: the first, and then the rest."""
    if not shapes:
        return lambda vector: ()
    shape, size, length, rest = shapes[0], math.prod(shapes[0]), sum(map(math.prod, shapes)), _splitter(shapes[1:])
    first: Function = (lambda vector: vector[:size].copy().reshape(shape)) if shape else (lambda vector: vector[0])

    def split(vector: Array) -> tuple[Value, ...]:
        if np.ndim(vector) != 1 or len(vector) != length:
            raise ValueError("a block's distribution must give a vector, with one entry for each value in the block")
        return (first(vector),) + rest(vector[size:])  # noqa: RUF005

    return split
