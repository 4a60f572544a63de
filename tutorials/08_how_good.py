# %% [markdown]
# # 8. How good is the estimator?
#
# A posterior describes what we know from this data set. A different question is how a *rule* behaves over all the
# data sets that we might have seen. To answer it, fix a true θ, simulate many weeks, and refit each.

# %%
from gibbs_models import Visitors

import gibbs
from gibbs import plots

losses, size = ["squared", "theta3"], {"replicates": 400, "draws": 1000, "burn": 50, "rng": 1}
result = gibbs.study(Visitors(), "theta", losses, truth={"theta": 70.0}, **size)
result

# %% [markdown]
# Read each figure with its standard error. Both rules have a variance near θ / 7 = 10, that of the plain daily
# average. The weighted rule sits about 3/7 higher, as it was built to. Each `risk` is under that row's own loss, so
# the two can't be compared; `mse` can.

# %%
table = result.table
assert (abs(table["variance"] - 10) < 4 * table["variance_se"]).all()
assert abs(table["bias"].diff().iloc[1] - 3 / 7) < 0.02

# %% [markdown]
# ## Risk curves
#
# One true value is not the whole story. For a quiet store, that upward shift is large beside the noise.

# %%
curve = gibbs.risk_curve(Visitors(), "theta", losses, over={"theta": [0.2, 1, 3, 6]}, **size)
assert curve.loc[(0.2, "theta3"), "mse"] > 2 * curve.loc[(0.2, "squared"), "mse"]
plots.curve(curve)

# %% [markdown]
# ## Calibration
#
# Leave out `truth`, and each true value comes from the prior. Then the truth is just another posterior draw, so its
# rank among the draws is uniform, and 95% intervals cover it 95% of the time. A hump or a slope would show a fault.

# %%
prior = gibbs.study(Visitors(), "theta", **size)
assert abs(prior.table["coverage"].iloc[0] - 0.95) < 4 * prior.table["coverage_se"].iloc[0]
plots.calibration(prior)

# %% [markdown]
# ## Does the prior matter?
#
# Refit the real data under other priors. A larger shape a favours a larger λ, and so a smaller θ.

# %%
priors = gibbs.sensitivity(Visitors(), "next_week", over={"a": [1, 5, 20, 50]}, draws=3000, rng=1)
assert priors["estimate"].is_monotonic_decreasing
plots.curve(priors)

# %% [markdown]
# ## Exercises
#
# 1. With `truth={"theta": 70.0}` and `a=50`, what happens to the bias and the coverage? Why doesn't the calibration
#    plot object to that prior?
# 2. Repeat the sensitivity analysis with twelve weeks of data.
# 3. Study the target `next_week`. Why is its mean squared error about twice that of `7 * theta`?
