"""Families whose draws are vectors or matrices. Their `variance` is that of each element."""

import math
from functools import cached_property
from math import inf

import numpy as np
import scipy

from gibbs.distributions.base import ABSENT, Distribution
from gibbs.distributions.domains import COUNT, MATRIX, NON_NEGATIVE, POSITIVE, REAL, vector
from gibbs.distributions.matrices import cholesky, cholesky_from_root, invert_lower, log_determinant, times, transposed
from gibbs.distributions.numerics import (
    ALMOST_ONE,
    FLOOR,
    LOG_2PI,
    TINY,
    log_factorial,
    log_gamma_draw,
    power_tail,
    relative_weights,
)
from gibbs.distributions.real import capped
from gibbs.errors import show
from gibbs.types import Floats, Rng, Shape, Value

MATRICES = ("cov", "precision", "precision_root")


class Dirichlet(Distribution):
    """`Dirichlet(alpha)`: probabilities that sum to 1 along the last axis."""

    domains = {"alpha": vector(POSITIVE)}
    axes = 1
    vectorised = False
    alpha: Floats

    def sample(self, rng: Rng) -> Value:
        x, may_underflow = np.empty(len(self.alpha)), self.alpha.min() < 1
        for i in range(len(x)):
            x[i] = log_gamma_draw(rng, self.alpha[i]) if may_underflow else rng.standard_gamma(self.alpha[i]) + TINY
        x = relative_weights(x) if may_underflow else x
        total = x.sum()
        for i in range(len(x)):
            x[i] = min(x[i] / total + TINY, ALMOST_ONE)
        return x

    def log_pdf(self, x: Floats) -> Value:
        terms = scipy.special.xlogy(self.alpha - 1, x) - scipy.special.gammaln(self.alpha)
        return terms.sum(axis=-1) + scipy.special.gammaln(self.alpha.sum(axis=-1))

    def log_edge(self, x: Floats) -> Value:
        return np.sum(power_tail(x <= FLOOR, self.alpha), axis=-1)

    def contains(self, x: Floats) -> Value:
        return (x.min(axis=-1) >= 0) & (np.abs(x.sum(axis=-1) - 1) < 1e-8)

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, 1.0

    @cached_property
    def mean(self) -> Floats:
        return self.alpha / self.alpha.sum(axis=-1, keepdims=True)

    @cached_property
    def variance(self) -> Value:
        return self.mean * (1 - self.mean) / (self.alpha.sum(axis=-1, keepdims=True) + 1)

    def narrowed(self, reach: float) -> Distribution:
        return Dirichlet(np.maximum(self.alpha, 1), size=self.size)


class Multinomial(Distribution):
    """`Multinomial(n, p)`: counts that sum to n, by weights along the last axis that need not sum to 1."""

    domains = {"n": COUNT, "p": vector(NON_NEGATIVE)}
    rule = "some category must have a positive weight"
    axes = 1
    vectorised = False
    discrete = True
    n: Value
    p: Floats

    def consistent(self) -> Value:
        total = self.p.sum(axis=-1)
        return (0 < total) & (total < inf)

    def sample(self, rng: Rng) -> Value:
        counts = np.zeros(len(self.p), np.int64)
        weight_so_far = np.cumsum(self.p)
        left = int(self.n)
        for i in range(len(counts) - 1, -1, -1):
            if left > 0:
                counts[i] = rng.binomial(left, self.p[i] / weight_so_far[i])
                left -= counts[i]
        return counts

    def log_pdf(self, x: Floats) -> Value:
        terms = scipy.special.xlogy(x, self.p) - log_factorial(x)
        return terms.sum(axis=-1) + log_factorial(self.n) - self.n * np.log(self.p.sum(axis=-1))

    def contains(self, x: Floats) -> Value:
        return ((x >= 0) & (x == np.floor(x))).all(axis=-1) & (x.sum(axis=-1) == self.n)

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, np.asarray(self.n)[..., None]

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.n)[..., None] * self.p / self.p.sum(axis=-1, keepdims=True)

    @cached_property
    def variance(self) -> Value:
        return self.mean * (1 - self.p / self.p.sum(axis=-1, keepdims=True))


class MultivariateNormal(Distribution):
    """`MultivariateNormal(mean= or potential=, cov= or precision= or precision_root=)`.

    The potential is precision @ mean, and the precision is precision_root @ precision_root.T.
    """

    domains = dict.fromkeys(["mean", "potential"], vector(REAL)) | dict.fromkeys(MATRICES, MATRIX)
    parameters = {"mean": 1, "root": 2, "whitener": 2}
    one_of = (("mean", "potential"), MATRICES)
    keywords_only = "Textbooks give the covariance matrix (cov) and BUGS its inverse (precision)."
    spelt_back = ("mean", "cov")
    rule = "the matrix must be symmetric and positive definite"
    axes = 1
    root: Floats  # a triangular matrix for which cov = root @ root.T
    whitener: Floats  # its inverse

    @staticmethod
    def read(
        mean: Floats = ABSENT,
        potential: Floats = ABSENT,
        cov: Floats = ABSENT,
        precision: Floats = ABSENT,
        precision_root: Floats = ABSENT,
    ) -> tuple[Value, Value, Value]:
        if cov is None:
            lower = cholesky(precision) if precision_root is None else cholesky_from_root(precision_root)
            root, whitener = transposed(invert_lower(lower)), transposed(lower)
        else:
            root = cholesky(cov)
            whitener = invert_lower(root)
        return mean if potential is None else times(root, times(transposed(root), potential)), root, whitener

    def consistent(self) -> Value:
        return self.root[..., -1, -1] > 0

    def sample(self, rng: Rng) -> Value:
        return self.mean + times(self.root, _noise(rng, self.size, self.mean.shape[-1]))

    def log_pdf(self, x: Floats) -> Value:
        z = times(self.whitener, x - self.mean)
        return log_determinant(self.whitener) - 0.5 * (np.vecdot(z, z) + z.shape[-1] * LOG_2PI)

    def contains(self, x: Floats) -> Value:
        return np.isfinite(x.sum(axis=-1))

    @cached_property
    def cov(self) -> Floats:
        """The covariance matrix."""
        return self.root @ self.root.mT

    @cached_property
    def variance(self) -> Value:
        return (self.root**2).sum(axis=-1)

    def __repr__(self) -> str:
        return f"MultivariateNormal(mean={show(self.mean)}, cov={show(self.cov)})"

    def narrowed(self, reach: float) -> Distribution:
        sd = np.sqrt(self.variance)
        shrink = capped(sd, self.mean, reach) / sd
        root, whitener = self.root * shrink[..., None], self.whitener / shrink[..., None, :]
        return self._with({"mean": self.mean, "root": root, "whitener": whitener, "size": self.size})


class Wishart(Distribution):
    """`Wishart(df=, scale=)`: a positive definite matrix with mean df × scale."""

    domains = {"df": POSITIVE, "scale": MATRIX}
    parameters = {"df": 0, "scale": 2, "root": 2}
    keywords_only = "Texts differ on whether the matrix is inverted: see the mean in help() for this one."
    spelt_back = ("df", "scale")
    rule = "scale must be symmetric and positive definite, and df above its number of rows less 1"
    axes = 2
    vectorised = False
    df: Value
    scale: Floats
    root: Floats  # the Cholesky factor of scale

    @staticmethod
    def read(df: Value, scale: Floats) -> tuple[Value, Value, Value]:
        return df, scale, cholesky(scale)

    def consistent(self) -> Value:
        return (self.root[..., -1, -1] > 0) & (self.df > self.root.shape[-1] - 1)

    def sample(self, rng: Rng) -> Value:
        half = self.root @ _bartlett(rng, float(self.df), len(self.root))
        return half @ half.T

    def log_pdf(self, x: Floats) -> Value:
        lower = cholesky(x)
        return _log_wishart(self.df, self.root, lower) - (x.shape[-1] + 1) * log_determinant(lower)

    def contains(self, x: Floats) -> Value:
        return cholesky(x)[..., -1, -1] > 0

    def _parts(self) -> tuple[Floats, Floats]:
        """df, and scale[i, i] × scale[j, j], shaped to go with the scale matrix."""
        diagonal = np.diagonal(self.scale, axis1=-2, axis2=-1)
        return np.asarray(self.df, float)[..., None, None], diagonal[..., None] * diagonal[..., None, :]

    @cached_property
    def mean(self) -> Floats:
        return self._parts()[0] * self.scale

    @cached_property
    def variance(self) -> Value:
        df, products = self._parts()
        return df * (self.scale**2 + products)

    def narrowed(self, reach: float) -> Distribution:
        return type(self)(df=np.maximum(self.df, self.scale.shape[-1] + 1), scale=self.scale, size=self.size)


class InverseWishart(Wishart):
    """`InverseWishart(df=, scale=)`: a positive definite k × k matrix with mean scale / (df - k - 1)."""

    def sample(self, rng: Rng) -> Value:
        half = self.root @ invert_lower(_bartlett(rng, float(self.df), len(self.root))).T
        return half @ half.T

    def log_pdf(self, x: Floats) -> Value:
        lower = cholesky(x)
        return _log_wishart(self.df, lower, self.root) - (x.shape[-1] + 1) * log_determinant(lower)

    @cached_property
    def mean(self) -> Floats:
        spare = self._parts()[0] - self.scale.shape[-1]
        return np.where(spare > 1, self.scale / np.maximum(spare - 1, 1e-16), inf)

    @cached_property
    def variance(self) -> Value:
        df, products = self._parts()
        spare = df - self.scale.shape[-1]
        top = (spare + 1) * self.scale**2 + (spare - 1) * products
        return np.where(spare > 3, top / np.maximum(spare * (spare - 1) ** 2 * (spare - 3), 1e-16), inf)


def _noise(rng: Rng, size: Shape | None, k: int) -> Floats:
    """Standard normal vectors of length k."""
    if size is None:
        return rng.standard_normal(k)
    return rng.standard_normal((*size, k))


def _bartlett(rng: Rng, df: float, k: int) -> Floats:
    """The Cholesky factor of a Wishart(df, identity) draw."""
    lower = np.zeros((k, k))
    for i in range(k):
        lower[i, i] = math.sqrt(2 * rng.standard_gamma((df - i) / 2) + TINY)
        for j in range(i):
            lower[i, j] = rng.standard_normal()
    return lower


def _log_wishart(df: Value, a: Floats, b: Floats) -> Value:
    """log of |B / 2A|^(df/2) exp(-tr(A⁻¹B) / 2) / Γₖ(df/2), from the Cholesky factors of A and B."""
    k = a.shape[-1]
    ratio = invert_lower(a) @ b
    total = df * (log_determinant(ratio) - k * math.log(2) / 2) - k * (k - 1) / 4 * math.log(math.pi)
    for i in range(k):
        total = total - scipy.special.gammaln((df - i) / 2)
    return total - 0.5 * (ratio * ratio).sum(axis=-1).sum(axis=-1)
