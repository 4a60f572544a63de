"""Property-based tests of a model: `gibbs.testing.assert_correct(MyModel)`."""

import contextlib
import math
import typing
import warnings
from collections.abc import Mapping
from typing import Any

import hypothesis
import numpy as np
import pydantic
from hypothesis import strategies as st

from gibbs.checking.check import STATISTICAL, Checker, check
from gibbs.comparison.report import Report
from gibbs.comparison.subject import Subject
from gibbs.errors import GibbsError
from gibbs.model.fields import as_data
from gibbs.model.model import Model, field_values, same
from gibbs.model.simulation import model_for
from gibbs.planning.sweep import make_plan
from gibbs.starts.start import given_starts
from gibbs.types import Values

INVALID = (pydantic.ValidationError, GibbsError)


def assert_correct(model: type[Model] | Model, *, strategies: Any = None, examples: int = 25, seed: int = 0) -> None:
    """Assert that a model passes `gibbs.check`, and that its conditionals are exact for other inputs too.

    Hypothesis varies the real-valued hyperparameters and any choices, and the data are simulated from the
    joint. A failure is shrunk to an example that differs as little as possible from the model given.

    Args:
        model: a model, or a class whose fields all have defaults.
        strategies: for shapes and indices. A dict of strategies by field, or one strategy that gives a dict of
            fields. By default, what the model's class method `strategies()` returns.
        examples: how many other inputs to try.
        seed: makes the test repeatable.
    """
    __tracebackhide__ = True
    base = model() if isinstance(model, type) else model
    report = check(base, rng=seed)
    assert report.ok, f"{base!r}\n{report}"
    if strategies is None:
        strategies = getattr(base, "strategies", dict)()
    if isinstance(strategies, Mapping):
        strategies = st.fixed_dictionaries(dict(strategies))
    observed = _subject(base, seed).graph.observed
    free = [name for name in field_values(base) if name not in observed and _can_vary(base, name, seed)]

    if any(result.message == STATISTICAL for result in report.results):  # the exact layer can't see those steps
        with contextlib.suppress(*INVALID):
            real = [name for name in free if np.asarray(getattr(base, name)).dtype.kind == "f"]
            other = base.replace(**{name: vary(base, name, 55 - 7 * (i % 5)) for i, name in enumerate(real)})
            report = check(other, rng=seed) if real else report
            assert not report.failures, f"{other!r}\n{report}"

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategies, st.fixed_dictionaries(dict.fromkeys(free, st.integers(-60, 60))), st.integers(0, 999))
    def conditionals_match_the_joint(fields: Values, amounts: dict[str, int], data_seed: int) -> None:
        __tracebackhide__ = True
        try:
            shaped = base.replace(**fields)
            varied = shaped.replace(**{name: vary(shaped, name, amount) for name, amount in amounts.items()})
            example = _with_simulated_data(varied, data_seed)
            checker = Checker(_subject(example, data_seed), Report(type(base).__name__))
        except INVALID:
            hypothesis.reject()
        checker.exactly(simulated=0)
        changes = {k: v for k, v in field_values(example).items() if not same(v, getattr(base, k))}
        shown = ", ".join(f"{k}={v.tolist() if isinstance(v, np.ndarray) else v!r}" for k, v in changes.items())
        failures = checker.finish().failures
        assert not failures, "\n".join([f"With {shown}:", *map(str, failures)])

    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            conditionals_match_the_joint()
        except hypothesis.errors.Unsatisfiable:
            raise AssertionError("No other valid input was found. Check the model's strategies.") from None


def _subject(model: Model, seed: int) -> Subject:
    rng = np.random.default_rng(seed)
    return Subject(make_plan(model, None, given_starts(model, None, [rng])[0]), rng)


def _can_vary(model: Model, name: str, seed: int) -> bool:
    """Whether the joint stays valid when a field changes. A count declared as a float doesn't."""
    for amount in (37, -23):
        with contextlib.suppress(*INVALID), np.errstate(all="ignore"):
            value = vary(model, name, amount)
            if not same(value, getattr(model, name)):
                subject = _subject(model.replace(**{name: value}), seed)
                if any(subject.simulated((), subject.graph.order) for _ in range(3)):
                    return True
    return False


def _with_simulated_data(model: Model, seed: int) -> Model:
    """The model with data from its own joint; or as it is, where that can't be done."""
    subject = _subject(model, seed)
    graph = subject.graph
    held = subject.constraints | (set(graph.observed) & set(graph.properties))
    values = subject.simulated(held, [*graph.unknowns, *graph.factors])
    if values and subject.is_tame(values, graph.observed):
        with contextlib.suppress(pydantic.ValidationError):
            return model.replace(**field_values(model_for(graph, values)))
    return model


def vary(model: Model, name: str, amount: int) -> Any:
    """A field's value, changed by up to `amount` per cent. Signs, order and such structure are kept."""
    info, value = type(model).model_fields[name], getattr(model, name)
    choices = typing.get_args(info.annotation) if typing.get_origin(info.annotation) is typing.Literal else ()
    if choices := (False, True) if info.annotation is bool else choices:
        return choices[(choices.index(value) + amount) % len(choices)]
    x = as_data(value)
    if amount == 0 or np.asarray(x).dtype.kind != "f":
        return value
    if np.ndim(x) == 0:
        new = x * math.exp(amount / 100) if x else amount / 100
        for bound in (getattr(rule, side, None) for rule in info.metadata for side in ("gt", "ge", "lt", "le")):
            if bound is not None and x != bound and (new - bound) * (x - bound) <= 0:
                new = x + (bound - x) * abs(amount) / 100
        return float(f"{new:.3g}")
    noise = amount / 100 * np.cos(1 + 2.4 * np.arange(x.size)).reshape(x.shape)  # no two alike
    if x.ndim == 2 and x.shape[0] == x.shape[1] and np.allclose(x, x.T):  # stay symmetric and positive definite
        scale, lean = np.exp(noise[0]), np.sqrt(np.abs(np.diag(x))) * noise[0]
        new = x * np.outer(scale, scale) + np.outer(lean, lean) if np.diag(x).any() else x
    else:
        new = x * np.exp(noise) if x.any() else noise
        flags = np.isin(x, (0, 1)).all(axis=0) & (x.ndim > 1 or np.ptp(x) > 0)
        new = np.where(flags, x, new)
        if x.ndim == 1 and np.all(np.diff(x) > 0):
            new = np.sort(new)
        if np.allclose(x.sum(axis=-1), 1) and x.min() >= 0:
            new = new / new.sum(axis=-1, keepdims=True)
    return new.tolist() if isinstance(value, list | tuple) else new
