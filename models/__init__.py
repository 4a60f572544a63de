"""The models that come with gibbs, one a file."""

from .beta_binomial import BetaBinomial
from .bivariate import BivariateNormal
from .changepoint import ChangePoint
from .hierarchical import Hierarchical
from .ising import Ising
from .lifetimes import Lifetimes
from .logistic import Logistic
from .midge import Midge
from .mixture import Mixture
from .multivariate import Multivariate
from .probit import Probit
from .pumps import Pumps
from .regression import Regression
from .schools import Schools
from .visitors import Visitors

__all__ = [
    "BetaBinomial",
    "BivariateNormal",
    "ChangePoint",
    "Hierarchical",
    "Ising",
    "Lifetimes",
    "Logistic",
    "Midge",
    "Mixture",
    "Multivariate",
    "Probit",
    "Pumps",
    "Regression",
    "Schools",
    "Visitors",
]
