# %% [markdown]
# # 2. How Gibbs sampling works
#
# Take two standard normals with correlation ρ. Given y, x is normal with mean ρy and variance 1 − ρ², and the other
# way round. A Gibbs sampler just alternates those two draws.

# %%
import numpy as np

import gibbs
from gibbs import Conditional, Normal, plots

rho, rng = 0.8, np.random.default_rng(1)
x, y, draws = -3.0, 3.0, []
for _ in range(10_000):
    x = rng.normal(rho * y, np.sqrt(1 - rho**2))
    y = rng.normal(rho * x, np.sqrt(1 - rho**2))  # uses the new x
    draws.append((x, y))
np.corrcoef(np.transpose(draws))[0, 1]

# %% [markdown]
# We never drew from the joint, yet the pairs have its correlation. Why? Suppose (x, y) already follows the joint. Then
# y follows its marginal, and a fresh x from p(x | y) gives a pair that follows p(y) p(x | y): the joint again. Each
# step *preserves* the target. From any other start, the chain drifts towards it.
#
# The argument needs each step to see the latest values. Draw both from the old state, and the correlation vanishes.

# %%
stale = []
for _ in range(10_000):
    x, y = rng.normal([rho * y, rho * x], np.sqrt(1 - rho**2))
    stale.append((x, y))
assert abs(np.corrcoef(np.transpose(stale))[0, 1]) < 0.1

# %% [markdown]
# ## The same on the engine
#
# The engine runs that loop, for several chains. A step returns a distribution and not a draw, so the library can also
# evaluate its density. Its parameter names say which values it needs, and it always gets the latest.

# %%
steps = [
    Conditional("x", lambda y, rho: Normal(mean=rho * y, var=1 - rho**2)),
    Conditional("y", lambda x, rho: Normal(mean=rho * x, var=1 - rho**2)),
]
posterior = gibbs.sample(steps, data={"rho": 0.8}, start={"x": -3, "y": 3}, keep_burn=True, rng=1)
plots.path(posterior, "x", "y")

# %% [markdown]
# `gibbs.sweeps` hands you that loop one sweep at a time.

# %%
chain = gibbs.sweeps(steps, data={"rho": 0.8}, start={"x": -3, "y": 3}, rng=1)
next(chain), next(chain)

# %% [markdown]
# Each step moves along one axis. When the cloud is a thin diagonal, such steps are short, and successive draws are
# alike: their correlation is ρ². The *effective sample size* says how many independent draws they are worth.

# %%
for rho in (0.0, 0.8, 0.98):
    posterior = gibbs.sample(steps, data={"rho": rho}, start={"y": 0}, rng=1)
    ess = posterior.summary_rows("x")["x"]["ess"]
    print(f"ρ = {rho}: {ess:,.0f} effective draws; theory says {40_000 * (1 - rho**2) / (1 + rho**2):,.0f}")
plots.autocorrelation(posterior, "x", lags=100)

# %% [markdown]
# ## Exercises
#
# 1. Show that the draws of x form an autoregression with coefficient ρ².
# 2. Replace the two steps by one block, `Conditional(("x", "y"), ...)`. What is the effective sample size now?
# 3. Try `scan="random"`. Is it better or worse here?
# 4. `gibbs exercise start marginal`.
