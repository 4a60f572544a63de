"""BUGS's distributions and elementwise functions, as Python. {0} stands for the first argument."""

from math import inf
from typing import NamedTuple


class Law(NamedTuple):
    """A distribution. A bound that is a whole number in a tuple is that argument."""

    python: str
    rules: str  # for each argument: r for real, + positive, 0 not negative, p a probability, n a count
    lower: float | tuple[int] = -inf
    upper: float | tuple[int] = inf
    discrete: bool = False
    axes: tuple[int, ...] = ()  # of the first few arguments, if they are arrays
    like: int | None = None  # a draw is an array, with the shape of this argument

    @property
    def ranks(self) -> tuple[int, ...]:
        """The axes of each argument."""
        return self.axes + (0,) * (len(self.rules) - len(self.axes))


LAWS = {
    "dbeta": Law("Beta({0}, {1})", "++", 0, 1),
    "dchisqr": Law("ChiSquared({0})", "+", 0),
    "ddexp": Law("Laplace(loc={0}, rate={1})", "r+"),
    "dexp": Law("Exponential(rate={0})", "+", 0),
    "df": Law("scipy.stats.f({0}, {1})", "++", 0),
    "dflat": Law("Flat()", ""),
    "dgamma": Law("Gamma(shape={0}, rate={1})", "++", 0),
    "dgen.gamma": Law("Raised(Gamma(shape={0}, scale={1} ** (-1.0 * {2})), to=1 / {2})", "+++", 0),
    "dlnorm": Law("LogNormal(meanlog={0}, sdlog={1} ** -0.5)", "r+", 0),
    "dlogis": Law("Logistic(loc={0}, scale=1 / {1})", "r+"),
    "dnchisqr": Law("scipy.stats.ncx2({0}, {1})", "+0", 0),
    "dnorm": Law("Normal(mean={0}, precision={1})", "r+"),
    "dnt": Law("scipy.stats.nct({2}, {0} * {1} ** 0.5, scale={1} ** -0.5)", "r++"),
    "dpar": Law("Pareto(shape={0}, scale={1})", "++", (1,)),
    "dt": Law("StudentT(df={2}, loc={0}, scale={1} ** -0.5)", "r++"),
    "dunif": Law("Uniform({0}, {1})", "rr", (0,), (1,)),
    "dweib": Law("Weibull(shape={0}, scale={1} ** (-1 / {0}))", "++", 0),
    "dbern": Law("Bernoulli({0})", "p", 0, 1, True),
    "dbetabin": Law("BetaBinomial({2}, {0}, {1})", "++n", 0, (2,), True),
    "dbin": Law("Binomial({1}, {0})", "pn", 0, (1,), True),
    "dcat": Law("Categorical(p={0})", "0", 1, inf, True, (1,)),  # the translation counts it from 0, and adds 1
    "dhyper": Law("scipy.stats.nchypergeom_fisher({0} + {1}, {0}, {2}, {3})", "nnn+", 0, (0,), True),
    "dnegbin": Law("NegativeBinomial(n={1}, p={0})", "p+", 0, inf, True),
    "dpois": Law("Poisson({0})", "0", 0, inf, True),
    "ddirch": Law("Dirichlet({0})", "0", 0, 1, axes=(1,), like=0),
    "dmnorm": Law("MultivariateNormal(mean={0}, precision={1})", "rr", axes=(1, 2), like=0),
    "dmnorm.vcov": Law("MultivariateNormal(mean={0}, cov={1})", "rr", axes=(1, 2), like=0),
    "dmt": Law("scipy.stats.multivariate_t({0}, np.linalg.inv({1}), {2})", "rr+", axes=(1, 2), like=0),
    "dmulti": Law("Multinomial({1}, {0})", "0n", 0, inf, True, (1,), like=0),
    "dwish": Law("Wishart(df={1}, scale=np.linalg.inv({0}))", "r+", axes=(2,), like=0),
}
CENTRAL = "Hypergeometric(marked={0}, unmarked={1}, draws={2})"  # dhyper, at odds of 1
ALIASES = {"dbinom": "dbin", "dchisq": "dchisqr", "ddirich": "ddirch", "dggamma": "dgen.gamma", "dnbinom": "dnegbin"}
ALIASES |= {"dweibull": "dweib", "gen.gamma": "dgen.gamma"}
UNSUPPORTED = {
    "dsum": "Define one of the terms as the total less the others.",
    "sum": "Define one of the terms as the total less the others.",
    "cut": "It stops feedback, so the result is no posterior. Fit the two parts in turn.",
    "car.normal": "Write its pairwise differences as a Factor in Python.",
}

SAME = "arccos arccosh arcsin arcsinh arctan arctanh cos cosh exp log sin sinh sqrt tan tanh"
FUNCTIONS = {name: f"np.{name}({{0}})" for name in SAME.split()}
FUNCTIONS |= {name.replace("arc", "a"): text for name, text in FUNCTIONS.items() if name.startswith("arc")}
FUNCTIONS |= {
    "/": "{0} / {1}",
    "^": "{0} ** {1}",
    "cloglog": "np.log(-np.log1p(-{0}))",
    "icloglog": "-np.expm1(-np.exp({0}))",
    "ilogit": "scipy.special.expit({0})",
    "logit": "scipy.special.logit({0})",
    "logfact": "scipy.special.gammaln({0} + 1)",
    "loggam": "scipy.special.gammaln({0})",
    "phi": "scipy.special.ndtr({0})",
    "probit": "scipy.special.ndtri({0})",
    "pnorm": "scipy.special.ndtr(({0} - {1}) * {2} ** 0.5)",
    "qbeta": "scipy.special.betaincinv({1}, {2}, {0})",
    "qchisqr": "2 * scipy.special.gammaincinv({1} / 2, {0})",
    "qdexp": "{1} - np.sign({0} - 0.5) * np.log1p(-np.abs(2 * {0} - 1)) / {2}",
    "qexp": "-np.log1p(-{0}) / {1}",
    "qgamma": "scipy.special.gammaincinv({1}, {0}) / {2}",
    "qlnorm": "np.exp({1} + scipy.special.ndtri({0}) * {2} ** -0.5)",
    "qlogis": "{1} + scipy.special.logit({0}) / {2}",
    "qpar": "{2} * (1.0 - {0}) ** (-1 / {1})",
    "qt": "{1} + scipy.special.stdtrit({3}, {0}) * {2} ** -0.5",
    "qweib": "(-np.log1p(-{0}) / {2}) ** (1 / {1})",
    "qnorm": "{1} + scipy.special.ndtri({0}) * {2} ** -0.5",
    "round": "np.trunc({0} + np.sign({0}) / 2)",
    "trunc": "np.trunc({0})",
    "dround": "np.rint({0} * 10.0 ** {1}) / 10.0 ** {1}",
    "times log": "scipy.special.xlogy({0}, {1})",
}
# These give whole numbers from whole numbers.
WHOLE = {"+": "{0} + {1}", "-": "{0} - {1}", "*": "{0} * {1}", "neg": "-{0}", "abs": "np.abs({0})"}
WHOLE |= {"larger": "np.maximum({0}, {1})", "smaller": "np.minimum({0}, {1})"}
COMPARISONS = {name: f"{{0}} {name} {{1}}" for name in ("<", "<=", ">", ">=", "==", "!=")}
COMPARISONS |= {"equals": "{0} == {1}", "step": "{0} >= 0", "!": "{0} == 0"}
LOGIC = {"&&": "{0} & {1}", "||": "{0} | {1}"}
