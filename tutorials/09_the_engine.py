# %% [markdown]
# # 9. Inside the engine
#
# Nothing in a run is hidden. This is the whole loop, from the library's own source.

# %%
import inspect
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np
from gibbs_models import Midge

import gibbs
from gibbs.engine import sweep

print(inspect.getsource(sweep.sweeps))

# %% [markdown]
# A *state* is a dict with a value for every name. An *update* reads it and gives new values for a few names, and `|`
# makes the next state. So each update sees what the one before it drew.
#
# `gibbs.sweeps` hands you that generator. Here are the wing lengths of nine midges (Grogan and Wirth 1981), with an
# unknown mean μ and precision τ. We start badly on purpose.

# %%
midge, start = Midge(), {"mu": 0.0, "tau": 0.01}
chain = gibbs.sweeps(midge, rng=1, start=start)
states = list(islice(chain, 12))
for state in states[:5]:
    print(f"mu = {state['mu']:6.3f}   tau = {state['tau']:7.2f}")

# %% [markdown]
# A step is only a function that returns a distribution, so you can ask what it would do at any state. While μ is far
# from the data, τ must be small; and while τ is small, μ is free to roam.

# %%
for_tau = midge.conditionals[1].function
for mu in (0.0, 1.5, 1.8):
    print(f"Given mu = {mu}, tau follows {for_tau(y=midge.y, mu=mu, a=midge.a, b=midge.b)}")

# %% [markdown]
# The chain still finds its way in a few sweeps. A generator waits where you left it, so we can ask it for more.

# %%
later = list(islice(chain, 1000))
ax = plt.subplots(layout="constrained")[1]
ax.plot([s["mu"] for s in later], [s["tau"] for s in later], ".", color="0.8")
ax.plot([s["mu"] for s in states], [s["tau"] for s in states], "-o")
ax.set(xlabel="μ", ylabel="τ", yscale="log")

# %% [markdown]
# `gibbs.sample` runs this same loop, drops the burn-in and stores the rest. The same seed gives the same draws.

# %%
posterior = gibbs.sample(midge, draws=1000, burn=12, chains=1, rng=1, start=start, compile=False)
assert np.array_equal(posterior["mu"][0], [s["mu"] for s in later])
gibbs.plots.trace(posterior, "mu")

# %% [markdown]
# ## Exercises
#
# 1. Loop over `gibbs.sweeps` until the running mean of μ has changed by less than 0.001 for 100 sweeps. Try five seeds.
#    Why is that a poor rule for stopping?
# 2. Read `at_random` in the same file, and pass `scan="random"`. In what share of the sweeps does μ not move?
# 3. `gibbs exercise start autocorrelation`.
