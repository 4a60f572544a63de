import numpy as np
import pytest
from helpers import Store, assert_near, model_of, on_both_paths

import gibbs
from gibbs import Conditional, Draw, Flat, GibbsError, Joint, MultivariateNormal, Normal

MEAN = Joint(mu=lambda: Flat(), y=lambda mu: Normal(mean=mu, sd=1))
MU = Conditional("mu", lambda y: Normal(mean=y.mean(), var=1 / len(y)))
Y = [99.0, None, 101.0, np.nan, 103.0]


def test_gaps_are_imputed_and_summarised():
    posterior = on_both_paths(model_of(MEAN, [MU], y=Y))
    assert_near(posterior.mean("mu"), 101)
    assert_near(posterior.variance("y[1]"), 1 + 1 / 3)
    assert list(posterior.summary().index) == ["mu", "y[1]", "y[3]"]
    assert np.all(posterior["y"][..., 0] == 99)


@pytest.mark.parametrize(
    "step",
    [
        Conditional("y", lambda mu: Normal(mean=mu, sd=1)),
        Conditional("y", lambda mu: Normal(mean=mu, sd=1, size=2)),
        Conditional("y", lambda mu: Normal(mean=mu, sd=1, size=5)),
        Draw("y", lambda mu, rng: rng.normal(mu, 1, size=5)),
    ],
)
@pytest.mark.parametrize("has_joint", [True, False])
def test_a_step_of_your_own_changes_only_the_gaps(step, has_joint):
    model = model_of(MEAN if has_joint else None, [MU, step], y=Y)
    posterior = gibbs.sample(model, draws=600, burn=50, rng=1, compile=False)
    assert np.all(posterior["y"][..., [0, 2, 4]] == [99, 101, 103])
    assert_near(posterior.mean(lambda y: (y[1] - y[3]) ** 2), 2)


def test_a_missing_covariate_feels_its_children():
    joint = Joint(x=lambda: Normal(mean=0, sd=1), y=lambda x: Normal(mean=x, sd=1))
    posterior = gibbs.sample(model_of(joint, [], x=[1.0, None], y=[0.0, 4.0]), draws=500, burn=20, rng=1, compile=False)
    assert_near(posterior.mean("x[1]"), 2)


def test_part_of_a_normal_vector():
    cov = np.array([[2.0, 0.8, 0.3], [0.8, 1.0, -0.4], [0.3, -0.4, 1.5]])
    joint = Joint(y=lambda cov: MultivariateNormal(mean=np.array([1.0, 2.0, 3.0]), cov=cov))
    posterior = on_both_paths(model_of(joint, [], cov=cov, y=[[None, 4, None], [0, 0, 0], [0, 1, None]]))
    assert_near(posterior.mean("y[0, 0]"), 1 + 0.8 * 2)
    assert_near(posterior.mean(lambda y: (y[0, 0] - 2.6) * (y[0, 2] - 2.2)), 0.3 + 0.8 * 0.4)
    assert_near(posterior.mean("y[2, 2]"), 3 + cov[2, :2] @ np.linalg.solve(cov[:2, :2], [-1, -1]))


def test_other_vectors_must_be_missing_as_a_whole():
    joint = Joint(y=lambda: gibbs.Multinomial(4, [1, 3]))
    assert_near(on_both_paths(model_of(joint, [], y=[[1, 3], [None, None]]), draws=500).mean("y[1, 1]"), 3)
    with pytest.raises(GibbsError, match="write a Draw step"):
        gibbs.sample(model_of(joint, [], y=[[1, None], [None, 2]]))


def test_a_missing_number():
    model = model_of(
        Store.joint.replace(theta=lambda: gibbs.Gamma(shape=4, rate=2)), [], week1=None, week2=1, lam=1, theta=2
    )
    assert_near(gibbs.sample(model, draws=500, burn=0, rng=1).mean("week1"), 14)


@pytest.mark.parametrize("statistic", [np.sum, np.nansum, np.max])
def test_a_property_may_not_depend_on_the_gaps(statistic):
    class Summed(gibbs.Model):
        y: gibbs.Vector = Y
        joint = MEAN
        conditionals = [Conditional("mu", lambda n, total: Normal(mean=total / n, var=1 / n))]
        n = property(lambda self: len(self.y))
        total = property(lambda self: statistic(self.y))

    with pytest.raises(GibbsError, match="`total` depends on the missing entries of `y`"):
        gibbs.sample(Summed())


@pytest.mark.slow
def test_a_group_whose_data_are_all_missing_starts_near_the_others():
    rng, group = np.random.default_rng(0), np.append(np.arange(39) % 8, 8)
    income = rng.normal(5e4, 1.5e4, 40)
    y = np.where(group < 8, 2e-5 * income + rng.normal(size=9)[group] + rng.normal(size=40), np.nan)
    joint = Joint(
        a=lambda: Normal(mean=0, sd=1000),
        b=lambda: Normal(mean=0, sd=1000),
        sigma=lambda: gibbs.Uniform(0, 100),
        tau=lambda: gibbs.Uniform(0, 100),
        u=lambda tau: Normal(mean=0, sd=tau, size=9),
        y=lambda a, b, u, sigma, income, group: Normal(mean=a + b * income + u[group], sd=sigma),
    )
    model = model_of(joint, y=y, income=income, group=group)
    assert gibbs.sample(model, draws=1, burn=20, chains=8, rng=1, compile=False)["tau"].max() < 10  # it is truly 1
