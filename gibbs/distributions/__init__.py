"""Probability distributions: one short class a family."""

from gibbs.distributions.base import Distribution
from gibbs.distributions.discrete import (
    Bernoulli,
    Binomial,
    Categorical,
    DiscreteUniform,
    NegativeBinomial,
    Poisson,
)
from gibbs.distributions.improper import Factor, Flat, Reciprocal
from gibbs.distributions.modified import Raised, Shifted, Truncated
from gibbs.distributions.multivariate import (
    Dirichlet,
    InverseWishart,
    Multinomial,
    MultivariateNormal,
    Wishart,
)
from gibbs.distributions.positive import (
    Exponential,
    Gamma,
    HalfCauchy,
    InverseGamma,
    InverseGaussian,
    LogNormal,
    ScaledInverseChiSquared,
)
from gibbs.distributions.real import Beta, Laplace, Normal, StudentT, Uniform

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Dirichlet",
    "DiscreteUniform",
    "Distribution",
    "Exponential",
    "Factor",
    "Flat",
    "Gamma",
    "HalfCauchy",
    "InverseGamma",
    "InverseGaussian",
    "InverseWishart",
    "Laplace",
    "LogNormal",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "Poisson",
    "Raised",
    "Reciprocal",
    "ScaledInverseChiSquared",
    "Shifted",
    "StudentT",
    "Truncated",
    "Uniform",
    "Wishart",
]
