"""Conjugacy for vectors and matrices: linear models, the Dirichlet and the Wisharts."""

from typing import Any

import numpy as np
import sympy

from gibbs import distributions as families
from gibbs.derivation.scalars import NO_RULE, Collector
from gibbs.symbolic.laws import Law
from gibbs.symbolic.tracing import Symbolic, Untraceable

Term = tuple[Law, Symbolic]  # a child's distribution, and its value


def _is_variable(collector: Collector, thing: object) -> bool:
    return bool(getattr(thing, "expr", None) == collector.variable.expr)


def _rows(collector: Collector, x: Symbolic) -> Any:
    """How many vectors a value holds."""
    return collector.tracer.atom("count", len(x), x[:, 0]) if x.ndim == 2 else 1


def dirichlet(collector: Collector, prior: Law, children: list[Term]) -> Law:
    """Each category's count is added to its parameter."""
    alpha, k = prior.given["alpha"], collector.variable.size
    for law, x in children:
        if not _is_variable(collector, law.given.get("p")) or collector.variable.ndim > 1:
            raise Untraceable(NO_RULE)
        if law.family is families.Categorical:
            alpha = alpha + collector.tracer.atom("counts", np.zeros(k), x if x.ndim == 1 else np.ravel(x), k)
        else:
            alpha = alpha + (np.sum(x, axis=0) if x.ndim == 2 else x)
    return Law(families.Dirichlet, {"alpha": alpha})


def wishart(collector: Collector, prior: Law, children: list[Term]) -> Law:
    """df gains the number of vectors, and the scale their residuals' cross-products."""
    inverse = prior.family is families.InverseWishart
    df, scale = prior.given["df"], prior.given["scale"] if inverse else np.linalg.inv(prior.given["scale"])
    for law, x in children:
        if not _is_variable(collector, law.given.get("cov" if inverse else "precision")) or "mean" not in law.given:
            raise Untraceable(NO_RULE)
        residuals = x - law.given["mean"]
        df, scale = (
            df + _rows(collector, x),
            scale + (residuals.T @ residuals if x.ndim == 2 else np.outer(residuals, residuals)),
        )
    return Law(prior.family, {"df": df, "scale": scale if inverse else np.linalg.inv(scale)})


def linear(collector: Collector, prior: Law, children: list[Term]) -> Law:
    """A normal vector with normal children whose means are linear in it: precisions add, and so do potentials."""
    tracer, k = collector.tracer, collector.variable.size
    identity = tracer.atom("identity", np.eye(k), k)
    precision: Any = 0
    potential: Any = 0
    if prior.family is families.MultivariateNormal:
        precision = prior.precision()
        potential = prior.given["potential"] if "potential" in prior.given else precision @ prior.given["mean"]
    elif prior.family is families.Normal:
        weight = 1 / prior.kernels().sd ** 2
        precision, potential = weight * identity, weight * prior.given["mean"]
    elif prior.family is not families.Flat or any(np.isfinite(np.asarray(end)).any() for end in prior.support()):
        raise Untraceable(NO_RULE)
    for law, x in children:
        if "mean" not in law.given or any(collector.involved(v) for key, v in law.given.items() if key != "mean"):
            raise Untraceable(NO_RULE)
        design, offset = _design(collector, law.given["mean"], identity)
        if law.family is families.MultivariateNormal and design is identity:
            total = np.sum(x - offset, axis=0) if x.ndim == 2 else x - offset
            precision, potential = (
                precision + _rows(collector, x) * law.precision(),
                potential + law.precision() @ total,
            )
        elif law.family is families.MultivariateNormal and x.ndim == 1:
            weighted = design.T @ law.precision()
            precision, potential = precision + weighted @ design, potential + weighted @ (x - offset)
        elif law.family is families.Normal and x.ndim == 1:
            weight = 1 / law.kernels().sd ** 2
            if weight.ndim:
                precision, potential = (
                    precision + (design.T * weight) @ design,
                    potential + design.T @ (weight * (x - offset)),
                )
            else:
                precision, potential = (
                    precision + weight * (design.T @ design),
                    potential + weight * (design.T @ (x - offset)),
                )
        else:
            raise Untraceable(NO_RULE)
    return Law(families.MultivariateNormal, {"potential": potential, "precision": precision})


def _design(collector: Collector, mean: Symbolic, identity: Symbolic) -> tuple[Any, Any]:
    """The matrix A and offset b for which mean = A @ variable + b."""
    tracer, parts = collector.tracer, []
    uses = sorted((symbol for symbol in mean.expr.free_symbols if collector.involved(symbol)), key=str)
    for symbol in uses:
        kind, args, *_ = tracer.atoms[symbol]
        slope = tracer.wrap(sympy.diff(mean.expr, symbol))
        if kind == "name":
            basis = identity
        elif kind == "matmul" and not collector.involved(args[0]):
            inner, rest = _design(collector, args[1], identity)
            basis = tracer.wrap(args[0]) if inner is identity else args[0] @ inner
            if rest.expr != 0:
                raise Untraceable(NO_RULE)
        elif kind == "index" and _is_variable(collector, args[0]):
            basis = identity[args[1]]
        else:
            raise Untraceable(NO_RULE)
        if collector.involved([slope, basis]):
            raise Untraceable(NO_RULE)
        parts.append(basis if slope.expr == 1 else slope[:, None] * basis if slope.ndim else slope * basis)
    return sum(parts[1:], parts[0]), tracer.wrap(mean.expr.subs(dict.fromkeys(uses, 0)))
