"""A hidden Markov model. Data: Old Faithful, eruption by eruption; see data/README.md."""

import numpy as np

import gibbs
from gibbs import Categorical, Conditional, Dirichlet, Draw, Gamma, Joint, Markov, Normal

from .common import shipped
from .mixture import Mixture, component_means, component_precisions


def states(
    rng: np.random.Generator, y: gibbs.Vector, P: gibbs.Matrix, mu: gibbs.Vector, tau: gibbs.Vector
) -> gibbs.Counts:
    logs = np.log(tau) / 2 - tau / 2 * (y[:, None] - mu) ** 2
    filtered = np.exp(logs - logs.max(axis=1)[:, None])  # it starts as each state's likelihood
    for t in range(1, len(y)):
        filtered[t] *= filtered[t - 1] @ P
        filtered[t] /= filtered[t].sum()

    z = np.empty(len(y), np.int64)
    z[-1] = Categorical(p=filtered[-1]).draw(rng)
    for t in range(len(y) - 2, -1, -1):
        z[t] = Categorical(p=filtered[t] * P[:, z[t + 1]]).draw(rng)
    return z


def transitions(z: gibbs.Counts, components: int) -> Dirichlet:
    moves = np.bincount(z[:-1] * components + z[1:], minlength=components**2)
    return Dirichlet(1 + moves.reshape(components, components))


class HiddenMarkov(Mixture):
    """Successive waits at Old Faithful: forward filtering and backward sampling.

    This is the mixture, but each label z[t] depends on the one before it, through row z[t - 1] of a matrix P. Given
    the labels, each row is Dirichlet(1 + the moves out of that state), and the components are as before.

    The labels are drawn together. Going forward, P(z[t] = j | y up to t) ∝ N(y[t] | j) Σ P(z[t - 1] = i | ...) P[i, j].
    Going back, P(z[t] = i | z[t + 1], y) is proportional to that filtered probability times P[i, z[t + 1]].
    """

    y: gibbs.Vector = shipped("hmm.csv", 0)

    joint = Joint(
        P=lambda components: Dirichlet(np.ones((components, components))),
        mu=lambda mu0, sd0, components: Normal(mean=mu0, sd=sd0, size=components),
        tau=lambda a, b, components: Gamma(shape=a, rate=b, size=components),
        z=Markov(
            first=lambda components: Categorical(p=np.ones(components)),
            step=lambda previous, P: Categorical(p=P[previous]),
            length="n",
        ),
        y=lambda z, mu, tau: Normal(mean=mu[z], precision=tau[z]),
        counts=lambda z, components: np.bincount(z, minlength=components),
        order=lambda mu: np.argsort(mu),
        means=lambda mu, order: mu[order],
        sds=lambda tau, order: tau[order] ** -0.5,
        moves=lambda P, order: P[order][:, order],
    )

    conditionals = [
        Draw("z", states),
        Conditional("P", transitions),
        Conditional("mu", component_means),
        Conditional("tau", component_precisions),
    ]

    keep = ["means", "sds", "moves"]

    def default_priors(self) -> dict[str, float]:
        """For other data than these, the mixture's."""
        return super().default_priors()
