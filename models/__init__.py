"""The models that come with gibbs, one a file."""

from .beta_binomial import BetaBinomial
from .bivariate import BivariateNormal
from .changepoint import ChangePoint
from .growth import Growth
from .hierarchical import Hierarchical
from .hmm import HiddenMarkov
from .ising import Ising
from .lasso import Lasso
from .lifetimes import Lifetimes
from .local_level import LocalLevel
from .logistic import Logistic
from .midge import Midge
from .mixture import Mixture
from .multivariate import Multivariate
from .ordinal import Ordinal
from .poisson import PoissonRegression
from .polya_gamma import PolyaGammaLogistic
from .probit import Probit
from .pumps import Pumps
from .recapture import Recapture
from .regression import Regression
from .schools import Schools
from .spike_slab import SpikeAndSlab
from .survival import Survival
from .topics import Topics
from .visitors import Visitors

__all__ = [
    "BetaBinomial",
    "BivariateNormal",
    "ChangePoint",
    "Growth",
    "HiddenMarkov",
    "Hierarchical",
    "Ising",
    "Lasso",
    "Lifetimes",
    "LocalLevel",
    "Logistic",
    "Midge",
    "Mixture",
    "Multivariate",
    "Ordinal",
    "PoissonRegression",
    "PolyaGammaLogistic",
    "Probit",
    "Pumps",
    "Recapture",
    "Regression",
    "Schools",
    "SpikeAndSlab",
    "Survival",
    "Topics",
    "Visitors",
]
