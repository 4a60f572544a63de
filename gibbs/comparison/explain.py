"""Saying what is wrong with a conditional, by fitting its own family to the joint.

In an exponential family the log density is linear in a few statistics. Regressing the joint's log density,
less the claimed one, on those statistics therefore gives the error in each parameter.
"""

import contextlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gibbs import distributions as families
from gibbs.comparison.subject import Subject
from gibbs.comparison.target import Claim, Target
from gibbs.distributions.frozen import Frozen
from gibbs.distributions.modified import Modified
from gibbs.distributions.multivariate import MultivariateNormal
from gibbs.distributions.positive import InverseGaussian
from gibbs.distributions.real import Normal
from gibbs.engine.update import Update
from gibbs.errors import BAD_LUCK, GibbsError, show
from gibbs.types import Array, Floats, Value, Values

SCIPY = "SciPy takes `loc` before `scale`, and no rate. With gibbs's own families the check can say more."
Note = tuple[str, str]  # in full, and as a hint


class Form(NamedTuple):
    """A family's statistics at x, and its parameters after adding `c` to their coefficients."""

    statistics: Callable[[Any, Any], Any]
    parameters: Callable[[Any, Any], Values]


def _pairs(matrix: Array) -> Array:
    return matrix[np.triu_indices(len(matrix))]


def _symmetric(c: Array, k: int) -> Array:
    """The matrix M for which c · _pairs(X) = -tr(M X) / 2."""
    upper = np.zeros((k, k))
    upper[np.triu_indices(k)] = c
    return -(upper + upper.T)


def _normal(d: Normal, c: Array) -> Values:
    precision = 1 - 2 * c[1]  # in units of the claimed one
    return {"mean": d.mean + d.sd * c[0] / precision, "sd": d.sd / np.sqrt(precision)}


def _multivariate(d: MultivariateNormal, c: Array) -> Values:
    k = len(d.mean)
    cov = np.linalg.inv(np.eye(k) + _symmetric(c[k:], k))
    return {"mean": d.mean + d.root @ cov @ c[:k], "cov": d.root @ cov @ d.root.T}


def _odds(p: Value, c: Value) -> Value:
    return p * np.exp(c) / (1 - p + p * np.exp(c))


def _inverse_gaussian(d: InverseGaussian, c: Array) -> Values:
    shape = d.shape - 2 * c[1]
    return {"mean": np.sqrt(shape / (d.shape / d.mean**2 - 2 * c[0])), "shape": shape}


FORMS: dict[type, Form] = {
    families.Normal: Form(lambda d, x: [(x - d.mean) / d.sd, ((x - d.mean) / d.sd) ** 2], _normal),
    families.Gamma: Form(lambda d, x: [np.log(x), -x], lambda d, c: {"shape": d.shape + c[0], "rate": d.rate + c[1]}),
    families.Exponential: Form(lambda d, x: [-x], lambda d, c: {"rate": d.rate + c[0]}),
    families.InverseGamma: Form(
        lambda d, x: [-np.log(x), -1 / x], lambda d, c: {"shape": d.shape + c[0], "scale": d.scale + c[1]}
    ),
    families.ScaledInverseChiSquared: Form(
        lambda d, x: [-np.log(x), -1 / x],
        lambda d, c: {"df": 2 * (d.shape + c[0]), "scale_squared": (d.scale + c[1]) / (d.shape + c[0])},
    ),
    families.InverseGaussian: Form(lambda d, x: [x, 1 / x], _inverse_gaussian),
    families.Beta: Form(lambda d, x: [np.log(x), np.log1p(-x)], lambda d, c: {"a": d.a + c[0], "b": d.b + c[1]}),
    families.Poisson: Form(lambda d, x: [x], lambda d, c: {"mean": d.mean * np.exp(c[0])}),
    families.Binomial: Form(lambda d, x: [x], lambda d, c: {"p": _odds(d.p, c[0])}),
    families.Bernoulli: Form(lambda d, x: [x], lambda d, c: {"p": _odds(d.p, c[0])}),
    families.NegativeBinomial: Form(lambda d, x: [x], lambda d, c: {"p": 1 - (1 - d.p) * np.exp(c[0])}),
    families.Dirichlet: Form(lambda d, x: np.log(x), lambda d, c: {"alpha": d.alpha + c}),
    families.MultivariateNormal: Form(
        lambda d, x: [*(z := np.linalg.solve(d.root, x - d.mean)), *_pairs(np.outer(z, z))], _multivariate
    ),
    families.Wishart: Form(
        lambda d, x: [np.linalg.slogdet(x)[1] / 2, *_pairs(x)],
        lambda d, c: {
            "df": d.df + c[0],
            "scale": np.linalg.inv(np.linalg.inv(d.scale) + _symmetric(c[1:], len(d.scale))),
        },
    ),
    families.InverseWishart: Form(
        lambda d, x: [-np.linalg.slogdet(x)[1] / 2, *_pairs(np.linalg.inv(x))],
        lambda d, c: {"df": d.df + c[0], "scale": d.scale + _symmetric(c[1:], len(d.scale))},
    ),
}
# What the right value is, as a function of the wrong one, after each common mix-up.
MIX_UPS: dict[str, list[tuple[Callable[[Any], Any], str]]] = {
    "rate": [(lambda v: 1 / v, "a rate passed as a scale, or a scale as a rate")],
    "scale": [(lambda v: np.linalg.inv(v) if np.ndim(v) else 1 / v, "the inverse of the scale")],
    "sd": [
        (np.sqrt, "a variance passed as a standard deviation"),
        (np.square, "a standard deviation passed as a variance"),
        (lambda v: 1 / v, "a precision passed as a variance, or a variance as a precision"),
        (lambda v: v**-0.5, "a precision passed as a standard deviation"),
        (lambda v: v**-2.0, "a standard deviation passed as a precision"),
    ],
    "cov": [(np.linalg.inv, "a precision passed as a covariance, or a covariance as a precision")],
    "p": [(lambda v: 1 - v, "the probability of the other outcome")],
}


def parameters(subject: Subject, target: Target, claim: Claim, origin: Array, index: tuple[int, ...]) -> list[Note]:
    """What is off in one item's distribution."""
    if isinstance(claim.d, Frozen):
        return [(f"It is {claim.d}. {SCIPY}", SCIPY)]
    shape = origin.shape[: origin.ndim - claim.d.axes]
    d = base = next(
        itertools.islice(claim.d.items(shape), int(np.ravel_multi_index(index, shape)) if index else 0, None)
    )
    shift, power, label = 0.0, 1.0, claim.label(index)
    while isinstance(base, Modified):
        base, shift, power = base.base, shift + getattr(base, "by", 0.0), power / getattr(base, "to", 1.0)

    def joint(x: Value) -> float:
        whole = origin.copy()
        whole[index] = x
        return target(claim.put(whole)).value

    if isinstance(d, families.Categorical):
        logs = np.array([joint(k) for k in range(len(d.p))])
        weights = np.exp(logs - logs.max())
        return _differences(label if index else "", {"p": d.p}, {"p": weights / weights.sum()}, claim.values)
    form = FORMS.get(type(base))
    if form is None or origin[index].size > 30 or not claim.free[index].all():
        return []
    size = len(form.statistics(base, origin[index] - shift))
    points = [d.draw(subject.rng) for _ in range(2 * size + 10)]
    points += [origin[index] + step for step in (-2, -1, 1, 2)] * d.discrete
    pairs = [(x, y) for x in points if np.isfinite(d.log_density(x)) and np.isfinite(y := joint(x))]
    rows = [form.statistics(base, np.asarray(x - shift, float) ** power) for x, _ in pairs]
    if len(np.unique(rows, axis=0)) <= size:
        return []
    c = _fit(rows, [y - d.log_density(x) for x, y in pairs])
    if c is not None:
        return _differences(
            label if index else "", form.parameters(base, 0 * c), form.parameters(base, c), claim.values
        )
    problem = f"The joint is not {type(base).__name__}-shaped in `{label}`."
    for other in (families.Normal, families.Gamma, families.InverseGamma, families.Beta) * (
        not d.discrete and not d.axes
    ):
        standard = families.Normal(mean=0, sd=1)
        if (
            _fit([FORMS[other].statistics(standard, np.float64(x)) for x, _ in pairs], [y for _, y in pairs])
            is not None
        ):
            return [(f"{problem} It is {other.__name__}-shaped.", problem)]
    return [(f"{problem} If no family fits, update it with Slice.", problem)]


def _fit(rows: Sequence[ArrayLike], values: Sequence[Value]) -> Floats | None:
    """The coefficients of an exact linear fit, or None if there is none."""
    x, y = np.array(rows, float), np.array(values) - np.array(values).mean()
    if not np.isfinite(x).all():
        return None
    x -= x.mean(axis=0)
    scale = np.abs(x).max(axis=0)
    c = np.linalg.lstsq(x / scale, y)[0] / scale
    return c if np.abs(x @ c - y).max() < 1e-7 + 1e-9 * np.abs(y).max() else None


def _differences(label: str, yours: Values, implied: Values, values: Values) -> list[Note]:
    notes = []
    for name in yours:
        a, b, where = np.asarray(yours[name]), np.asarray(implied[name]), f" for {label}" * bool(label)
        scale = (
            np.sqrt(np.diag(yours["cov"]))
            if "cov" in yours and name == "mean"
            else yours.get("sd", 0) + 1e-3 * np.abs(b).max()
        )
        if np.all(np.abs(a - b) <= 1e-7 * (np.abs(b) * (name != "mean" or "sd" not in yours) + scale)):
            continue
        digits = next((n for n in range(4, 12) if a.ndim or f"{a:.{n}g}" != f"{b:.{n}g}"), 12)
        first, second = (show(v) if v.ndim else f"{v:.{digits + 1}g}" for v in (a, b))
        full, hint = (
            f"{name}{where}: yours is {first}, the joint implies {second}.",
            f"Check the {name} parameter{where}.",
        )
        if not np.isfinite(b).all():
            full = f"{name}{where}: yours is {first}, and no value of it fits the joint."
        for right_from, mix_up in MIX_UPS.get(name, []):
            if np.allclose(right_from(a), b, rtol=1e-5, atol=1e-9 * np.abs(b).max()):
                full, hint = (f"{text} This looks like {mix_up}." for text in (full, hint))
                break
        else:
            numbers = {n: v for n, v in values.items() if type(v) in (int, float) and v not in (0, 0.5, 1, 2)}
            equal = [n for n, v in numbers.items() if a.ndim == 0 and np.isclose(abs(b - a), abs(v), 1e-5, 0)]
            full += f" The difference is `{equal[0]}`." if len(equal) == 1 else ""
        notes.append((full, hint))
    return notes


def dependence(subject: Subject, update: Update, target: Target, claim: Claim, origin: Array) -> list[str]:
    """The unknowns that the step ignores but should read, and those that it reads for nothing."""
    graph, reads, notes = subject.graph, subject.reads(update), []
    involved = {*target.entries, *(n for entry in target.entries for n in graph.parents_of(entry))}
    others = [name for name in graph.unknowns if name not in (*update.variables, *update.integrates_out)]
    points = [claim.put(x) for x in (origin, claim.get(claim.values), claim.d.draw(subject.rng, origin))]

    def shape_at(change: Values) -> Array:
        return np.diff([target(values | change).value for values in points])

    for name in others:
        if name in reads and name not in involved:
            notes.append(f"You use `{name}`, but this conditional doesn't depend on it.")
        for state in subject.states if name in involved and name not in reads else []:
            with contextlib.suppress(GibbsError, *BAD_LUCK):
                change = shape_at({name: state[name]}) - shape_at({})
                if np.any(np.isfinite(change) & (np.abs(change) > 1e-6)):
                    notes.append(f"You don't use `{name}`, but this conditional depends on it.")
                    if name in target.entries and not graph.children(name):
                        notes.append(f'If you meant to sum it out, add integrates_out=["{name}"].')
                    break
    if any(name in reads for name in update.variables):
        notes.append("A full conditional doesn't depend on the variable's own current value.")
    return notes
