"""Every exported family, with arguments generated from its own declaration, and its twin in SciPy."""

import numpy as np
from hypothesis import strategies as st
from scipy import stats

import gibbs
from gibbs.distributions.modified import Modified
from gibbs.distributions.spelling import signature_of

FAMILIES = [
    family
    for family in map(vars(gibbs).get, gibbs.__all__)
    if isinstance(family, type) and issubclass(family, gibbs.Distribution)
    if family.domains and family.proper is True and not issubclass(family, Modified)
    if family is not gibbs.PolyaGamma  # SciPy has no twin, so it has tests of its own
]
NUMBERS = [family for family in FAMILIES if not family.axes]
ARRAYS = [family for family in FAMILIES if family.axes]


def normalised(weights):
    return weights / weights.sum()


def mvn(mean=None, potential=None, cov=None, precision=None, precision_root=None):
    precision = precision if precision_root is None else precision_root @ precision_root.T
    cov = np.linalg.inv(precision) if cov is None else cov
    return stats.multivariate_normal(cov @ potential if mean is None else mean, cov)


def categorical(p=None, logits=None):
    p = normalised(np.exp(logits) if p is None else p)
    return stats.rv_discrete(values=(np.arange(len(p)), p))


SCIPY = {
    "Normal": lambda mean, sd=0, var=0, precision=0: stats.norm(mean, sd or (var or 1 / precision) ** 0.5),
    "StudentT": lambda df, loc, scale: stats.t(df, loc, scale),
    "Cauchy": lambda loc, scale: stats.cauchy(loc, scale),
    "Logistic": lambda loc, scale: stats.logistic(loc, scale),
    "ChiSquared": lambda df: stats.chi2(df),
    "Weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "Pareto": lambda shape, scale: stats.pareto(shape, scale=scale),
    "Geometric": lambda p: stats.geom(p, loc=-1),
    "Hypergeometric": lambda marked, unmarked, draws: stats.hypergeom(marked + unmarked, marked, draws),
    "BetaBinomial": lambda n, a, b: stats.betabinom(n, a, b),
    "Laplace": lambda loc, scale=0, rate=0: stats.laplace(loc, scale or 1 / rate),
    "Uniform": lambda lower, upper: stats.uniform(lower, upper - lower),
    "Beta": lambda a, b: stats.beta(a, b),
    "Gamma": lambda shape, rate=0, scale=0: stats.gamma(shape, scale=scale or 1 / rate),
    "Exponential": lambda rate=0, scale=0: stats.expon(scale=scale or 1 / rate),
    "InverseGamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "ScaledInverseChiSquared": lambda df, scale_squared: stats.invgamma(df / 2, scale=df * scale_squared / 2),
    "HalfCauchy": lambda scale: stats.halfcauchy(scale=scale),
    "LogNormal": lambda meanlog, sdlog: stats.lognorm(sdlog, scale=np.exp(meanlog)),
    "InverseGaussian": lambda mean, shape: stats.invgauss(mean / shape, scale=shape),
    "Poisson": lambda mean=0, log_mean=-np.inf: stats.poisson(mean or np.exp(log_mean)),
    "Binomial": lambda n, p=0, logit=-np.inf: stats.binom(n, p or stats.logistic.cdf(logit)),
    "Bernoulli": lambda p=0, logit=-np.inf: stats.bernoulli(p or stats.logistic.cdf(logit)),
    "NegativeBinomial": lambda n, p=0, mean=0: stats.nbinom(n, p or n / (n + mean)),
    "DiscreteUniform": lambda lower, upper: stats.randint(lower, upper + 1),
    "Categorical": categorical,
    "Dirichlet": lambda alpha: stats.dirichlet(alpha),
    "Multinomial": lambda n, p: stats.multinomial(n, normalised(p)),
    "MultivariateNormal": mvn,
    "Wishart": lambda df, scale: stats.wishart(df, scale),
    "InverseWishart": lambda df, scale: stats.invwishart(df, scale),
}


def _argument(domain, k):
    low, high = max(domain.low, -5.0), min(domain.high, 8.0)
    number = st.integers(int(low), 40) if domain.whole else st.floats(low + 0.2, high - 0.02)
    if domain.axes == 0:
        return number
    entries = st.lists(number, min_size=k**domain.axes, max_size=k**domain.axes).map(np.array)
    return entries if domain.axes == 1 else entries.map(lambda a: a.reshape(k, k) @ a.reshape(k, k).T + np.eye(k))


@st.composite
def arguments(draw, family):
    """Valid arguments, in any of the family's spellings."""
    names = list(signature_of(family).parameters)
    for group in family.one_of:
        chosen = draw(st.sampled_from(group))
        names = [name for name in names if name == chosen or name not in group]
    k = draw(st.integers(2, 3))
    given = {name: draw(_argument(family.domains[name], k)) for name in names}
    if "upper" in given:
        given["upper"] = given["lower"] + 1 + abs(given["upper"])
    if "unmarked" in given:
        given["marked"], given["unmarked"] = given["marked"] + 1, given["unmarked"] + 2  # SciPy needs some of each
        given["draws"] = 1 + given["draws"] % (given["marked"] + given["unmarked"] - 1)
    if family.axes == 2:
        given["df"] += k + 8  # so that fourth moments exist, which the tests of variances need
    return given


def log_density(twin, x):
    return twin.logpmf(x) if hasattr(twin, "logpmf") else twin.logpdf(x)
