"""Probability distributions: one short class a family."""

from gibbs.distributions.base import Distribution
from gibbs.distributions.counts import BetaBinomial, Geometric, Hypergeometric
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
from gibbs.distributions.polya_gamma import PolyaGamma
from gibbs.distributions.positive import (
    ChiSquared,
    Exponential,
    Gamma,
    HalfCauchy,
    InverseGamma,
    InverseGaussian,
    LogNormal,
    ScaledInverseChiSquared,
)
from gibbs.distributions.real import Beta, Cauchy, Laplace, Logistic, Normal, StudentT, Uniform
from gibbs.distributions.survival import Censored, Pareto, Weibull

__all__ = [
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Censored",
    "ChiSquared",
    "Dirichlet",
    "DiscreteUniform",
    "Distribution",
    "Exponential",
    "Factor",
    "Flat",
    "Gamma",
    "Geometric",
    "HalfCauchy",
    "Hypergeometric",
    "InverseGamma",
    "InverseGaussian",
    "InverseWishart",
    "Laplace",
    "LogNormal",
    "Logistic",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "Pareto",
    "Poisson",
    "PolyaGamma",
    "Raised",
    "Reciprocal",
    "ScaledInverseChiSquared",
    "Shifted",
    "StudentT",
    "Truncated",
    "Uniform",
    "Weibull",
    "Wishart",
]
