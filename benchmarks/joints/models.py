"""Thirteen models with a joint and no conditionals, on raw covariates with vague priors.

The spelling varies on purpose, as it would across a class. The data are credited in README.md.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.special

import gibbs
from gibbs import (
    Bernoulli,
    Beta,
    Binomial,
    Exponential,
    Gamma,
    HalfCauchy,
    InverseGamma,
    InverseWishart,
    Joint,
    MultivariateNormal,
    NegativeBinomial,
    Normal,
    Poisson,
    StudentT,
    Truncated,
    Uniform,
)


class Cars(gibbs.Model):
    """Normal regression, with a name for each coefficient."""

    mpg: gibbs.Vector
    wt: gibbs.Vector
    hp: gibbs.Vector
    qsec: gibbs.Vector

    joint = Joint(
        b0=lambda: Normal(mean=0, sd=100),
        b_wt=lambda: Normal(mean=0, sd=100),
        b_hp=lambda: Normal(mean=0, sd=100),
        b_qsec=lambda: Normal(mean=0, sd=100),
        sigma=lambda: Uniform(0, 100),
        mu=lambda b0, b_wt, b_hp, b_qsec, wt, hp, qsec: b0 + b_wt * wt + b_hp * hp + b_qsec * qsec,
        mpg=lambda mu, sigma: Normal(mean=mu, sd=sigma),
    )


class BirthWeight(gibbs.Model):
    """Logistic regression, with a design matrix."""

    low: gibbs.Counts
    X: gibbs.Matrix

    joint = Joint(
        beta=lambda X: Normal(mean=0, sd=10, size=X.shape[1]),
        low=lambda X, beta: Bernoulli(scipy.special.expit(X @ beta)),
    )


class Ships(gibbs.Model):
    """Poisson regression with an offset, and an intercept for each type of ship."""

    incidents: gibbs.Counts
    kind: gibbs.Labels
    year: gibbs.Vector
    period: gibbs.Vector
    service: gibbs.Vector

    joint = Joint(
        alpha=lambda: Normal(mean=0, precision=0.001, size=5),
        b_year=lambda: Normal(mean=0, precision=0.001),
        b_period=lambda: Normal(mean=0, precision=0.001),
        log_rate=lambda alpha, b_year, b_period, kind, year, period: alpha[kind] + b_year * year + b_period * period,
        incidents=lambda log_rate, service: Poisson(np.exp(np.log(service) + log_rate)),
    )


class Absences(gibbs.Model):
    """Negative binomial regression, with the intercept apart from the slopes."""

    days: gibbs.Counts
    X: gibbs.Matrix

    joint = Joint(
        intercept=lambda: Normal(mean=0, var=100),
        beta=lambda: Normal(mean=np.zeros(6), var=100),
        r=lambda: Gamma(shape=0.01, rate=0.01),
        days=lambda intercept, beta, r, X: NegativeBinomial(n=r, mean=np.exp(intercept + np.dot(X, beta))),
    )


class Hills(gibbs.Model):
    """Student-t regression, with unknown degrees of freedom."""

    time: gibbs.Vector
    dist: gibbs.Vector
    climb: gibbs.Vector

    joint = Joint(
        b=lambda: Normal(mean=0, sd=100, size=3),
        sigma=lambda: HalfCauchy(25),
        nu=lambda: Gamma(shape=2, rate=0.1),
        time=lambda b, sigma, nu, dist, climb: StudentT(df=nu, loc=b[0] + b[1] * dist + b[2] * climb, scale=sigma),
    )


class Sleep(gibbs.Model):
    """Correlated random intercepts and slopes."""

    reaction: gibbs.Vector
    days: gibbs.Vector
    subject: gibbs.Labels

    joint = Joint(
        mu=lambda: Normal(mean=0, sd=1000, size=2),
        Sigma=lambda: InverseWishart(df=3, scale=np.diag([100.0, 10.0])),
        sigma2=lambda: InverseGamma(shape=0.001, scale=0.001),
        b=lambda mu, Sigma: MultivariateNormal(mean=mu, cov=Sigma, size=18),
        reaction=lambda b, sigma2, subject, days: Normal(mean=b[subject, 0] + b[subject, 1] * days, var=sigma2),
    )


class Penicillin(gibbs.Model):
    """Crossed effects about zero, with gamma priors on their precisions."""

    diameter: gibbs.Vector
    plate: gibbs.Labels
    sample: gibbs.Labels

    joint = Joint(
        mu=lambda: Normal(mean=0, precision=1e-6),
        tau=lambda: Gamma(shape=0.001, rate=0.001),
        tau_plate=lambda: Gamma(shape=0.001, rate=0.001),
        tau_sample=lambda: Gamma(shape=0.001, rate=0.001),
        u=lambda tau_plate, plate: Normal(mean=0, precision=tau_plate, size=plate.max() + 1),
        v=lambda tau_sample, sample: Normal(mean=0, precision=tau_sample, size=sample.max() + 1),
        diameter=lambda mu, u, v, tau, plate, sample: Normal(mean=mu + u[plate] + v[sample], precision=tau),
    )


class Pastes(gibbs.Model):
    """Casks within batches, each centred on its parent. The batches' spread may well be near zero."""

    strength: gibbs.Vector
    cask: gibbs.Labels
    batch: gibbs.Labels  # of each cask

    joint = Joint(
        mu=lambda: Normal(mean=0, sd=1000),
        sd_batch=lambda: Uniform(0, 100),
        sd_cask=lambda: Uniform(0, 100),
        sd_assay=lambda: Uniform(0, 100),
        batch_mean=lambda mu, sd_batch: Normal(mean=mu, sd=sd_batch, size=10),
        cask_mean=lambda batch_mean, batch, sd_cask: Normal(mean=batch_mean[batch], sd=sd_cask),
        strength=lambda cask_mean, cask, sd_assay: Normal(mean=cask_mean[cask], sd=sd_assay),
    )


class Herds(gibbs.Model):
    """A binomial mixed model."""

    incidence: gibbs.Counts
    cattle: gibbs.Counts
    period: gibbs.Labels
    herd: gibbs.Labels

    @property
    def herds(self):
        return len(np.unique(self.herd))

    joint = Joint(
        beta=lambda: Normal(mean=0, sd=10, size=4),
        sigma=lambda: Truncated(Normal(mean=0, sd=5), lower=0),
        u=lambda sigma, herds: Normal(mean=0, sd=sigma, size=herds),
        eta=lambda beta, u, period, herd: beta[period] + u[herd],
        p=lambda eta: 1 / (1 + np.exp(-eta)),
        incidence=lambda cattle, p: Binomial(cattle, p),
    )


class Ticks(gibbs.Model):
    """A non-centred Poisson mixed model. Height is in metres, from 403 to 533."""

    ticks: gibbs.Counts
    height: gibbs.Vector
    year: gibbs.Vector
    brood: gibbs.Labels
    location: gibbs.Labels

    joint = Joint(
        b0=lambda: Normal(mean=0, sd=100),
        b_height=lambda: Normal(mean=0, sd=10),
        b96=lambda: Normal(mean=0, sd=10),
        b97=lambda: Normal(mean=0, sd=10),
        sd_brood=lambda: Exponential(rate=0.2),
        sd_location=lambda: Exponential(rate=0.2),
        z_brood=lambda brood: Normal(mean=0, sd=1, size=brood.max() + 1),
        z_location=lambda location: Normal(mean=0, sd=1, size=location.max() + 1),
        u=lambda sd_brood, z_brood: sd_brood * z_brood,
        v=lambda sd_location, z_location: sd_location * z_location,
        fixed=lambda b0, b_height, b96, b97, height, year: (
            b0 + b_height * height + b96 * (year == 96) + b97 * (year == 97)
        ),
        ticks=lambda fixed, u, v, brood, location: Poisson(np.exp(fixed + u[brood] + v[location])),
    )


class WeightLoss(gibbs.Model):
    """A nonlinear curve: exponential decay to a lean weight."""

    weight: gibbs.Vector
    days: gibbs.Vector

    joint = Joint(
        lean=lambda: Normal(mean=0, sd=1000),
        excess=lambda: Normal(mean=0, sd=1000),
        half_life=lambda: Uniform(0, 1000),
        tau=lambda: Gamma(shape=0.01, rate=0.01),
        weight=lambda lean, excess, half_life, tau, days: Normal(
            mean=lean + excess * 2 ** (-days / half_life), precision=tau
        ),
    )


def growth(age, limit, origin, log_rate):
    return limit + (origin - limit) * np.exp(-np.exp(log_rate) * age)


class Pines(gibbs.Model):
    """A nonlinear mixed model: each tree grows towards a height of its own."""

    height: gibbs.Vector
    age: gibbs.Vector
    tree: gibbs.Labels

    joint = Joint(
        mean_limit=lambda: Normal(mean=0, sd=1000),
        origin=lambda: Normal(mean=0, sd=100),
        log_rate=lambda: Normal(mean=0, sd=10),
        sd_limit=lambda: Truncated(Normal(mean=0, sd=50), lower=0),
        sigma=lambda: Truncated(Normal(mean=0, sd=10), lower=0),
        limit=lambda mean_limit, sd_limit: Normal(mean=mean_limit, sd=sd_limit, size=14),
        height=lambda limit, origin, log_rate, sigma, age, tree: Normal(
            mean=growth(age, limit[tree], origin, log_rate), sd=sigma
        ),
    )


class Districts(gibbs.Model):
    """A hierarchical beta-binomial."""

    users: gibbs.Counts
    women: gibbs.Counts

    joint = Joint(
        a=lambda: Exponential(rate=0.01),
        b=lambda: Exponential(rate=0.01),
        theta=lambda a, b, women: Beta(a, b, size=len(women)),
        users=lambda women, theta: Binomial(women, theta),
    )


class Case(NamedTuple):
    model: gibbs.Model
    keep: list[str]  # the top-level parameters, which have the same names in every peer

    def data(self) -> dict:
        """The data as the peers take it, with groups counted from 1."""
        return {key: np.asarray(value) + hasattr(value, "names") for key, value in self.model}


def read(name: str, **renamed: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).parent / "data" / f"{name}.csv").rename(columns=renamed)


births, pupils, pastes = read("birthwt"), read("quine"), read("pastes")
CASES = {
    "mtcars": Case(Cars(**read("mtcars")), ["b0", "b_wt", "b_hp", "b_qsec", "sigma"]),
    "birthwt": Case(BirthWeight(low=births.low, X=births.assign(low=1)), ["beta"]),  # low's column is the intercept's
    "ships": Case(Ships(**read("ships", type="kind")), ["alpha", "b_year", "b_period"]),
    "quine": Case(
        Absences(days=pupils.days, X=pd.get_dummies(pupils.drop(columns="days"), drop_first=True, dtype=float)),
        ["intercept", "beta", "r"],
    ),
    "hills": Case(Hills(**read("hills")), ["b", "sigma", "nu"]),
    "sleepstudy": Case(Sleep(**read("sleepstudy")), ["mu", "Sigma", "sigma2"]),
    "penicillin": Case(Penicillin(**read("penicillin")), ["mu", "tau", "tau_plate", "tau_sample"]),
    "pastes": Case(
        Pastes(strength=pastes.strength, cask=pastes["sample"], batch=pastes.groupby("sample").batch.first()),
        ["mu", "sd_batch", "sd_cask", "sd_assay"],
    ),
    "cbpp": Case(Herds(**read("cbpp", size="cattle")), ["beta", "sigma"]),
    "grouseticks": Case(Ticks(**read("grouseticks")), ["b0", "b_height", "b96", "b97", "sd_brood", "sd_location"]),
    "wtloss": Case(WeightLoss(**read("wtloss")), ["lean", "excess", "half_life", "tau"]),
    "loblolly": Case(Pines(**read("loblolly", seed="tree")), ["mean_limit", "origin", "log_rate", "sd_limit", "sigma"]),
    "contraception": Case(Districts(**read("contraception")[["users", "women"]]), ["a", "b"]),
}
