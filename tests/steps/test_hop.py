import numpy as np
import pytest
from helpers import assert_means, assert_same_when_compiled, assert_tuning_stops, model_of, one_chain
from scipy import stats

import gibbs
from gibbs import Binomial, Gamma, Hop, Joint, Normal, Poisson, StudentT

SCALES = 10.0 ** np.arange(-3, 5)
Y = np.outer([1.5, 2.5, np.nan, np.nan], SCALES)
SKEWED = Joint(
    x=lambda: Gamma(shape=2, scale=SCALES),
    y=lambda x: StudentT(df=3, loc=np.sqrt(x * SCALES), scale=SCALES),
)


def test_elements_of_any_scale_with_missing_data_below_them():
    grid = np.linspace(1e-6, 40, 20_000)
    weights = stats.gamma.pdf(grid, 2) * stats.t.pdf(1.5, 3, np.sqrt(grid)) * stats.t.pdf(2.5, 3, np.sqrt(grid))
    posterior = one_chain(model_of(SKEWED, y=Y), 1500)
    assert posterior.updates == {"x, y": "Hop"}
    for power in (1, 2):
        assert_means((posterior["x"][0] / SCALES) ** power, np.average(grid**power, weights=weights), least_ess=500)


def test_counts():
    y = np.array([0, 1, 3, 8, 20, 60, 200])
    joint = Joint(n=lambda: Poisson(3.0 * y + 1), y=lambda n: Binomial(n, 0.3))
    unseen = one_chain(model_of(joint, [Hop("n")], y=y), 1500)["n"][0] - y
    rate = 0.7 * (3 * y + 1)  # thinning leaves a Poisson
    assert_means(np.hstack([unseen, (unseen - rate) ** 2]), np.tile(rate, 2), least_ess=300)


@pytest.mark.parametrize("sd", [0.3, 5], ids=["near their marginals", "tied to their mean"])
def test_elements_that_share_a_mean(sd):
    y = np.arange(8.0)
    joint = Joint(
        m=lambda: Normal(mean=0, sd=2),
        x=lambda m: Normal(mean=m, sd=1, size=8),
        y=lambda x: Normal(mean=x, sd=sd),
    )
    x = one_chain(model_of(joint, [gibbs.Auto("m"), Hop("x")], y=y), 3000)["x"][0]
    cov = np.linalg.inv(np.linalg.inv(np.eye(8) + 4) + np.eye(8) / sd**2)
    mean = cov @ y / sd**2
    assert_means(np.hstack([x, (x - mean) ** 2]), np.append(mean, np.diag(cov)), least_ess=60)


def test_tuning_stops():
    assert_tuning_stops(model_of(SKEWED, [Hop("x")], y=Y))


@pytest.mark.slow
def test_it_is_the_same_when_compiled_and_passes_the_check():
    assert_same_when_compiled(model_of(SKEWED, [Hop("x")], y=Y))
    python, compiled = (one_chain(model_of(SKEWED, y=Y), 10, burn=120, compile=path)["x"] for path in (False, True))
    np.testing.assert_allclose(compiled, python, rtol=1e-6)  # by now it proposes from the marginals
    assert gibbs.check(model_of(SKEWED, [Hop("x")], y=Y), rng=1).ok
