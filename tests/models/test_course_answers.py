"""The course's models match answers that gibbs did not produce, by their own steps and from the joint alone."""

import itertools

import gibbs_models as gallery
import numpy as np
import pytest
from helpers import assert_near, grid_means, on_both_paths, one_chain
from scipy import special, stats

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::gibbs.ConvergenceWarning")]

X = np.array([-1.0, -0.4, 0.1, 0.5, 1.2, 2.0])
COLUMN = X[:, None]


def assert_answers(model, expected, slack=0.0, draws=1500):
    """Each mean must be right, and precise enough that a stuck chain can't pass by its wide error."""
    bare = type("Bare", (type(model),), {"conditionals": None, "__module__": __name__})(**dict(model))
    for posterior, least_ess in ((on_both_paths(model), 1000), (one_chain(bare, draws), 40)):
        for target, value in expected.items():
            estimate = posterior.mean(target)
            assert_near(estimate, value, slack)
            assert np.all(estimate.mcse * np.sqrt(least_ess) < posterior.evaluate(target).std(axis=(0, 1))), target


def line_by_quadrature(log_likelihood):
    """The means of an intercept and a slope with N(0, 2²) priors, and the slope's mean square."""

    def log_density(a, b):
        return log_likelihood(a[..., None] + b[..., None] * X).sum(axis=-1) - (a**2 + b**2) / 8

    mean = grid_means(log_density, a=np.linspace(-8, 8, 201), b=np.linspace(-8, 8, 201))
    return {"beta": [mean(lambda a, b: a), mean(lambda a, b: b)], lambda beta: beta[1] ** 2: mean(lambda a, b: b**2)}


def test_local_level():
    """With the levels integrated out, y is normal with covariance sd0² + min(s, t) / τ_step + I / τ_noise."""
    y, t = np.array([1.2, 0.4, 2.5, 3.1, 2.2, 4.0, 3.6]), np.arange(7)

    def log_density(u, v):
        cov = 9 + np.minimum.outer(t, t) * np.exp(-u)[..., None, None] + np.eye(7) * np.exp(-v)[..., None, None]
        return 2 * (u + v) - np.exp(u) - np.exp(v) - (np.linalg.slogdet(cov)[1] + np.linalg.inv(cov) @ y @ y) / 2

    mean = grid_means(log_density, u=np.linspace(-7, 4, 90), v=np.linspace(-7, 4, 90))
    expected = {"sd_step": mean(lambda u, v: np.exp(-u / 2)), "sd_noise": mean(lambda u, v: np.exp(-v / 2))}
    assert_answers(gallery.LocalLevel(y=[*y, None, None], mu0=0, sd0=3, a=2, b=1), expected, draws=600)


def test_hmm():
    """The means of 400,000 draws by JAGS, from benchmarks/course.R. The slack is four of their largest errors."""
    assert_answers(
        gallery.HiddenMarkov(), {"means": [59.2818, 82.4934], "sds": [9.2457, 6.2233]}, slack=0.013, draws=700
    )


def test_poisson():
    y, exposure = [0, 3, 1, 8, 4, 9], np.array([1, 4, 0.5, 6, 2, 2])
    expected = line_by_quadrature(lambda eta: stats.poisson.logpmf(y, exposure * np.exp(eta)))
    assert_answers(gallery.PoissonRegression(y=y, x=COLUMN, exposure=exposure, sd0=2), expected)


@pytest.mark.parametrize(
    ("name", "successes", "more"),
    [("PolyaGammaLogistic", [1, 0, 2, 5, 1, 6], {"trials": [5, 1, 4, 9, 1, 7]}), ("Logistic", [0, 1, 0, 0, 1, 1], {})],
)
def test_plain_logistic_regression(name, successes, more):
    expected = line_by_quadrature(lambda eta: stats.binom.logpmf(successes, more.get("trials", 1), special.expit(eta)))
    assert_answers(getattr(gallery, name)(successes=successes, x=COLUMN, sd0=2, **more), expected, draws=1000)


def test_growth():
    """The means of 1.2 million draws by JAGS, from benchmarks/course.R. The slack is four of their largest errors."""
    expected = {"mu": [24.0223, 0.6602], "sds": [2.0781, 0.2017], "correlation": 0.4506, "sigma": 1.3458}
    assert_answers(gallery.Growth(), expected, slack=0.003, draws=400)


def test_survival():
    time, censored = np.array([0.4, 1.5, 0.9, 2.0, 3.1, 2.5]), np.array([0, 1, 0, 0, 0, 1])

    def log_density(a, b, log_k):
        life = stats.weibull_min(np.exp(log_k)[..., None], scale=np.exp(a[..., None] + b[..., None] * X))
        terms = np.where(censored, life.logsf(time), life.logpdf(time)).sum(axis=-1)
        return terms - (a**2 + b**2) / 8 + 4 * log_k - 3 * np.exp(log_k)

    mean = grid_means(log_density, a=np.linspace(-5, 7, 121), b=np.linspace(-6, 6, 121), log_k=np.linspace(-3, 2, 41))
    expected = {
        "beta": [mean(lambda a, b, log_k: a), mean(lambda a, b, log_k: b)],
        "shape": mean(lambda a, b, log_k: np.exp(log_k)),
    }
    assert_answers(gallery.Survival(time=time, censored=censored, x=COLUMN, sd0=2, a=4, b=3), expected)


def test_spike_and_slab_by_enumeration():
    """Given the indicators and τ, y is normal. The model with no covariate has a share of the mass."""
    x, y = np.column_stack([X, X + np.cos(7 * X), np.sin(9 * X)]), np.array([0.1, 1.2, 0.3, 1.4, 1.1, 2.3])
    z, taus = stats.zscore(x), np.exp(np.linspace(-5, 5, 60))
    states, logs, slopes = list(itertools.product(itertools.product([0, 1], repeat=3), taus)), [], []
    for included, tau in states:
        chosen, m = z * included, sum(included)
        cov = 9 + 0.49 * chosen @ chosen.T + np.eye(6) / tau
        prior = special.betaln(1 + m, 4 - m) + np.log(tau) - 0.5 * tau
        logs.append(prior + stats.multivariate_normal(np.full(6, 2), cov).logpdf(y))
        slopes.append(0.49 * chosen.T @ np.linalg.solve(cov, y - 2) / x.std(axis=0))
    weights, (included, tau) = special.softmax(logs), map(np.array, zip(*states, strict=True))
    expected = {"included": weights @ included, "beta": weights @ slopes, "sigma": weights @ tau**-0.5}
    assert_answers(gallery.SpikeAndSlab(y=y, x=x, slab=0.7, mu0=2, sd0=3, b=0.5), expected)


def test_lasso():
    """The reference has the Laplace prior itself, with μ integrated out."""
    y = np.array([0.1, 1.2, 0.3, 1.4, 1.1, 2.3])

    def log_density(ratio, log_sigma, lam):  # the ratio is θ / σ
        residuals = (y - y.mean()) / np.exp(log_sigma)[..., None] - ratio[..., None] * stats.zscore(X)
        return -5 * log_sigma - np.sum(residuals**2, axis=-1) / 2 + 2 * np.log(lam) - lam * np.abs(ratio) - lam**2 / 2

    axes = {"ratio": np.linspace(-3, 5, 321), "log_sigma": np.linspace(-3, 3, 61), "lam": np.linspace(0.02, 6, 100)}
    mean = grid_means(log_density, **axes)
    expected = {
        "beta[0]": mean(lambda ratio, log_sigma, lam: ratio * np.exp(log_sigma)) / X.std(),
        "sigma": mean(lambda ratio, log_sigma, lam: np.exp(log_sigma)),
        "lam": mean(lambda ratio, log_sigma, lam: lam),
    }
    assert_answers(gallery.Lasso(y=y, x=COLUMN, b=0.5), expected)


def test_ordinal():
    y = np.array([0, 1, 0, 2, 1, 2])

    def log_density(b, middle, gap):
        edges = np.stack([-np.inf + b, middle - gap / 2, middle + gap / 2, np.inf + b], axis=-1)
        eta = b[..., None] * (X - X.mean())
        p = stats.norm.cdf(edges[..., y + 1] - eta) - stats.norm.cdf(edges[..., y] - eta)
        return np.log(p + 1e-300).sum(axis=-1) - b**2 / 8 - middle**2 / 50 - gap / 2.5

    mean = grid_means(
        log_density, b=np.linspace(-4, 8, 61), middle=np.linspace(-5, 5, 51), gap=np.arange(0.05, 12, 0.1)
    )
    cuts = [mean(lambda b, middle, gap, side=side: middle + side * gap / 2 + b * X.mean()) for side in (-1, 1)]
    assert_answers(gallery.Ordinal(y=y, x=COLUMN, sd0=2), {"beta[0]": mean(lambda b, middle, gap: b), "cuts": cuts})


def test_recapture():
    """Given b, each p integrates to a beta function."""
    model = gallery.Recapture()

    def log_density(n, log_b):
        b = np.exp(log_b)
        terms = special.betaln(1 + model.caught, (b + n)[..., None] - model.caught).sum(axis=-1) + 14 * log_b
        return terms + special.gammaln(n + 1) - special.gammaln(n - 137) - n * np.log1p(0.001) + log_b - 0.001 * b

    mean = grid_means(log_density, n=np.arange(138, 2000), log_b=np.linspace(1, 7, 40))
    first = mean(lambda n, log_b: 11 / (1 + np.exp(log_b) + n))
    assert_answers(model, {"N": mean(lambda n, log_b: n), "p[0]": first}, draws=3000)


def test_topics_by_enumeration():
    document, word = np.array([0, 0, 0, 1, 1, 1, 2, 2]), np.array([0, 0, 1, 2, 2, 1, 0, 2])
    z = np.eye(3)[np.array(list(itertools.product(range(3), repeat=8)))]  # (state, token, topic)
    shares, chances = 0.4 + np.eye(3)[document].T @ z, 0.3 + z.mT @ np.eye(3)[word]
    logs = special.gammaln(shares).sum(axis=(1, 2)) + special.gammaln(chances).sum(axis=(1, 2))
    weights = special.softmax(logs - special.gammaln(chances.sum(axis=2)).sum(axis=1))
    theta, phi = (a / a.sum(axis=2, keepdims=True) for a in (shares, chances))
    expected = {
        "sizes": weights @ np.sort(z.mean(axis=1)),
        "alike[1]": weights @ np.vecdot(theta[:, 0], theta[:, 1]),
        "related": np.einsum("s,sk,skw->w", weights, z[:, 0], phi),
    }
    assert_answers(gallery.Topics(document=document, word=word, topics=3, alpha=0.4, eta=0.3), expected)
