import threading

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from gibbs_models import Lifetimes, Schools, Visitors
from helpers import Z, model_of
from scipy import stats

import gibbs
from gibbs import Conditional, Joint, Normal


def shrinkage():
    """A class that no worker can import, as in a notebook. Its Bayes rule is y / 2."""

    class Shrinkage(gibbs.Model):
        y: float = 0
        centre: float = 0
        joint = Joint(mu=lambda centre: Normal(mean=centre, sd=1), y=lambda mu: Normal(mean=mu, sd=1))
        conditionals = [Conditional("mu", lambda y, centre: Normal(mean=(y + centre) / 2, var=1 / 2))]

    return Shrinkage()


def assert_row(row, **expected):
    for name, value in expected.items():
        assert abs(row[name] - value) < Z * row[f"{name}_se"], name


def test_frequentist_properties_at_a_fixed_truth():
    table = gibbs.study(shrinkage(), "mu", ["squared", "absolute"], truth={"mu": 2}, replicates=600, rng=1).table
    half = 1.96 * 0.5**0.5
    assert_row(table.loc["squared"], bias=-1, variance=0.25, mse=1.25, risk=1.25, coverage=stats.norm.cdf(half, 1, 0.5))
    assert_row(table.loc["absolute"], risk=stats.foldnorm(2, scale=0.5).mean())


def test_bayes_risk_and_calibration():
    result = gibbs.study(shrinkage(), "mu", replicates=600, rng=1)
    assert_row(result.table.loc["squared"], bias=0, risk=0.5, coverage=0.95)
    assert stats.kstest(result.ranks, "uniform").pvalue > 1e-6


def test_grids():
    risks = gibbs.risk_curve(shrinkage(), "mu", over={"mu": [0, 4]}, replicates=50, draws=200, burn=0, rng=1)
    assert_row(risks.loc[4, "squared"], bias=-2)
    priors = gibbs.sensitivity(shrinkage(), "mu", over={"centre": [0, 6]}, draws=500, burn=0, rng=1)
    assert abs(priors.loc[(6, "squared"), "estimate"] - 3) < Z * priors.loc[(6, "squared"), "mcse"]


def test_failures_are_counted_and_shown():
    class Fussy(type(shrinkage())):
        conditionals = [Conditional("mu", lambda y, centre: Normal(mean=y / 2, var=1 - y))]

    with pytest.warns(UserWarning, match="failed: .*var must be positive"):
        result = gibbs.study(Fussy(), "mu", replicates=30, draws=20, burn=0, rng=1)
    assert result.failures and len(result.failures) + len(result.replicates) == 30


def test_improper_priors_need_a_truth():
    small = {"replicates": 3, "draws": 20, "burn": 0, "rng": 1}
    assert len(gibbs.study(Schools(), "mu", truth={"mu": 5, "tau2": 9}, **small).replicates) == 3
    for model, target, message in [
        (Schools(), "mu", "improper"),
        (Lifetimes(), "rate", "constraint"),
        (Visitors(), "x", "`x`"),
    ]:
        with pytest.raises(gibbs.GibbsError, match=message):
            gibbs.study(model, target, **small)


def test_data_that_would_be_simulated_wrongly_are_refused():
    joint = Joint(mu=lambda: Normal(mean=0, sd=1), y=lambda mu: Normal(mean=mu, sd=1))
    censored = model_of(joint.replace(low=lambda y: gibbs.Bernoulli(y < 0)), y=[1.0, None], low=[0, 1])
    copied = model_of(joint, [Conditional("mu", lambda: Normal(mean=1, var=0.5))], y=2.0)
    for model, message in [(censored, "may depend on them"), (copied, "doesn't read `y`")]:
        with pytest.raises(gibbs.GibbsError, match=message):
            gibbs.study(model, "mu")


def test_processes_and_a_cluster_that_loses_a_worker_give_the_same_table():
    def table(**options):
        loss = ("weighted", {"weight": lambda mu: 1 + mu**2})
        return gibbs.study(shrinkage(), "mu", [loss], replicates=500, draws=100, burn=0, rng=1, **options).table

    expected = table()
    pd.testing.assert_frame_equal(table(n_jobs=2), expected)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):

        def stop_a_busy_worker():
            while not (busy := [worker for worker, tasks in client.processing().items() if tasks]) and not done.wait(
                0.02
            ):
                pass
            stopped.extend(client.retire_workers(busy[:1], close_workers=True))

        done, stopped = threading.Event(), []
        thread = threading.Thread(target=stop_a_busy_worker)
        thread.start()
        result = table(n_jobs=-1)
        done.set()
        thread.join()
    assert stopped
    pd.testing.assert_frame_equal(result, expected)
