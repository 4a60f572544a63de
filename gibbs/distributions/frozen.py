"""Frozen `scipy.stats` distributions, behind the interface of our own. They run in Python only."""

from functools import cached_property
from math import inf
from typing import Any, Self

import numpy as np

from gibbs.distributions.base import Distribution
from gibbs.distributions.numerics import ALMOST_ONE, FLOOR, TINY
from gibbs.errors import GibbsError, ParameterError, show
from gibbs.types import Floats, Rng, Value


class Frozen(Distribution):
    """A frozen `scipy.stats` distribution."""

    def __init__(self, frozen: Any) -> None:
        self.frozen = frozen
        self.discrete = hasattr(frozen, "logpmf")
        if np.isnan(self.bounds()[0]).any():
            raise ParameterError(f"{self!r} has an invalid parameter.")
        self.size = np.shape(self.bounds()[0]) or None

    def bounds(self) -> tuple[Value, Value]:
        return -inf, inf

    def sample(self, rng: Rng) -> Value:
        return self.frozen.rvs(size=self.size, random_state=rng)

    def log_pdf(self, x: Value) -> Value:
        return self.frozen.logpmf(x) if self.discrete else self.frozen.logpdf(x)

    def __repr__(self) -> str:
        return f"scipy.stats {type(self.frozen).__name__}"


class FrozenNumber(Frozen):
    """One whose draws are single numbers."""

    def bounds(self) -> tuple[Value, Value]:
        lower, upper = self.frozen.support()
        return lower, upper

    def sample(self, rng: Rng) -> Value:
        draw, (lower, upper) = super().sample(rng), self.bounds()
        if self.discrete:
            return draw
        return np.clip(draw, np.where(lower == 0, TINY, -inf), np.where(upper == 1, ALMOST_ONE, inf))

    def log_edge(self, x: Value) -> Value:
        lower, upper = self.bounds()
        low, high = (lower == 0) & (0 < x) & (x <= FLOOR), (upper == 1) & (x == ALMOST_ONE)
        if self.discrete or not np.any(low | high):
            return 0.0
        left, right = self.tails(x)
        edges = np.where(low, left - np.log(x), right - np.log1p(-x)) - self.log_pdf(x)
        return np.where((low | high) & np.isfinite(edges), edges, 0.0)

    def tails(self, x: Value) -> tuple[Value, Value]:
        return self.frozen.logcdf(x), self.frozen.logsf(x)

    def resized(self, size: tuple[int, ...]) -> Self:
        return self._with(self.__dict__ | {"size": size or None})

    @cached_property
    def mean(self) -> Value:
        return self.frozen.mean()

    @cached_property
    def variance(self) -> Value:
        return self.frozen.var()

    def __repr__(self) -> str:
        arguments = [*map(show, self.frozen.args), *(f"{k}={show(v)}" for k, v in self.frozen.kwds.items())]
        return f"scipy.stats.{self.frozen.dist.name}({', '.join(arguments)})"


class FrozenArray(Frozen):
    """One whose draws are vectors or matrices. SciPy has no common way to ask for their moments."""

    mean = variance = np.nan

    def sample(self, rng: Rng) -> Value:
        draw = np.asarray(self.frozen.rvs(random_state=rng))
        return draw[0] if draw.ndim > 1 and len(draw) == 1 else draw  # some families add an axis

    @cached_property
    def item_shape(self) -> tuple[int, ...]:
        return np.shape(self.sample(np.random.default_rng(0)))

    @property
    def axes(self) -> int:
        return len(self.item_shape)

    def draw(self, rng: Rng, like: Value | None = None) -> Value:
        if isinstance(like, np.ndarray) and like.ndim > self.axes:
            return np.array([self.draw(rng, item) for item in like])
        return self.sample(rng)

    def log_term(self, x: Floats) -> Value:
        if x.ndim > self.axes:
            return np.array([self.log_term(item) for item in x])
        try:
            return self.log_pdf(x)
        except ValueError:  # how SciPy says "outside the support"
            return -inf


def as_distribution(value: Any) -> Any:
    """Wrap a frozen `scipy.stats` distribution; leave anything else as it is."""
    if not hasattr(value, "rvs"):
        return value
    if hasattr(value, "freeze"):
        raise GibbsError(f"Give scipy.stats.{value.name} its parameters, as in {value.name}(...).")
    return FrozenNumber(value) if hasattr(value, "support") else FrozenArray(value)
