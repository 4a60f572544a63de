"""The loss registry, and the losses that come with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gibbs.decision import diagnostics, rules, search
from gibbs.decision.mode import mode
from gibbs.errors import GibbsError, show, suggest
from gibbs.types import Floats, Values, signature

Evaluate = Callable[[Any], Any]  # a name or a function of names, to its draws


@dataclass(frozen=True)
class Loss:
    """`function(value, decision, **parameters)`, and its Bayes rule if that is known.

    A loss with `log_weights(evaluate, **parameters)` is squared error times a weight that depends on the draw.
    """

    name: str
    function: Callable[..., Any]
    rule: Callable[..., rules.Decision] | None = None
    log_weights: Callable[..., Any] | None = None

    def check(self, parameters: Values) -> None:
        """Refuse parameters that the loss doesn't take, or the lack of one that it needs."""
        function, leading = (self.log_weights, 1) if self.log_weights else (self.function, 2)
        accepted = signature(function)
        try:
            accepted.bind(*[None] * leading, **parameters)
        except TypeError as error:
            takes = ", ".join(f"{name}=" for name in list(accepted.parameters)[leading:]) or "no parameters"
            raise GibbsError(f"The loss `{self.name}` takes {takes}: {error}.") from None

    def decide(self, x: Floats, log_weights: Floats | None, parameters: Values) -> rules.Decision:
        """The Bayes decision about one quantity, and its Monte Carlo standard error."""
        if self.log_weights:
            assert log_weights is not None
            return rules.weighted_mean(x, log_weights)
        if self.rule and self in BUILT_IN:
            return self.rule(x, **parameters)
        loss = partial(self.function, **parameters)
        decision, error = self.rule(x, **parameters) if self.rule else search.minimise(loss, x)
        return decision, error if search.has_light_tails(loss, x, decision) else math.inf

    def at(self, x: Floats, decision: float, log_weights: Floats | None, parameters: Values) -> Floats:
        """The loss of a decision at each draw."""
        with np.errstate(all="ignore"):
            return self._losses(x, decision, log_weights, parameters)(decision)

    def risks(self, x: Floats, best: float, others: Floats, log_weights: Floats | None, parameters: Values) -> Floats:
        """The posterior expected loss of other decisions than the best."""
        with np.errstate(all="ignore"):
            losses = self._losses(x, best, log_weights, parameters)
            return np.array([np.mean(losses(decision)) for decision in others.tolist()])

    def _losses(
        self, x: Floats, near: float, log_weights: Floats | None, parameters: Values
    ) -> Callable[[float], Floats]:
        if self.log_weights:
            return lambda decision: np.exp(log_weights + np.log(self.function(x, decision)))
        loss = partial(self.function, **parameters)
        return (lambda decision: 1.0 * loss(x, decision)) if self in BUILT_IN else search.for_arrays(loss, x, near)


def squared(value: Floats, decision: float) -> Floats:
    """(value - decision)²."""
    return (value - decision) ** 2


def pinball(value: Floats, decision: float, q: float) -> Floats:
    """Each unit too low costs q, and each unit too high 1 - q."""
    return (value - decision) * (q - (value < decision))


def linex(value: Floats, decision: float, a: float) -> Floats:
    """exp(a e) - a e - 1 for the error e = decision - value. With a > 0, too high costs more."""
    return np.expm1(a * (decision - value)) - a * (decision - value)


def _quantile_rule(x: Floats, q: float) -> rules.Decision:
    if not (isinstance(q, float | np.floating) and 0 < q < 1):
        raise GibbsError(f"The quantile loss needs q between 0 and 1, such as 0.9, not {show(q)}.")
    return rules.quantile(x, q)


def _linex_rule(x: Floats, a: float) -> rules.Decision:
    if not (isinstance(a, int | float | np.number) and 0 < abs(a) < np.inf):
        raise GibbsError(f"LINEX loss needs a finite number a other than 0, not {show(a)}.")
    return rules.linex(x, a)


def _logs(weights: Floats, what: str) -> Floats:
    if (weights < 0).any():
        raise GibbsError(f"A loss's weight can't be negative, but {what} reaches {show(weights.min())}.")
    with np.errstate(divide="ignore"):
        return np.log(weights.astype(float))


def _any_weight(evaluate: Evaluate, weight: object = None, log_weight: object = None) -> Floats:
    if (weight is None) == (log_weight is None):
        raise GibbsError("The loss `weighted` needs weight= or log_weight=, such as weight=lambda theta: theta**2.")
    logs = evaluate(log_weight) if weight is None else _logs(evaluate(weight), "the weight")
    if not (logs < np.inf).all():
        raise GibbsError("The weight is NaN or overflows at some draws. If it overflows, give its log as log_weight=.")
    return logs


def _cubed_weight(evaluate: Evaluate, of: object = "theta") -> Floats:
    return 3 * _logs(evaluate(of), f"`{of}`, whose cube is the weight,")


BUILT_IN = [
    Loss("squared", squared, rules.mean),
    Loss("weighted", squared, log_weights=_any_weight),
    Loss("theta3", squared, log_weights=_cubed_weight),
    Loss("absolute", lambda value, decision: np.abs(value - decision), lambda x: rules.quantile(x, 0.5)),
    Loss("quantile", pinball, _quantile_rule),
    Loss("linex", linex, _linex_rule),
    Loss("zero_one", lambda value, decision: value != decision, mode),
]
_registry = {loss.name: loss for loss in BUILT_IN}


def register_loss[F: Callable[..., Any]](name: str, *, rule: Callable[..., float] | None = None) -> Callable[[F], F]:
    """Decorate `loss(value, decision, **parameters)` to make it available to `posterior.estimate` by name.

    `rule(values, **parameters)` gives the Bayes decision from a vector of draws. Without one, the posterior
    risk is minimised numerically. Registering a name again replaces it, unless it is built in.
    """
    if not isinstance(name, str):
        raise GibbsError('Give the loss a name: @gibbs.register_loss("my_loss").')
    if any(name == loss.name for loss in BUILT_IN):
        raise GibbsError(f"`{name}` is a built-in loss. Choose another name.")

    def by_batches(x: Floats, **parameters: float) -> rules.Decision:
        assert rule
        each = np.array([rule(part, **parameters) for part in diagnostics.batches(x)], float)
        return float(rule(x.ravel(), **parameters)), diagnostics.sd(each) / len(each) ** 0.5

    def register(function: F) -> F:
        _registry[name] = Loss(name, function, by_batches if rule else None)
        return function

    return register


def losses() -> list[str]:
    """The names of the registered losses."""
    return list(_registry)


def find_loss(loss: str | Callable[..., Any] | Loss) -> Loss:
    """A loss by name, or a function of (value, decision) used as it is."""
    if isinstance(loss, Loss):
        return loss
    if callable(loss):
        return Loss(getattr(loss, "__name__", "loss"), loss)
    if loss not in _registry:
        raise GibbsError(f"There is no loss called `{loss}`. {suggest(str(loss), _registry)}")
    return _registry[loss]
