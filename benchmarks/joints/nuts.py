"""The models of models.py in PyMC, for nutpie. worker.py gives the arguments.

The covariates stay raw. Effects are non-centred, except where the data pin them down and centring is faster.
"""

from types import SimpleNamespace

import numpy as np
from worker import data, draws, keep, name, report, run_nutpie

# isort: split
import pymc as pm  # after worker, which exits if it is not installed
import pytensor.tensor as pt

d = SimpleNamespace(**data)
START = {  # near the posterior, as for JAGS, where the prior's centre is far from it
    "ships": {"alpha": np.full(5, -6.0)},
    "penicillin": {"mu": 23},
    "pastes": {"mu": 60, "sd_batch": 1, "sd_cask": 3, "sd_assay": 1},
    "wtloss": {"lean": 81, "excess": 103, "half_life": 142},
    "loblolly": {"mean_limit": 101, "origin": -8.6, "log_rate": -3.23, "sd_limit": 4, "sigma": 0.7},
}


def index(labels):
    return labels.astype(int) - 1


def effects(key, mean, sd, labels, centred):
    """One normal effect for each group, given for each row."""
    size = int(labels.max())
    values = pm.Normal(key, mean, sd, size=size) if centred else mean + sd * pm.Normal(key, size=size)
    return values[index(labels)]


def mtcars():
    b0, b_wt, b_hp, b_qsec = (pm.Normal(key, 0, 100) for key in ("b0", "b_wt", "b_hp", "b_qsec"))
    pm.Normal("mpg", b0 + b_wt * d.wt + b_hp * d.hp + b_qsec * d.qsec, pm.Uniform("sigma", 0, 100), observed=d.mpg)


def birthwt():
    pm.Bernoulli("low", logit_p=pt.dot(d.X, pm.Normal("beta", 0, 10, size=6)), observed=d.low)


def ships():
    alpha = pm.Normal("alpha", 0, tau=0.001, size=5)
    b_year, b_period = (pm.Normal(key, 0, tau=0.001) for key in ("b_year", "b_period"))
    log_rate = alpha[index(d.kind)] + b_year * d.year + b_period * d.period
    pm.Poisson("incidents", pt.exp(np.log(d.service) + log_rate), observed=d.incidents)


def quine():
    mean = pt.exp(pm.Normal("intercept", 0, 10) + pt.dot(d.X, pm.Normal("beta", 0, 10, size=6)))
    pm.NegativeBinomial("days", mu=mean, alpha=pm.Gamma("r", 0.01, 0.01), observed=d.days)


def hills():
    b, sigma, nu = pm.Normal("b", 0, 100, size=3), pm.HalfCauchy("sigma", 25), pm.Gamma("nu", 2, 0.1)
    pm.StudentT("time", nu=nu, mu=b[0] + b[1] * d.dist + b[2] * d.climb, sigma=sigma, observed=d.time)


def sleepstudy():
    # NUTS can't move an inverse Wishart. In two dimensions it is a variance, a regression and a residual variance.
    first, rest = pm.InverseGamma("first", 1, 100 / 2), pm.InverseGamma("rest", 3 / 2, 10 / 2)
    slope = pm.Normal("z") * pt.sqrt(rest / 100)
    pm.Deterministic("Sigma", pt.stack([first, slope * first, slope * first, rest + slope**2 * first]))
    mu = pm.Normal("mu", 0, 1000, size=2)
    b0 = pm.Normal("b0", mu[0], pt.sqrt(first), size=18)
    b1 = pm.Normal("b1", mu[1] + slope * (b0 - mu[0]), pt.sqrt(rest))
    mean = b0[index(d.subject)] + b1[index(d.subject)] * d.days
    pm.Normal("reaction", mean, pt.sqrt(pm.InverseGamma("sigma2", 0.001, 0.001)), observed=d.reaction)


def penicillin():
    tau, tau_plate, tau_sample = (pm.Gamma(key, 0.001, 0.001) for key in ("tau", "tau_plate", "tau_sample"))
    u = effects("u", 0, tau_plate**-0.5, d.plate, centred=True)
    v = effects("v", pm.Normal("mu", 0, 1000), tau_sample**-0.5, d.sample, centred=True)
    pm.Normal("diameter", u + v, tau=tau, observed=d.diameter)


def pastes():
    sd_batch, sd_cask, sd_assay = (pm.Uniform(key, 0, 100) for key in ("sd_batch", "sd_cask", "sd_assay"))
    batch_mean = effects("batch", pm.Normal("mu", 0, 1000), sd_batch, d.batch, centred=False)
    pm.Normal("strength", effects("cask", batch_mean, sd_cask, d.cask, centred=True), sd_assay, observed=d.strength)


def cbpp():
    u = effects("u", 0, pm.HalfNormal("sigma", 5), d.herd, centred=False)
    eta = pm.Normal("beta", 0, 10, size=4)[index(d.period)] + u
    pm.Binomial("incidence", d.cattle, logit_p=eta, observed=d.incidence)


def grouseticks():
    b_height, b96, b97 = (pm.Normal(key, 0, 10) for key in ("b_height", "b96", "b97"))
    fixed = pm.Normal("b0", 0, 100) + b_height * d.height + b96 * (d.year == 96) + b97 * (d.year == 97)
    u = effects("u", 0, pm.Exponential("sd_brood", 0.2), d.brood, centred=False)
    v = effects("v", 0, pm.Exponential("sd_location", 0.2), d.location, centred=False)
    pm.Poisson("ticks", pt.exp(fixed + u + v), observed=d.ticks)


def wtloss():
    left = 2 ** (-d.days / pm.Uniform("half_life", 0, 1000))
    mean = pm.Normal("lean", 0, 1000) + pm.Normal("excess", 0, 1000) * left
    pm.Normal("weight", mean, tau=pm.Gamma("tau", 0.01, 0.01), observed=d.weight)


def loblolly():
    limit = effects("limit", pm.Normal("mean_limit", 0, 1000), pm.HalfNormal("sd_limit", 50), d.tree, centred=False)
    mean = limit + (pm.Normal("origin", 0, 100) - limit) * pt.exp(-pt.exp(pm.Normal("log_rate", 0, 10)) * d.age)
    pm.Normal("height", mean, pm.HalfNormal("sigma", 10), observed=d.height)


def contraception():
    theta = pm.Beta("theta", pm.Exponential("a", 0.01), pm.Exponential("b", 0.01), size=len(d.women))
    pm.Binomial("users", d.women, theta, observed=d.users)


results = run_nutpie(globals()[name], initial_points=START.get(name, {}))
report(results, lambda samples: [samples[key].reshape(draws, -1) for key in keep])
