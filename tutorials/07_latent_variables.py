# %% [markdown]
# # 7. Missing data, latent variables and hierarchies
#
# One idea runs through all three: if a problem would be easy given some quantity, make that quantity an unknown and
# give it a step.
#
# ## Missing data
#
# We know the crop of 18 apple trees, but the share of wormy fruit for only 12. The six that are missing had small
# crops, and small crops are wormier. Each sweep imputes the gaps from the rest of their rows.

# %%
import numpy as np
from gibbs_models import Multivariate, Probit, Schools

import gibbs
from gibbs import plots

apples = Multivariate()
posterior = gibbs.sample(apples, draws=400, burn=50, rng=1, compile=False)
print(f"Average of the observed: {np.nanmean(apples.y[:, 1]):.1f}; posterior mean: {posterior.mean('mu[1]'):.1f}")
assert posterior.mean("mu[1]").value > np.nanmean(apples.y[:, 1]) + 3
plots.intervals(posterior, "y")

# %% [markdown]
# Dropping those rows would be biased. Filling each in once would pretend that we knew it. The sampler does neither.
#
# ## Latent variables
#
# Probit regression has no conjugate prior. But say that y = 1 exactly when a hidden z ~ N(x′β, 1) is positive. Given
# z, β is a linear regression; given β, each z is a normal cut off at 0. We invent data to make the steps easy.

# %%
gibbs.derive(Probit())

# %%
posterior = gibbs.sample(Probit(), draws=600, burn=50, rng=1, compile=False)
plots.intervals(posterior, "beta")

# %% [markdown]
# ## Hierarchies
#
# Eight schools each measured the effect of coaching, with wide errors. Their true effects θ are latent, and share a
# normal distribution whose spread τ we also learn. Each estimate shrinks towards the others.

# %%
schools = Schools()
posterior = gibbs.sample(schools, draws=5000, thin=5, rng=1)
ax = plots.intervals(posterior, "theta")
ax.plot(schools.y, "x", color="#D55E00")  # the raw estimates
assert np.ptp(posterior.mean("theta").value) < np.ptp(schools.y) / 3

# %% [markdown]
# The price is slower mixing. When τ is small the effects must huddle together, and while they huddle τ must stay
# small. That funnel is why this run was thinned.

# %%
plots.pairs(posterior, ["tau", "theta[0]"])

# %% [markdown]
# ## Exercises
#
# 1. Show that `Visitors(visitors=[500, None, 523])` and `Visitors(visitors=[500, 523])` give θ the same posterior.
#    Why did the gaps matter for the apples?
# 2. Divide every school's standard error by 5. How much shrinkage is left?
# 3. `gibbs exercise start eggs`.
