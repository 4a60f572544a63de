"""The log marginal likelihood, against closed forms and enumeration."""

import itertools

import numpy as np
import pytest
from gibbs_models import ChangePoint, Lasso, Probit, Schools, Visitors
from helpers import Store, assert_near, model_of
from scipy import integrate, special, stats

import gibbs
from gibbs import (
    Bernoulli,
    Beta,
    Categorical,
    Conditional,
    Dirichlet,
    DiscreteUniform,
    Gamma,
    GibbsError,
    InverseWishart,
    Joint,
    Multinomial,
    MultivariateNormal,
    Normal,
    Uniform,
)

pytestmark = pytest.mark.filterwarnings("ignore::gibbs.errors.ConvergenceWarning")
STORE = -11.444648  # by quadrature
METHODS = ["chib", "bridge"]


def run(model, **settings):
    return gibbs.sample(model, **{"draws": 600, "burn": 100, "chains": 2, "rng": 1, "compile": False} | settings)


def assert_evidence(posterior, exact, methods=METHODS, most=0.1):
    for method in methods:
        found = posterior.evidence(method)
        assert found.method == method and found.mcse < most
        assert_near(found, exact, 1e-6)


@pytest.mark.parametrize("model", [Store(), Visitors(), Visitors(scheme="collapsed"), Visitors(visitors=[500, None])])
def test_the_store(model):
    assert_evidence(run(model), STORE)


def test_the_working_adds_up():
    found = run(Store()).evidence()
    terms = [line.split() for line in found.working if line.startswith("  ")]
    assert found.method == "chib" and "− log p(θ* | λ*, data)" in str(found)
    assert sum(float(t[-1]) * (-1 if t[0] == "−" else 1) for t in terms) == pytest.approx(found.value, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_the_error_is_honest_over_100_seeds(method):
    found = [gibbs.sample(Visitors(), draws=2000, rng=seed, compile=True).evidence(method) for seed in range(100)]
    z = np.array([(one.value - STORE) / one.mcse for one in found])
    assert 0.8 < z.std() < 1.25 and abs(z.mean()) < 0.45


@pytest.mark.parametrize("unit", [1e-6, 1e7])
def test_a_normal_sample_in_any_units(unit):
    y = unit * np.array([101.2, 99.1, 100.4, 103.0, 98.7])
    joint = Joint(
        tau=lambda: Gamma(shape=2, rate=3 * unit**2),
        mu=lambda tau: Normal(mean=100 * unit, precision=tau / 4),
        y=lambda mu, tau: Normal(mean=mu, precision=tau),
    )
    exact = stats.multivariate_t(np.full(5, 100), 1.5 * (np.eye(5) + 4), df=4).logpdf(y / unit) - 5 * np.log(unit)
    assert_evidence(run(model_of(joint, y=y)), exact)


def test_probabilities_and_covariances():
    y, counts, scale = np.random.default_rng(0).normal(size=(7, 3)), np.array([4, 0, 9]), np.eye(3) + 0.5
    joint = Joint(
        cov=lambda: InverseWishart(df=6, scale=scale),
        y=lambda cov: MultivariateNormal(mean=np.zeros(3), cov=cov),
        p=lambda: Dirichlet([1, 2, 3]),
        counts=lambda p: Multinomial(13, p),
    )
    exact = special.multigammaln(6.5, 3) - special.multigammaln(3, 3) - 10.5 * np.log(np.pi)
    exact += 3 * np.linalg.slogdet(scale)[1] - 6.5 * np.linalg.slogdet(scale + y.T @ y)[1]
    assert_evidence(
        run(model_of(joint, y=y, counts=counts)), exact + stats.dirichlet_multinomial([1, 2, 3], 13).logpmf(counts)
    )


def test_a_change_point_by_enumeration():
    y = ChangePoint().y

    def part(x):
        return (
            0.5 * np.log(0.5)
            + special.gammaln(0.5 + x.sum())
            - special.gammaln(0.5)
            - (0.5 + x.sum()) * np.log(0.5 + len(x))
        )

    each = [part(y[:k]) + part(y[k:]) for k in range(1, len(y))]
    assert_evidence(run(ChangePoint()), special.logsumexp(each) - np.log(len(each)) - special.gammaln(y + 1).sum())


def test_probit_by_quadrature():
    x, y = np.array([-2, -1, -0.5, 0.3, 1, 1.5, 2.0]), np.array([0, 0, 1, 0, 1, 1, 1])
    area = integrate.quad(lambda b: stats.norm.pdf(b, 0, 2) * stats.norm.cdf((2 * y - 1) * b * x).prod(), -15, 15)[0]
    assert_evidence(run(Probit(y=y, x=x[:, None], intercept=False, sd0=2), draws=1500), np.log(area))


def by_enumeration(y, centres, alpha):
    """A mixture of normals with sd 1, whose means have sd 6, summed over every labelling."""
    total = []
    for z in map(np.array, itertools.product(range(len(centres)), repeat=len(y))):
        counts = np.bincount(z, minlength=len(centres))
        labels = special.gammaln(alpha + counts).sum() - special.gammaln(alpha).sum()
        labels += special.gammaln(alpha.sum()) - special.gammaln(alpha.sum() + len(y))
        total.append(labels + stats.multivariate_normal(centres[z], np.eye(len(y)) + 36 * (z[:, None] == z)).logpdf(y))
    return special.logsumexp(total)


def mixture(y, centres):
    def means(z, y):
        precision = 1 / 36 + np.bincount(z, minlength=len(centres))
        return Normal(mean=(centres / 36 + np.bincount(z, y, len(centres))) / precision, precision=precision)

    joint = Joint(
        w=lambda: Dirichlet(np.ones(len(centres))),
        mu=lambda: Normal(mean=centres, sd=6),
        z=lambda w: Categorical(p=w, size=len(y)),
        y=lambda mu, z: Normal(mean=mu[z], sd=1),
    )
    steps = [
        Conditional("z", lambda w, mu, y: Categorical(logits=np.log(w) - (y[:, None] - mu) ** 2 / 2)),
        Conditional("mu", means),
        Conditional("w", lambda z: Dirichlet(1 + np.bincount(z, minlength=len(centres)))),
    ]
    return model_of(joint, steps, y=y)


APART = np.array([-8.3, -7.1, -7.7, 6.9, 8.2, 7.4])


@pytest.mark.parametrize(
    ("y", "centres", "methods"),
    [
        (APART, np.zeros(2), METHODS),  # the labels never switch
        (APART / 6, np.zeros(2), METHODS),  # they do all the time
        (np.array([-12.3, -11.5, 0.2, -0.4, 12.0, 11.1]), np.zeros(3), METHODS),
        (APART, np.array([-1.0, 1.0]), ["bridge"]),  # the other numbering has less mass, but some
    ],
)
def test_label_switching_is_allowed_for(y, centres, methods):
    assert_evidence(run(mixture(y, centres), draws=1500), by_enumeration(y, centres, np.ones(len(centres))), methods)


def test_so_it_is_with_a_variable_for_each_component():
    joint = Joint(
        p=lambda: Beta(1, 1),
        first=lambda: Normal(mean=0, sd=6),
        second=lambda: Normal(mean=0, sd=6),
        z=lambda p: Bernoulli(p, size=6),
        y=lambda z, first, second: Normal(mean=np.where(z, second, first), sd=1),
    )
    assert_evidence(run(model_of(joint, y=APART)), by_enumeration(APART, np.zeros(2), np.ones(2)), ["bridge"])


@pytest.mark.parametrize(
    ("entries", "chance", "cov"),
    [
        ({"z": lambda: DiscreteUniform(1, 2, size=6), "m": lambda a, b, z: np.where(z == 1, a, b)}, 0.5, np.eye(2)),
        ({"z": lambda: Bernoulli(0.3, size=6), "m": lambda a, b, z: np.where(z == 0, a, b)}, 0.3, np.eye(2)),
        ({"z": lambda: Bernoulli(0.5, size=6), "m": lambda a, b, z: a + b * z}, 0.5, np.array([[1, 1], [1, 2]])),
    ],
)
def test_and_however_else_a_mixture_is_spelt(entries, chance, cov):
    vague = {name: lambda: Normal(mean=0, sd=9) for name in "ab"}
    joint = Joint(**vague, **entries, y=lambda m: Normal(mean=m, sd=1))
    each = [
        stats.bernoulli(chance).logpmf(z).sum()
        + stats.multivariate_normal(0 * z, np.eye(6) + 81 * cov[z][:, z]).logpdf(APART)
        for z in map(np.array, itertools.product(range(2), repeat=6))
    ]
    assert_evidence(run(model_of(joint, y=APART), chains=1, draws=1200), special.logsumexp(each), ["bridge"])


ORDERED = Joint(
    a=lambda: Uniform(0, 1), b=lambda: Uniform(0, 1), ok=lambda a, b: Bernoulli(a < b), y=lambda a: Bernoulli(a)
)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Lasso(), "`sigma2` has an improper prior"),
        (Schools(), "`flat_in_tau` is a Factor"),
        (model_of(ORDERED, ok=1, y=[0, 1]), "`ok` is a constraint"),
    ],
)
def test_an_unnormalised_joint_is_refused(model, reason):
    with pytest.raises(GibbsError, match=reason):
        run(model, draws=200, burn=10).evidence()
