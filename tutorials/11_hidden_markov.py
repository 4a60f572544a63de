# %% [markdown]
# # 11. Hidden Markov models
#
# The waits between eruptions of Old Faithful are short or long (Azzalini and Bowman 1990). A mixture says that the kind
# is drawn afresh each time. But plot each wait against the one before, and a corner is empty.

# %%
import matplotlib.pyplot as plt
import numpy as np
from gibbs_models import HiddenMarkov

import gibbs
from gibbs import Categorical, Dirichlet, Gamma, Joint, Markov, Normal, plots

waits = HiddenMarkov().y
ax = plt.subplots(layout="constrained")[1]
ax.plot(waits[:-1], waits[1:], ".")
ax.set(xlabel="a wait, in minutes", ylabel="the next")

# %% [markdown]
# A short wait is never followed by another. So let each hidden kind z[t] depend on the one before it, through a matrix
# P whose row i gives the chances of moving on from kind i. The priors on the means say which kind is which.


# %%
class Geyser(gibbs.Model):
    y: gibbs.Vector

    joint = Joint(
        P=lambda: Dirichlet(np.ones((2, 2))),
        mu=lambda: Normal(mean=np.array([55, 80]), sd=5),
        tau=lambda: Gamma(shape=2, rate=80, size=2),
        z=Markov(first=lambda: Categorical(p=[1, 1]), step=lambda previous, P: Categorical(p=P[previous]), length="n"),
        y=lambda z, mu, tau: Normal(mean=mu[z], precision=tau[z]),
    )

    @property
    def n(self):
        return len(self.y)


gibbs.derive(Geyser(y=waits), "P", "z")

# %% [markdown]
# Given z, each row of P is a Dirichlet that counts the moves. Each z[t] could be drawn given its two neighbours, but
# neighbours pin each other. So the whole sequence is one block: a pass forward works out P(z[t] | the waits up to t),
# and a pass backward draws each z[t] given the one after it.

# %%
posterior = gibbs.sample(Geyser(y=waits), draws=3000, rng=1)
assert posterior.mean("P[0, 0]").value < 0.05
plots.intervals(posterior, "P")

# %% [markdown]
# The average of the draws of z[t] is the chance that wait t was a long one. A wait of 70 minutes could be either, so
# its neighbours decide.

# %%
ax = plt.subplots(figsize=(8, 3), layout="constrained")[1]
ax.plot(waits[:80], color="0.8", zorder=0)
points = ax.scatter(range(80), waits[:80], c=posterior["z"].mean(axis=(0, 1))[:80], vmin=0, vmax=1)
ax.set(xlabel="eruption", ylabel="minutes")
plt.colorbar(points, label="chance of the long kind")

# %% [markdown]
# A forecast is a gap at the end of the data. The last wait was long, so the next may be either.

# %%
posterior.predict("y", {"y": [None] * 3})

# %% [markdown]
# ## Exercises
#
# 1. From the draws of P, estimate the long-run share of short waits, P[1, 0] / (P[0, 1] + P[1, 0]), with an interval.
# 2. Give both means the same prior, and run four chains. What do R-hat and the traces show, and why?
# 3. `gibbs exercise start hidden_state`, and then `transitions`.
