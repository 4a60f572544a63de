"""Conjugacy for vectors and matrices: linear models, the Dirichlet and the Wisharts."""

import itertools
from typing import Any

import numpy as np
from sympy import Expr

from gibbs import distributions as families
from gibbs.derivation.scalars import LOG, LOG_1M, NO_RULE, Collector, Kernel, X, cell, listed
from gibbs.symbolic.affine import affine_in
from gibbs.symbolic.laws import Law, Term, as_integers, chosen_by, factors, spread
from gibbs.symbolic.tracing import Symbolic, Untraceable, plain


def _is_variable(collector: Collector, thing: object) -> bool:
    return bool(getattr(thing, "expr", None) == collector.variable.expr)


def _rows(collector: Collector, x: Symbolic) -> Any:
    """How many vectors a value holds."""
    return collector.tracer.atom("count", len(x), x[:, 0]) if x.ndim == 2 else 1


def dirichlet(collector: Collector, prior: Law, children: list[Term]) -> Law:
    """Each category's count is added to its parameter."""
    tracer, alpha, k = collector.tracer, prior.given["alpha"], collector.variable.shape[-1]
    for law, x in children:
        if law.family in (families.Categorical, families.Multinomial) and "p" in law.given:
            alpha = alpha + _counts(collector, law, x)
            continue
        # Any other term must be a product of powers of the probabilities. In a pair, each is 1 less the other.
        for statistic, powers in collector.kernel(tracer.wrap(law.log_density(x)), x).items():
            if statistic != LOG and (statistic, k) != (LOG_1M, 2):
                raise Untraceable(NO_RULE)
            counts = spread(tracer.wrap(powers), collector.variable.shape)
            alpha = alpha + (counts if statistic == LOG else counts[..., ::-1])
    return Law(families.Dirichlet, {"alpha": alpha})


def _counts(collector: Collector, law: Law, x: Symbolic) -> Symbolic:
    """How often a categorical or multinomial child falls in each category of each row of a stack."""
    tracer, p, (*stack, k) = collector.tracer, law.given["p"], collector.variable.shape
    places = collector.places(p)
    if collector.is_padded:  # the exact test will show whether it is only with zeros
        if law.family is families.Multinomial:
            return tracer.wrap(collector.total(x.expr, p, x))
        return collector.tally(chosen_by(places, x))
    if p.shape[-1] != k or np.any(places.value % k != np.arange(k)):
        raise Untraceable("its probabilities are not used as whole rows")
    if law.family is families.Multinomial:
        return tracer.wrap(collector.total(x.expr, p, x))
    x = as_integers(x)
    return collector.tally(cell(collector.places(p, tuple(stack)), x, k) if stack else x)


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


def _unlisted(collector: Collector, vector: Symbolic) -> Expr:
    """np.array([a, b]) as a × (1, 0) + b × (0, 1), so that a and b show."""
    items, wrap = listed(vector), collector.tracer.wrap
    return sum(wrap(x).expr * wrap(unit).expr for x, unit in zip(items, np.eye(len(items)), strict=True)) or vector.expr


def number_in_a_mean(collector: Collector, law: Law, x: Symbolic) -> Kernel:
    """The kernel of a number b, from rows that are multivariate normal with the mean b × slope + offset."""
    tracer, mean, b = collector.tracer, law.given.get("mean"), collector.variable.expr
    if mean is None or mean.ndim != 1:
        raise Untraceable(NO_RULE)
    line = _unlisted(collector, mean)
    slope, offset = (spread(tracer.wrap(part), mean.shape) for part in (line.diff(b), line.subs(b, 0)))
    if collector.involved([slope, offset, x, law.precision()]):
        raise Untraceable(NO_RULE)
    weighted, n = law.precision() @ slope, _rows(collector, x)
    return {X: (weighted @ (np.sum(x, axis=0) - n * offset)).expr, X**2: (-n * (weighted @ slope) / 2).expr}


def linear(collector: Collector, prior: Law, children: list[Term]) -> Law:
    """A normal vector with normal children whose means are linear in it: precisions add, and so do potentials."""
    if collector.variable.ndim == 2 and prior.family is families.MultivariateNormal:
        return linear_by_row(collector, prior, children)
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
        design, scale, offset = affine_in(law.given["mean"], collector.name)
        if law.family is families.MultivariateNormal and design.expr == identity.expr:
            inner = _rows(collector, x) * law.precision()
            pull = law.precision() @ (np.sum(x - offset, axis=0) if x.ndim == 2 else x - offset)
        elif law.family is families.MultivariateNormal and x.ndim == 1:
            weighted = design.T @ law.precision()
            inner, pull = weighted @ design, weighted @ (x - offset)
        elif law.family is families.Normal and x.ndim == 1:
            weight = 1 / law.kernels().sd ** 2
            if weight.ndim:
                inner, pull = (design.T * weight) @ design, design.T @ (weight * (x - offset))
            else:
                inner, pull = weight * (design.T @ design), weight * (design.T @ (x - offset))
        else:
            raise Untraceable(NO_RULE)
        precision = precision + inner * (np.outer(scale, scale) if scale.ndim else scale**2)
        potential = potential + pull * scale
    return Law(families.MultivariateNormal, {"potential": potential, "precision": precision})


def linear_by_row(collector: Collector, prior: Law, children: list[Term]) -> Law:
    """The same for a table with a row of coefficients for each group, as in a model with random slopes."""
    precision = prior.precision()
    if "mean" not in prior.given or precision.ndim != 2:
        raise Untraceable(NO_RULE)
    potential = prior.given["mean"] @ precision
    for law, x in children:
        spreads = [value for key, value in law.given.items() if key != "mean"]
        if law.family is not families.Normal or collector.involved(spreads):
            raise Untraceable(NO_RULE)
        common, weight = factors(1 / law.kernels().sd ** 2, 1)
        pull, inner = _regression_by_row(collector, law.given["mean"].expr, weight, x)
        potential, precision = potential + common * pull, precision + common * inner
    return Law(families.MultivariateNormal, {"potential": potential, "precision": precision})


def _regression_by_row(collector: Collector, mean: Expr, weight: Symbolic, y: Symbolic) -> tuple[Symbolic, Symbolic]:
    """Xᵀ W (y - offset) and Xᵀ W X, for each row's own observations."""
    tracer, (groups, k) = collector.tracer, collector.variable.shape
    uses = sorted(filter(collector.involved, mean.free_symbols), key=str)
    slopes = {use: tracer.wrap(mean.diff(use)) for use in uses}
    places = {use: collector.places_in(tracer.wrap(use), y) for use in uses}
    tracer.used_values |= tracer.names_in([*places.values()])  # other labels might put a term in two rows
    if collector.involved([*slopes.values()]) or any(np.ptp(one.value % k) for one in places.values()):
        raise Untraceable(NO_RULE)
    column = {use: int(places[use].value.flat[0]) % k for use in uses}
    residual = weight * (y - tracer.wrap(mean.subs(dict.fromkeys(uses, 0))))
    pull = sum(collector.tally(places[u], spread(slopes[u] * residual, y.shape)) for u in uses)
    inner = sum(  # the exact test will show whether u and v share their row
        collector.tally(
            cell(places[u], tracer.wrap(column[v]), k), spread(weight * slopes[u] * slopes[v], y.shape), (groups, k, k)
        )
        for u, v in itertools.product(uses, repeat=2)
    )
    x = tuple(tracer.wrap(sum(slopes[u] for u in uses if column[u] == c)) for c in range(k))
    return (
        tracer.atom("row sums", plain(pull), pull, x, residual),
        tracer.atom("row squares", plain(inner), inner, x, tuple(weight * each for each in x)),
    )
