"""Each distribution and function against its definition in the JAGS 4 manual, and each kind of statement by hand."""

from math import comb, exp, gamma, log, pi, sqrt

import numpy as np
import pytest
from scipy import integrate, special, stats

from gibbs.model.building import graph_of

NA = np.nan
N = stats.norm.logpdf
OMEGA, MU, X = np.array([[2, 0.5], [0.5, 1]]), np.array([1, -1.0]), np.array([0.3, 0.4])
FORM, DET = (X - MU) @ OMEGA @ (X - MU), np.linalg.det(OMEGA)


def chi2(x, k):
    return x ** (k / 2 - 1) * exp(-x / 2) / 2 ** (k / 2) / gamma(k / 2)


def noncentral_t(y):
    def given(v):
        return stats.norm.pdf(y * sqrt(v), 1, 0.5) * sqrt(v) * stats.gamma.pdf(v, 2.5, scale=0.4)

    return integrate.quad(given, 0, 40)[0]


@pytest.mark.parametrize(
    ("law", "y", "density"),
    [
        ("dbeta(2, 3)", 0.3, 0.3 * 0.7**2 / special.beta(2, 3)),
        ("dchisqr(3)", 2, chi2(2, 3)),
        ("ddexp(1, 3)", 2, 3 * exp(-3) / 2),
        ("dexp(3)", 2, 3 * exp(-6)),
        ("df(3, 5)", 2, gamma(4) / gamma(1.5) / gamma(2.5) * 0.6**1.5 * 2**0.5 * 2.2**-4),
        ("dflat()", 2, 1),
        ("dgamma(3, 4)", 2, 4**3 * 2**2 * exp(-8) / 2),
        ("dgen.gamma(3, 0.7, 1.5)", 2, 1.5 * 0.7**4.5 * 2**3.5 * exp(-(1.4**1.5)) / 2),
        ("dlogis(1, 3)", 2, 3 * exp(3) / (1 + exp(3)) ** 2),
        ("dlnorm(1, 3)", 2, sqrt(3 / 2 / pi) / 2 * exp(-3 * (log(2) - 1) ** 2 / 2)),
        ("dnchisqr(3, 1.5)", 2, sum(stats.poisson.pmf(r, 0.75) * chi2(2, 3 + 2 * r) for r in range(30))),
        ("dnorm(1, 3)", 2, sqrt(3 / 2 / pi) * exp(-1.5)),
        ("dnt(1, 4, 5)", 2, noncentral_t(2)),
        ("dpar(3, 1.5)", 2, 3 * 1.5**3 * 2**-4),
        ("dt(1, 3, 5)", 2, gamma(3) / gamma(2.5) * sqrt(3 / 5 / pi) * 1.6**-3),
        ("dunif(1, 5)", 2, 1 / 4),
        ("dweib(1.5, 0.7)", 2, 1.5 * 0.7 * 2**0.5 * exp(-0.7 * 2**1.5)),
        ("dbern(0.3)", 1, 0.3),
        ("dbetabin(2, 3, 5)", 2, 10 * special.beta(4, 6) / special.beta(2, 3)),
        ("dbinom(0.3, 5)", 2, 10 * 0.09 * 0.7**3),
        ("dcat(c(1, 2, 5))", 3, 5 / 8),
        ("dhyper(4, 6, 5, 1)", 1, 4 * comb(6, 4) / comb(10, 5)),
        ("dhyper(4, 6, 5, 2)", 1, 8 * comb(6, 4) / sum(comb(4, i) * comb(6, 5 - i) * 2**i for i in range(5))),
        ("dnegbin(0.3, 4)", 2, comb(5, 2) * 0.3**4 * 0.7**2),
        ("dpois(3)", 2, exp(-3) * 9 / 2),
        ("ddirich(c(2, 3, 1))", [0.2, 0.3, 0.5], 120 / 2 * 0.2 * 0.09),
        ("dmnorm(mu, Omega)", X, sqrt(DET) / 2 / pi * exp(-FORM / 2)),
        ("dmnorm.vcov(mu, inverse(Omega))", X, sqrt(DET) / 2 / pi * exp(-FORM / 2)),
        ("dmt(mu, Omega, 5)", X, gamma(3.5) / gamma(2.5) / 5 / pi * sqrt(DET) * (1 + FORM / 5) ** -3.5),
        ("dmulti(c(1, 1, 2), 3)", [1, 0, 2], 3 / 16),
        ("dwish(Omega, 4)", np.diag([1, 2]), sqrt(2) * DET**2 * exp(-2) / 16 / exp(special.multigammaln(2, 2))),
        ("dnorm(0, 4) T(0.5, )", 1, stats.norm.pdf(1, 0, 0.5) / stats.norm.sf(1)),
        ("dpois(3) T(1, 2)", 2, 4.5 / 7.5),
        ("dnorm(0, 4) I(, 2)", 1, stats.norm.pdf(1, 0, 0.5) / stats.norm.cdf(4)),
    ],
)
def test_a_distribution(at, law, y, density):
    assert exp(at(f"y ~ {law}", {"y": y}, mu=MU, Omega=OMEGA)[0]) == pytest.approx(density, rel=1e-7)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-x^2 + 2^-1 + pow(-1, k) * 2^3^2 - 6 / 3 / 2", -0.09 + 0.5 + 512 - 1),
        ("k^-2 + k / 4 + x", 1.05),
        ("(x > 0) + (x > 0) + (x != k && !(k < 1)) + (x == 9 || 0) + equals(k, 2) + step(k - 2)", 5),
        ("ilogit(x) + logit(x) + phi(x)", special.expit(0.3) + log(3 / 7) + stats.norm.cdf(0.3)),
        ("probit(x) + cloglog(x) + icloglog(x)", stats.norm.ppf(0.3) + log(-log(0.7)) + 1 - exp(-exp(0.3))),
        ("logfact(k + x) + loggam(x) + arccosh(k) + abs(-x)", log(gamma(3.3) * gamma(0.3) * (2 + sqrt(3))) + 0.3),
        ("c(round(x + 2.2), round(-x - 2.2), trunc(-x - 2), dround(x + 0.046, 2))", [3, -3, -2, 0.35]),
        ("ifelse(x > 1, 4, k) + max(v, x, 4) + min(v, x) + sum(v, x) + prod(v)", 2 + 4 + 0.3 + 5.3 + 3),
        ("mean(v * x) + sd(v) + inprod(v, v) + length(v) + sum(dim(m))", 0.5 + sqrt(4 / 3) + 11 + 3 + 4),
        ("c(sort(v * x), rank(v * x), order(v * x))", [0.3, 0.3, 0.9, 3, 1, 2, 2, 3, 1]),
        ("c(ranked(v * x, 3), rank(v * x, 2))", [0.9, 2]),
        ("c(rep(v[1:2], 2), rep(v[1:2], c(2, 1)), rep(x, 2))", [3, 1, 3, 1, 3, 3, 1, 0.3, 0.3]),
        ("c(m * x) + c(t(m))", [1.3, 2.9, 3.6, 5.2]),
        ("m %*% v[1:2] * x + v[1:2] %*% m", [1.5 + 6, 3.9 + 10]),
        ("logdet(m %*% t(m) * x) + inprod(m, inverse(m))", log(4 * 0.09) + 2.5),
        ("interp.lin(x, c(0, 1), c(5, 15)) + dinterval(x, c(0, 0.3, 1))", 9),
        ("0 * k + (k - 2) * log(x - x)", 0),
        ("1 + (k - 2) * (log(k - 2) - log(x) + 3)", 1),
        (
            "dnorm(x, 0, 4) + pnorm(x, 0, 4) + qnorm(x, 1, 4)",
            stats.norm(0, 0.5).pdf(0.3) + stats.norm.cdf(0.6) + stats.norm(1, 0.5).ppf(0.3),
        ),
        ("c(qbeta(x, 2, 3), qchisqr(x, 3))", [stats.beta.ppf(0.3, 2, 3), stats.chi2.ppf(0.3, 3)]),
        ("c(qdexp(x, 1, 4), qdexp(1 - x, 1, 4))", stats.laplace.ppf([0.3, 0.7], 1, 0.25)),
        ("c(qexp(x, 4), qgamma(x, 3, 4))", stats.gamma.ppf(0.3, [1, 3], scale=0.25)),
        (
            "c(qlnorm(x, 1, 4), qlogis(x, 1, 4))",
            [stats.lognorm.ppf(0.3, 0.5, 0, exp(1)), stats.logistic.ppf(0.3, 1, 0.25)],
        ),
        ("c(qpar(x, 3, 4), qt(x, 1, 4, 3))", [stats.pareto.ppf(0.3, 3, scale=4), stats.t.ppf(0.3, 3, 1, 0.5)]),
        ("qweib(x, 2, 4)", stats.weibull_min.ppf(0.3, 2, scale=0.5)),
        ("logdensity.pois(k, x) + pexp(x, 2)", stats.poisson.logpmf(2, 0.3) + 1 - exp(-0.6)),
    ],
)
def test_a_function(at, expression, value):
    state = at(f"x ~ dunif(0, 1)\n a <- {expression}", {"x": 0.3}, k=2, v=[3, 1, 1], m=[[1, 2], [3, 4]])[1]
    np.testing.assert_allclose(state["a"], value, atol=1e-12)


CUBE, G = np.random.default_rng(0).normal(size=(4, 4, 4)), np.array([2, 4, 1, 2])


@pytest.mark.parametrize(
    ("expression", "by_hand"),
    [
        ("a[j, i, 2] + a[i + 1, 1, j]", lambda a, i, j: a[j, i, 1] + a[i + 1, 0, j]),
        (
            "a[g[i], j, 1] + a[2, j, g[i]] + a[j, g[i], 3]",
            lambda a, i, j: a[G[i] - 1, j, 0] + a[1, j, G[i] - 1] + a[j, G[i] - 1, 2],
        ),
        ("a[i, i, j] + a[g[j], i, g[g[i]]]", lambda a, i, j: a[i, i, j] + a[G[j] - 1, i, G[G[i] - 1] - 1]),
        ("a[5 - i, 2 * j, i] * j", lambda a, i, j: a[3 - i, 2 * j + 1, i] * (j + 1)),
        ("sum(a[, j, ]) + mean(a[i, 2:3, g[j]])", lambda a, i, j: a[:, j].sum() + a[i, 1:3, G[j] - 1].mean()),
        ("inprod(a[i, , j], a[j, 1, ]) + inprod(g, a[, i, j])", lambda a, i, j: a[i, :, j] @ a[j, 0] + G @ a[:, i, j]),
        ("a[i, 1, ] %*% a[j, , ] %*% a[, 2, 2]", lambda a, i, j: a[i, 0] @ a[j] @ a[:, 1, 1]),
        (
            "sum(a[1, , ] %*% a[i, j, ]) + sum(a[i, , ] %*% a[, j, 1])",
            lambda a, i, j: (a[0] @ a[i, j] + a[i] @ a[:, j, 0]).sum(),
        ),
        (
            "sum(a[i:(i + j - 1), 1, j]) + prod(a[1:g[i], j, 2])",
            lambda a, i, j: a[i : i + j + 1, 0, j].sum() + a[: G[i], j, 1].prod(),
        ),
        ("mean(a[j, i:4, 1]) + max(a[i, j:(j + 1), 3])", lambda a, i, j: a[j, i:, 0].mean() + a[i, j : j + 2, 2].max()),
        (
            "sum(a[g[1:2], i, c(1, 4)]) + sum(g[1:(i - 1)])",
            lambda a, i, j: a[G[:2] - 1, i][:, [0, 3]].sum() + G[:i].sum(),
        ),
        (
            "sum(a[1 + (j:i), 1, 2]) + sum(g[((i + j):5) - j])",
            lambda a, i, j: a[j + 1 : i + 2, 0, 1].sum() + G[i : 4 - j].sum(),
        ),
        ("inprod(c(a[i, 1, 1], j), g[1:2])", lambda a, i, j: a[i, 0, 0] * 2 + (j + 1) * 4),
    ],
)
@pytest.mark.parametrize("last", ["2", "min(i, 2)"], ids=["box", "ragged"])
def test_loops_become_whole_arrays(at, expression, by_hand, last):
    text = f"""
        for (i in 1:3) {{ for (j in 1:{last}) {{ b[i, j] <- {expression} }} }}
        for (i in 1:4) {{ for (j in 1:4) {{ for (k in 1:4) {{ a[k, i, j] ~ dnorm(0, 1) }} }} }}"""
    expected = np.array([[by_hand(CUBE, i, j) * (last == "2" or j <= i) for j in range(2)] for i in range(3)])
    np.testing.assert_allclose(at(text, {"a": CUBE}, g=G)[1]["b"], expected)


def test_an_array_may_be_part_constant_part_data_and_part_random(at):
    text = """
        b[1, 1] <- 0
        for (j in 2:3) { b[1, j] ~ dnorm(j, 1) }
        b[2, 2] ~ dnorm(b[1, 2], 1); b[2, 3] <- b[2, 2] + b[2, 1]
        y ~ dnorm(sum(b), 1)"""
    height, state = at(text, {"b": [[NA, 1, 2], [NA, 3, NA]]}, b=[[NA, NA, NA], [7, NA, NA]], y=20)
    np.testing.assert_array_equal(state["b"], [[0, 1, 2], [7, 3, 10]])
    assert height == pytest.approx(N([1, 2, 3, 20], [2, 3, 1, 23]).sum())


def test_categories_count_from_one_even_with_gaps(at):
    text = "for (i in 1:3) { z[i] ~ dcat(p); y[i] ~ dnorm(m[z[i]], 1) }"
    height, state = at(text, {"z": [NA, 3, NA]}, z=[2, NA, 1], p=[0.2, 0.3, 0.5], m=[10, 20, 30], y=[21, 31, 12])
    assert list(state["z"]) == [2, 3, 1] and height == pytest.approx(log(0.03) + N([1, 1, 2]).sum())
    assert state["deviance"] == pytest.approx(-2 * (log(0.06) + N([1, 1, 2]).sum()))


def test_ragged_data_may_be_padded_with_na(at):
    text = """
        for (i in 1:2) { for (j in 1:n[i]) { log(mu[i, j]) <- a[i] * x[i, j]; y[i, j] ~ dpois(mu[i, j]) }
                         a[i] ~ dnorm(0, 1); k[i] ~ dcat(mu[i, 1:n[i]]) }"""
    height, _ = at(text, {"a": [1, 2]}, n=[1, 2], x=[[1, NA], [0, 0.5]], y=[[3, NA], [1, 2]], k=[1, 2])
    assert height == pytest.approx(
        stats.poisson.logpmf([3, 1, 2], np.exp([1, 0, 1])).sum() + N([1, 2]).sum() + log(special.expit(1))
    )


@pytest.mark.parametrize("last", ["n[i]", "3"], ids=["whole rows", "parts of rows"])
def test_a_ragged_dcat_weighs_only_its_own_range(at, last):
    text = f"""
        for (i in 1:2) {{ w[i, 1] <- 1; for (j in 2:{last}) {{ w[i, j] <- a }}; k[i] ~ dcat(w[i, 1:n[i]]) }}
        a ~ dexp(1)"""
    height, _ = at(text, {"a": 3}, n=[2, 3], k=[1, 3])
    assert height == pytest.approx(-3 + log(1 / 4) + log(3 / 7))


def test_blocks_transformations_and_odd_names(at):
    text = """
        var z[n]; /* a comment */
        data { n <- length(y.raw); for (i in 1:n) { z[i] <- log(y.raw[i]) } }
        model { for (i in 1:n-1) { w[i] <- z[i + 1]; w[i] ~ dnorm(lambda, 1) }  # as in WinBUGS
                lambda ~ dnorm(0, 1) np <- 2 * lambda var = np + 1 }"""
    height, state = at(text, {"lambda": 0.5}, y_raw=np.exp([1, 2, 3]))
    assert height == pytest.approx(N([1.5, 2.5, 0.5]).sum()) and (state["lambda_"], state["np_"], state["var"]) == (
        0.5,
        1,
        2,
    )


def test_the_zeros_and_ones_tricks(at):
    text = """
        m ~ dunif(0, 1)
        for (i in 1:2) { zeros[i] <- 0; zeros[i] ~ dpois(9 + m * x[i]); ones[i] ~ dbern(m / x[i])
                         d[i] ~ dloglik(m) }"""
    assert at(text, {"m": 0.5}, x=[1, 2], ones=[1, 1])[0] == pytest.approx(-19.5 + log(0.125) + 1)


@pytest.mark.parametrize(
    ("censoring", "data"),
    [
        ("; over[i] ~ dinterval(t[i], limit[i])", {"over": [0, 1], "limit": [3, 3]}),
        ("; over[i] ~ dinterval(t[i], limit[])", {"over": [0, 2], "limit": [2, 3]}),
        ("I(limit[i], )", {"limit": [0, 3]}),
        ("C(limit[i], )", {"limit": [0, 3]}),
        ("; y[i] ~ dround(t[i], 0)", {"y": [1, 4]}),
    ],
)
def test_censoring_restricts_without_rescaling(at, censoring, data):
    text = f"rate ~ dunif(0, 1); for (i in 1:2) {{ t[i] ~ dexp(rate) {censoring} }}"
    inside, outside = (at(text, {"rate": 0.5, "t": [NA, t]}, t=[1, NA], **data)[0] for t in (4, 2.5))
    assert inside == pytest.approx(2 * log(0.5) - 2.5) and outside == -np.inf


def test_a_dirichlet_keeps_its_structural_zeros(at):
    height, state = at("p ~ ddirch(alpha)", {"p": [0.25, NA, 0.75]}, alpha=[2, 0, 1])
    assert list(state["p"]) == [0.25, 0, 0.75] and height == pytest.approx(log(0.5))


PATH = np.array([0.5, -1, 2, 0.3])
TABLE = np.array([PATH, PATH[::-1]])


@pytest.mark.parametrize(
    ("text", "value", "is_markov", "exact"),
    [
        (
            "x[1] ~ dnorm(0, 1); for (t in 2:4) { x[t] ~ dnorm(x[t - 1] + t, 1) }",
            PATH,
            True,
            N(np.diff(PATH, prepend=0) - [0, 2, 3, 4]),
        ),
        (
            "x[1] <- 0.5; for (k in 1:3) { x[k + 1] ~ dnorm(u[k] * x[k], 1) }",
            PATH,
            True,
            N(PATH[1:] - [1, 2, 3] * PATH[:-1]),
        ),
        (
            "m[1] <- 1; for (t in 2:4) { m[t] <- x[t - 1] / 2 }; for (t in 1:4) { x[t] ~ dnorm(m[t], 1) }",
            PATH,
            True,
            N(PATH - [1, *PATH[:-1] / 2]),
        ),
        (
            "for (i in 1:2) { x[i, 1] ~ dnorm(i, 1); for (t in 2:4) { x[i, t] ~ dnorm(x[i, t - 1] + u[t] * i, 1) } }",
            TABLE,
            True,
            N(np.diff(TABLE, prepend=0) - np.outer([1, 2], [1, 2, 3, 4])),
        ),
        (
            "x[1, 1:2] ~ dmnorm(u[1:2], I); for (t in 2:4) { x[t, 1:2] ~ dmnorm(F %*% x[t - 1, ], I) }",
            TABLE.T,
            True,
            N(TABLE.T - [[1, 2], *TABLE.T[:-1] @ [[1, 0], [1, 1]]]),
        ),
        ("x[1] ~ dcat(F[1, ]); for (t in 2:3) { x[t] ~ dcat(F[x[t - 1], ]) }", [1, 2, 2], True, np.log([0.5, 0.5, 1])),
        (
            "x[1] ~ dnorm(0, 1); for (t in 2:4) { x[t] ~ dnorm(mean(x[1:(t - 1)]), 1) }",
            PATH,
            False,
            N([0.5, -1.5, 2.25, -0.2]),
        ),
        (
            "x[1] ~ dpois(2); for (t in 2:4) { x[t] ~ dpois(sum(x[1:(t - 1)])) }",
            [1, 2, 0, 4],
            False,
            stats.poisson.logpmf([1, 2, 0, 4], [2, 1, 3, 3]),
        ),
    ],
)
def test_a_random_recurrence(at, translated, text, value, is_markov, exact):
    data = {"u": [1, 2, 3, 4], "I": np.eye(2), "F": [[1, 1], [0, 1]]}
    height, state = at(text, {"x": value}, **data)
    assert height == pytest.approx(np.sum(exact)) and np.array_equal(state["x"], value)
    assert bool(graph_of(translated(text, **data)).sequences) == is_markov


def test_logical_recurrences_and_lagged_data(at):
    text = """
        theta ~ dunif(0, 1); e[1] <- 0; total[4] <- 0
        for (t in 2:4) { y[t] ~ dnorm(m[t], 1); m[t] <- y[t - 1] + theta * e[t - 1]; e[t] <- y[t] - m[t] }
        for (t in 1:3) { total[t] <- total[t + 1] + e[t + 1] }"""
    height, state = at(text, {"theta": 0.5}, y=[1, 3, 4, 9])
    assert height == pytest.approx(N([2, 0, 5]).sum()) and list(state["total"]) == [7, 5, 5, 0]


def test_a_loops_bounds_may_come_from_a_recurrence_that_follows_it(at):
    text = """
        for (g in 1:2) { for (i in start[g]:(start[g + 1] - 1)) { y[i] ~ dnorm(m[g], 1) }; m[g] ~ dnorm(0, 1) }
        start[1] <- 1; for (g in 1:2) { start[g + 1] <- start[g] + size[g] }"""
    assert at(text, {"m": [1, 2]}, size=[1, 2], y=[3, 4, 5])[0] == pytest.approx(N([2, 2, 3, 1, 2]).sum())


def test_a_replicate_of_zero_adds_nothing_to_a_deviance(at):
    text = "r ~ dpois(2)\n a <- r * log(r / 2) + r * (log(r) - log(2))"
    assert [at(text, {"r": r})[1]["a"] for r in (0, 4)] == pytest.approx([0, 8 * log(2)])


def test_a_dirichlets_start_may_be_rounded(at):
    assert at("p[1:3] ~ ddirch(w[])", {"p": [0.333] * 3}, w=[1, 1, 1])[0] == pytest.approx(log(2))
