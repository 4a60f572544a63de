"""A term of the joint as a smooth function of one linear predictor η, in a form that doesn't overflow.

However a link is spelt, it is opened up into exponentials, and each log is taken of the factors that result. So
log(1 - 1 / (1 + exp(-η))) comes out as -softplus(η), and log(t exp(η)) as log t + η.
"""

import math
from collections.abc import Set

import sympy
from sympy import Expr, exp, log

from gibbs.model.formula import Function
from gibbs.symbolic.linearity import NotLinear, is_linear
from gibbs.symbolic.tracing import Tracer


def _function(name: str, code: str, derivative: Function) -> Function:
    """A function that SymPy can differentiate, and leaves as it is."""
    members = {"code": code, "fdiff": lambda self, _=1: derivative(self.args[0])}
    return type(name, (sympy.Function,), members)


Expit: Function = _function("Expit", "scipy.special.expit({0})", lambda u: Expit(u) * (1 - Expit(u)))
Softplus = _function("Softplus", "(np.maximum({0}, 0.0) + np.log1p(np.exp(-np.abs({0}))))", Expit)
Expm1 = _function("Expm1", "np.expm1({0})", exp)
Ndtr = _function("Ndtr", "scipy.special.ndtr({0})", lambda u: exp(-(u**2) / 2) * 0.3989422804014327)
LogNdtr: Function = _function(
    "LogNdtr", "scipy.special.log_ndtr({0})", lambda u: exp(-(u**2) / 2 - LogNdtr(u)) * 0.3989422804014327
)

OPENED: dict[str, Function] = {
    "scipy.special.expit": lambda u: 1 / (1 + exp(-u)),
    "scipy.special.log_expit": lambda u: -log(1 + exp(-u)),
    "scipy.special.ndtr": Ndtr,
    "scipy.special.log_ndtr": LogNdtr,
    "np.expm1": lambda u: exp(u) - 1,
    "np.logaddexp": lambda a, b: log(exp(a) + exp(b)),
    "np.tanh": lambda u: 1 - 2 / (1 + exp(2 * u)),
}


def opened(tracer: Tracer, expr: Expr, names: Set[str]) -> Expr:
    """An expression, with the links that these variables pass through written out."""
    for symbol in expr.free_symbols:
        kind, args, inside, _ = tracer.atoms[symbol]
        if names.isdisjoint(inside) or is_linear(tracer, symbol, names):
            continue
        if kind in OPENED:
            expr = expr.subs(symbol, OPENED[kind](*(opened(tracer, tracer.wrap(a).expr, names) for a in args)))
        elif kind == "where" and names.isdisjoint(tracer.names_in(args[0])):
            if getattr(args[2], "expr", args[2]) == -math.inf:  # it only marks the support
                return opened(tracer, expr.subs(symbol, tracer.wrap(args[1]).expr), names)
            yes, no = (opened(tracer, expr.subs(symbol, tracer.wrap(arg).expr), names) for arg in args[1:])
            chosen = (1 * tracer.wrap(args[0])).expr
            return chosen * yes + (1 - chosen) * no
    return expr


def split(tracer: Tracer, expr: Expr, names: Set[str], eta: Expr) -> tuple[Expr, Expr]:
    """The linear predictor through which these variables enter an expression, and the expression in terms of it."""

    def involved(part: Expr) -> bool:
        return not names.isdisjoint(tracer.names_in(part))

    def linear_parts(part: Expr) -> list[Expr]:
        """The largest ones. Those inside a function come first, as they have not been multiplied by data."""
        if not involved(part) or is_linear(tracer, part, names):
            return [part] * involved(part)
        if part.is_Symbol:
            raise NotLinear("they enter through a function whose slope is unknown")
        return [
            found for arg in sorted(part.args, key=lambda a: is_linear(tracer, a, names)) for found in linear_parts(arg)
        ]

    def rewritten(part: Expr) -> Expr:
        if not involved(part):
            return part
        if part.is_Add:  # its linear terms belong together
            straight = [arg for arg in part.args if is_linear(tracer, arg, names)]
            bent = [rewritten(arg) for arg in part.args if arg not in straight]
            return sympy.Add(in_terms_of_eta(sympy.Add(*straight)), *bent)
        return in_terms_of_eta(part) if is_linear(tracer, part, names) else part.func(*map(rewritten, part.args))

    def in_terms_of_eta(part: Expr) -> Expr:
        scale = sympy.cancel(sympy.diff(part, uses[0]) / sympy.diff(predictor, uses[0]))
        if involved(rest := sympy.expand(part - scale * predictor, power_exp=False, log=False)):
            raise NotLinear("they don't enter through one linear predictor")
        return scale * eta + rest

    expr = sympy.powsimp(opened(tracer, expr, names), combine="exp").replace(log, _without_exps)
    uses = sorted(filter(involved, expr.free_symbols), key=str)
    whole = [part for part in linear_parts(expr) if part.free_symbols >= set(uses)]
    if not whole:
        raise NotLinear("they don't enter through one linear predictor")
    predictor = min(whole, key=lambda part: len(part.free_symbols))
    predictor = predictor.as_independent(*uses, as_Add=False)[1] if predictor.is_Mul else predictor
    return predictor, stable(rewritten(expr), eta)


def _without_exps(x: Expr) -> Expr:
    """log(a exp(u)) = log a + u."""
    factors = sympy.Mul.make_args(x)
    rest = sympy.Mul(*(factor for factor in factors if factor.func is not exp))
    return log(rest) + sympy.Add(*(factor.args[0] for factor in factors if factor.func is exp))


def stable(expr: Expr, eta: Expr) -> Expr:
    """The same function of η, less a constant, with its logs taken apart."""
    expr = expr.replace(lambda part: part.func is log and part.has(eta), lambda part: _log(part.args[0], eta))
    collected: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(sympy.expand_mul(expr, deep=False)):
        for part in sympy.Add.make_args(sympy.expand_mul(term, deep=False)):
            coefficient, function = part.as_independent(eta, as_Add=False)
            collected[function] = collected.get(function, 0) + coefficient
    return sympy.Add(*(coefficient * function for function, coefficient in collected.items() if function.has(eta)))


def _log(x: Expr, eta: Expr) -> Expr:
    if (1 - x).func is exp:
        return log(-Expm1((1 - x).args[0]))
    if Ndtr in (x.func, (1 - x).func):
        return LogNdtr(x.args[0]) if x.func is Ndtr else LogNdtr(-(1 - x).args[0])
    grown = sympy.Dummy(positive=True)  # exp(η)
    total = sympy.Integer(0)
    for factor in sympy.Mul.make_args(sympy.together(sympy.expand_power_exp(x).subs(exp(eta), grown))):
        base, power = factor.args if factor.is_Pow and not factor.exp.is_even else (factor, 1)
        base = sympy.powsimp(base.subs(grown, exp(eta)), combine="exp")
        if base.func is exp or (base - 1).func is exp:
            total += power * (base.args[0] if base.func is exp else Softplus((base - 1).args[0]))
        else:
            total += power * log(base)
    return total
