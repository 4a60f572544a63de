"""`Stretch`: several variables scaled by one common factor c, each to its own power.

A spread and its effects pin each other: neither can grow unless the other does. Scaling both at once frees them, and
is the same as redrawing the spread with the model written the other way, centred or not (Yu and Meng 2011). Scaling a
probit's latent data with its coefficients is parameter expansion (Liu and Wu 1999). The factor is drawn from the joint
times the Jacobian, by slice sampling log c (Liu and Sabatti 2000).
"""

import contextlib
import math

import numpy as np

from gibbs.distributions import Dirichlet, Wishart
from gibbs.engine.update import Update
from gibbs.errors import GibbsError, show
from gibbs.model.density import Given, conditional_density
from gibbs.model.formula import Formula, Function, Read
from gibbs.model.graph import Graph
from gibbs.steps.named import JointStep
from gibbs.steps.slice import Slice
from gibbs.types import Floats, Rng, Value

Values = tuple[Value, ...]
TUNED, WIDTH = range(2)  # in a step's memory


class Stretch(JointStep):
    """Scale variables together: `Stretch(u=1, tau=-2)` takes u to c × u and tau to tau / c².

    Effects stretch about their prior mean, unless that is itself being stretched.
    """

    def __init__(self, **powers: float) -> None:
        super().__init__(tuple(powers))
        if not all(isinstance(power, int | float) and 0 < abs(power) < math.inf for power in powers.values()):
            raise GibbsError(f"Stretch takes a power for each name, as in Stretch(u=1, tau=-2), not {show(powers)}.")
        self.powers = powers

    def __repr__(self) -> str:
        return f"Stretch({', '.join(f'{name}={power:g}' for name, power in self.powers.items())})"

    def bind(self, graph: Graph) -> Update:
        density, given = conditional_density(graph, self.variables)
        for name in self.variables:
            prior = graph.distribution(name)
            if name in graph.missing or prior.discrete or isinstance(prior, Dirichlet | Wishart):
                raise GibbsError(f"{self} can't scale `{name}`. It takes only real parameters, and arrays of them.")
        scaled, slice_move, tuned = self.scaler(), Slice.move, Slice.tuned
        finish: Function = (lambda values: values) if self.variables[1:] else lambda values: values[0]
        exponent = sum(power * np.size(graph.example[name]) for name, power in self.powers.items())  # of the Jacobian

        def log_f(log_c: float, held: tuple[Values, Values, Given]) -> float:
            return density(scaled(held[0], held[1], log_c), held[2]) + exponent * log_c

        def update(rng: Rng, values: Values, centres: Values, given: Given, memory: Floats, tuning: bool) -> object:
            held = values, centres, given
            log_c, _ = slice_move(log_f, held, 0.0, log_f(0.0, held), memory[WIDTH], rng, None, tuning)
            if tuning:
                memory[WIDTH] = tuned(memory[WIDTH], log_c, memory[TUNED])
                memory[TUNED] += 1
            return finish(scaled(values, centres, log_c))

        return Update(update, ("rng", self.variables, self.centres(graph), given), memory=np.array([0, 0.5]), cost=600)

    def scaler(self, first: int = 0) -> Function:
        """The function from the values, their centres and log c to the new values: one, and then the rest."""
        if first == len(self.powers):
            return lambda values, centres, log_c: ()
        power, rest = self.powers[self.variables[first]], self.scaler(first + 1)

        def scaled(values: Values, centres: Values, log_c: float) -> Values:
            new = centres[first] + np.exp(power * log_c) * (values[first] - centres[first])
            return (new,) + rest(values, centres, log_c)  # noqa: RUF005

        return scaled

    def centres(self, graph: Graph) -> tuple[Read, ...]:
        """What each variable stretches about."""
        return tuple(_centre(graph, name, self.variables) for name in self.variables)


def _centre(graph: Graph, name: str, stretched: tuple[str, ...]) -> Formula:
    from gibbs.symbolic.code import as_formula
    from gibbs.symbolic.laws import trace
    from gibbs.symbolic.printing import render
    from gibbs.symbolic.tracing import Tracer, Untraceable

    tracer = Tracer(graph)
    with contextlib.suppress(Untraceable), np.errstate(all="ignore"):
        law = trace(tracer, graph, graph.nodes[name], {other: tracer.name(other) for other in stretched})
        mean = law.given.get("mean", law.given.get("loc"))
        unbounded = np.all(graph.distribution(name).support[0] == -math.inf) and np.ndim(graph.example[name])
        if unbounded and mean is not None and mean.expr != 0 and tracer.names_in(mean).isdisjoint(stretched):
            return as_formula(graph, render(mean, "code"))
    return Formula(_zero, ())


def _zero() -> float:
    return 0.0
