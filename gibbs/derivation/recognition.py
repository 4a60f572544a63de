"""Naming the family that has a kernel, for the variable itself or for a power of it."""

from collections import defaultdict
from math import inf

import numpy as np
import sympy
from sympy import Expr

from gibbs import distributions as families
from gibbs.derivation.scalars import LOG, LOG_1M, NO_RULE, Kernel, X
from gibbs.symbolic.laws import Law, constant
from gibbs.symbolic.tracing import Operand, Symbolic, Tracer, Untraceable


def added(kernels: list[Kernel]) -> Kernel:
    """The kernel of a product of terms."""
    statistics = dict.fromkeys(key for kernel in kernels for key in kernel)
    return {key: sympy.Add(*(kernel.get(key, 0) for kernel in kernels)) for key in statistics}


def recognise(tracer: Tracer, kernels: list[Kernel], lower: Operand, upper: Operand) -> Law:
    """The family with the product of these kernels, the prior's first, between these bounds."""
    kernel, high = _present(added(kernels)), constant(upper)
    if not kernel and constant(lower) != -inf and high != inf:
        return Law(families.Uniform, {"lower": lower, "upper": upper})
    if kernel.keys() <= {LOG, LOG_1M} and (LOG_1M in kernel or (high is not None and high <= 1)):
        return truncated(_law(tracer, families.Beta, a=kernel[LOG] + 1, b=kernel[LOG_1M] + 1), lower, upper)
    if kernel.keys() == {LOG} and high == inf and constant(lower) != 0:
        return _law(tracer, families.Pareto, shape=-kernel[LOG] - 1, scale=tracer.wrap(lower).expr)
    exponents = [abs(statistic.exp) for statistic in kernel if statistic.is_Pow and statistic.base == X]
    for power in (sign * size for size in [sympy.Integer(1), *exponents] for sign in (1, -1)):
        if law := _standard(tracer, _of_power(kernel, power)):
            _refuse_empty_groups(tracer, law, kernels, power)
            raised = Law(families.Raised, {"base": law, "to": tracer.wrap(1 / power)})
            return truncated(law if power == 1 else raised, lower, upper)
    raise Untraceable(NO_RULE)


def truncated(law: Law, lower: Operand, upper: Operand) -> Law:
    """A law, with those of these bounds that are tighter than its own."""
    (least, greatest), low, high = map(constant, law.support()), constant(lower), constant(upper)
    bounds = {"lower": lower} if low is None or least is None or low > least else {}
    bounds |= {"upper": upper} if high is None or greatest is None or high < greatest else {}
    return Law(families.Truncated, {"base": law, **bounds}) if bounds else law


def _present(kernel: Kernel) -> Kernel:
    """Without its zeros, though they may still be read."""
    return defaultdict(int, {statistic: value for statistic, value in kernel.items() if value != 0})


def _of_power(kernel: Kernel, power: Expr) -> Kernel:
    """The kernel of u = x^power. The Jacobian is u^(1/power - 1)."""
    changed = {statistic.subs(X, X ** (1 / power)): value for statistic, value in kernel.items() if statistic != LOG}
    return _present(changed | {LOG: (kernel.get(LOG, 0) + 1) / power - 1})


def _standard(tracer: Tracer, c: Kernel) -> Law | None:
    """The family whose log density has these coefficients, if there is one."""
    present = set(c)
    if X**2 in present and present <= {X, X**2} and c[LOG] == 0:
        return _law(tracer, families.Normal, mean=c[X] / (-2 * c[X**2]), precision=-2 * c[X**2])
    if present - {LOG} == {X}:
        return _law(tracer, families.Gamma, shape=c[LOG] + 1, rate=-c[X])
    if present - {LOG} == {1 / X}:
        return _law(tracer, families.InverseGamma, shape=-c[LOG] - 1, scale=-c[1 / X])
    if present == {X, 1 / X, LOG} and _always(tracer.wrap(c[LOG]), -1.5):
        square = tracer.wrap(_tidy(c[1 / X] / c[X]))  # SymPy would take the root of β² for β
        mean = tracer.atom("root", np.sqrt(square.value), square)
        return _law(tracer, families.InverseGaussian, mean=mean.expr, shape=-2 * c[1 / X])
    return None


def _varying(value: Symbolic) -> set[str]:
    """The unknowns whose values, and not just their sizes, something depends on."""
    tracer = value.tracer
    return tracer.random_in([symbol for symbol in value.expr.free_symbols if tracer.atoms[symbol].kind != "count"])


def _always(value: Symbolic, number: float) -> bool:
    """Whether these data make something equal to a number at every state."""
    if _varying(value):
        return False
    value.tracer.used_values |= value.tracer.names_in(value)
    return bool(np.all(value.value == number))


def _refuse_empty_groups(tracer: Tracer, law: Law, kernels: list[Kernel], power: Expr) -> None:
    """An inverse gamma's shape grows with the number of children. Unknown labels may leave it too few."""
    labels = {name for name in tracer.graph.unknowns if np.asarray(tracer.graph.example[name]).dtype.kind == "i"}
    sure = [kernel for kernel in kernels[1:] if labels.isdisjoint(_varying(tracer.wrap(kernel.get(LOG, 0))))]
    if law.family is families.InverseGamma and len(sure) + 1 < len(kernels):
        shape = -_of_power(added([kernels[0], *sure]), power)[LOG] - 1
        if np.any(tracer.wrap(shape).value < 0):
            raise Untraceable("an inverse gamma's shape would be negative whenever a group is empty")


def _law(tracer: Tracer, family: type, **given: Expr) -> Law:
    return Law(family, {key: tracer.wrap(_tidy(sympy.sympify(value))) for key, value in given.items()})


def _tidy(expr: Expr) -> Expr:
    """Factorise a short expression, if that makes it much shorter."""
    length = sympy.count_ops(expr)
    factored = sympy.factor(expr) if 4 < length < 20 and not expr.has(sympy.Float) else expr
    return factored if sympy.count_ops(factored) < 0.7 * length else expr
