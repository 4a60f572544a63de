import numpy as np
import pytest
from helpers import (
    assert_matches_grid,
    assert_means,
    assert_same_when_compiled,
    assert_tuning_stops,
    model_of,
    one_chain,
)
from scipy import stats

from gibbs import Auto, Bernoulli, Dirichlet, Gamma, GibbsError, Joint, Normal, Poisson, Stretch, Wishart
from gibbs.decision.diagnostics import ess_and_rhat

X = np.linspace(-2, 2, 12)


def probit(*extra):
    """The data are separated, so the slope is free to grow as far as its prior lets it."""
    joint = Joint(
        b=lambda: Normal(mean=0, sd=10), z=lambda b, x: Normal(mean=b * x, sd=1), y=lambda z: Bernoulli(z > 0)
    )
    return model_of(joint, [Auto("z"), Auto("b"), *extra], x=X, y=(X > 0).astype(int))


def test_it_frees_a_probit_slope():
    def log_density(b):
        return stats.norm.logcdf(b[:, None] * np.abs(X)).sum(axis=1) - b**2 / 200

    plain, stretched = (one_chain(probit(*extra), 1500, burn=100) for extra in ([], [Stretch(("b", "z"))]))
    assert_matches_grid(stretched, log_density, 5 * ess_and_rhat(plain["b"])[0], b=np.linspace(-2, 60, 1000))


def test_the_jacobian_counts_every_element():
    joint = Joint(a=lambda: Gamma(shape=2, rate=1), b=lambda: Gamma(shape=1, rate=1, size=(2, 2)))
    posterior = one_chain(model_of(joint, [Stretch(("a", "b"))]), 1000, burn=50)
    total = posterior["a"][0] + posterior["b"][0].sum(axis=(1, 2))  # Gamma(6, 1), whatever the shares are
    assert_means(np.c_[total, total**2], [6, 42], 300)
    np.testing.assert_allclose(posterior["a"][0] / total, posterior["a"][0, 0] / total[0])


def test_tuning_stops_with_the_burn_in():
    assert_tuning_stops(probit(Stretch(("b", "z"))))


@pytest.mark.parametrize("prior", [Poisson(3), Dirichlet(np.ones(3)), Wishart(df=3, scale=np.eye(2))])
def test_what_cannot_be_scaled_is_refused(prior):
    with pytest.raises(GibbsError, match=r'Stretch\("x"\) can\'t scale `x`'):
        one_chain(model_of(Joint(x=lambda: prior), [Auto("x"), Stretch("x")]), 5)


@pytest.mark.slow
def test_the_same_draws_when_compiled():
    assert_same_when_compiled(probit(Stretch(("b", "z"))))
