"""A distribution whose arguments are symbolic."""

import itertools
from math import inf
from typing import Any, NamedTuple

import numpy as np
import scipy
import sympy

from gibbs import distributions as families
from gibbs.distributions import Distribution
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.model.state import to_compute
from gibbs.symbolic.printing import Hoist, Keyword, render
from gibbs.symbolic.tracing import OPAQUE, Operand, Symbolic, Tracer, Untraceable
from gibbs.types import Values

LONGEST = 3000  # characters, roughly


class Law(NamedTuple):
    """A family, and its arguments as they were spelt."""

    family: Any
    given: Values

    def show(self, mode: str, hoist: Hoist | None = None) -> str:
        """As code, text or LaTeX."""
        parts = [
            value.show(mode, hoist) if isinstance(value, Law) else render(Keyword(key, value), mode, hoist)
            for key, value in sorted(self.given.items(), key=lambda item: item[0] != "base")
            if mode == "code" or key != "size"
        ]
        name = self.family.__name__
        return (rf"\mathrm{{{name}}}" if mode == "latex" else name) + f"({', '.join(parts)})"

    def names(self, tracer: Tracer) -> frozenset[str]:
        """The variables and data that its arguments depend on."""
        inner = (x.names(tracer) if isinstance(x, Law) else tracer.names_in(x) for x in self.given.values())
        return frozenset().union(*inner)

    def kernels(self) -> Any:
        """An instance of the family with these arguments, whose kernels then give symbolic results."""
        given = {k: v.kernels() if isinstance(v, Law) else v for k, v in self.given.items() if k != "size"}
        instance = object.__new__(self.family)
        instance.__dict__ = self.family.parameters_from(given)
        return instance

    def log_density(self, x: Symbolic) -> Any:
        """Element by element. A truncated or multivariate one lacks its normalising constant."""
        if self.family is families.Truncated:
            return self.given["base"].log_density(x)
        if self.family is families.Bernoulli:
            return scipy.special.xlogy(x, self.given["p"]) + scipy.special.xlogy(1 - x, 1 - self.given["p"])
        if self.family is families.Categorical:
            ((spelling, weights),) = ((k, v) for k, v in self.given.items() if k != "size")
            rows = () if weights.ndim == 1 else (np.arange(len(weights)) if x.ndim else slice(None),)
            logs = weights[*rows, x] if spelling == "logits" else np.log(weights[*rows, x])
            return logs - _log_total(spelling, weights)
        if self.family is families.MultivariateNormal and "mean" in self.given and x.ndim == 1:
            mean = self.given["mean"]
            offset = x if not mean.tracer.names_in(mean) and not np.any(mean.value) else x - mean
            return -(offset @ (self.precision() @ offset)) / 2
        if self.family.axes:
            raise Untraceable(f"no rule covers this use of {self.family.__name__}")
        return self.kernels().log_pdf(x)

    def precision(self) -> Any:
        """A multivariate normal's, however it was given."""
        if (root := self.given.get("precision_root")) is not None:
            return root @ root.T
        return self.given["precision"] if "precision" in self.given else np.linalg.inv(self.given["cov"])

    def support(self) -> tuple[Any, Any]:
        """The least and greatest values."""
        if self.family is families.Truncated:
            lower, upper = self.given["base"].support()
            return tighter(np.maximum, lower, self.given.get("lower", -inf)), tighter(
                np.minimum, upper, self.given.get("upper", inf)
            )
        if self.family is families.Categorical:
            return 0, next(iter(self.given.values())).shape[-1] - 1
        lower, upper = self.kernels().bounds()
        return lower, upper


def _log_total(spelling: str, weights: Symbolic) -> Any:
    plain = np.exp(weights) if spelling == "logits" else weights
    return np.log(np.sum(plain, axis=1) if plain.ndim > 1 else np.sum(plain))


def constant(value: Any) -> float | None:
    """The number that a value always is, if there is one."""
    expr = getattr(value, "expr", value)
    return float(expr) if isinstance(expr, int | float | np.number) or getattr(expr, "is_number", False) else None


def tighter(pick: Function, a: Operand, b: Operand) -> Any:
    """np.maximum of two lower bounds, or np.minimum of two upper ones, leaving out an infinite one."""
    if constant(a) is not None and constant(b) is not None:
        return pick(constant(a), constant(b))
    return b if constant(a) in (inf, -inf) else a if constant(b) in (inf, -inf) else pick(a, b)


def _is_too_long(value: object) -> bool:
    """Quantities that each read several before them can double in length with each one."""
    parts = sympy.preorder_traversal(getattr(value, "expr", sympy.Integer(0)))
    return any(length > LONGEST for length in itertools.accumulate(len(getattr(p, "name", "+")) for p in parts))


def trace(tracer: Tracer, graph: Graph, formula: Formula, known: Values) -> Law:
    """Run a function on symbols. Derived quantities that depend on the names in `known` are looked into."""

    values = dict(known)

    def is_ready(name: str) -> bool:
        return name in values or name not in graph.derived or known.keys().isdisjoint(graph.parents([name]))

    def call(formula: Formula) -> object:
        return formula.function(*(values[name] if name in values else tracer.name(name) for name in formula.names))

    def as_law(d: object) -> Law:
        if not isinstance(d, Distribution) or hasattr(d, "frozen"):
            raise Untraceable("it doesn't return one of gibbs's distributions")
        given = {k: as_law(v) if isinstance(v, Distribution) else tracer.wrap(v) for k, v in d.arguments().items()}
        if "logit" in given:  # so that each rule knows one spelling
            given["p"] = scipy.special.expit(given.pop("logit"))
        if "log_mean" in given:
            given["mean"] = np.exp(given.pop("log_mean"))
        return Law(type(d), given)

    try:
        for read in (read for read in formula.names if not is_ready(read)):
            for name in to_compute(read, graph.derived, is_ready):
                values[name] = call(graph.derived[name])
                if _is_too_long(values[name]):
                    raise Untraceable(f"`{name}` is too long a formula when it is written out")
        return as_law(call(formula))
    except Untraceable:
        raise
    except Exception as error:  # a symbol is not a real array, and users' code may notice in any way
        raise Untraceable(OPAQUE) from error
