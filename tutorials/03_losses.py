# %% [markdown]
# # 3. Losses and decisions
#
# A posterior is a distribution, but the manager needs one number. Which number is best depends on what errors cost.
# A *loss* L(value, d) states that cost, the *posterior risk* of a decision d is its expected loss, and the *Bayes
# rule* picks the d with the least risk. We use a quiet store, whose posterior is skewed, so that the rules differ.

# %%
import numpy as np
from gibbs_models import Visitors

import gibbs
from gibbs import plots

posterior = gibbs.sample(Visitors(visitors=[3]), rng=1)
plots.marginal(posterior, "theta")

# %% [markdown]
# Squared error gives the mean, absolute error the median, and all-or-nothing loss the mode. With a long right tail
# they come in that order, from high to low.

# %%
estimates = {loss: posterior.estimate("theta", loss) for loss in ("squared", "absolute", "zero_one")}
assert estimates["squared"].value > estimates["absolute"].value > estimates["zero_one"].value
estimates

# %% [markdown]
# When one direction costs more, the rule leans the other way. If each unit too low costs 9 times as much as each unit
# too high, the rule is the 0.9 quantile. LINEX loss grows exponentially on one side, and linearly on the other.

# %%
plots.risk(posterior, "theta", ["squared", ("quantile", {"q": 0.9}), ("linex", {"a": 3})])

# %% [markdown]
# ## Your own loss
#
# Say that each visitor we are ready for costs 2, and each one whom we turn away costs 5. Write the cost of one
# outcome; the library minimises its average over the draws.


# %%
@gibbs.register_loss("staffing")
def staffing(value, decision, lost=5):
    return 2 * decision + lost * max(value - decision, 0)


best = posterior.estimate("next_week", "staffing")
best

# %% [markdown]
# Check it on paper. One more place costs 2, and saves 5 with probability P(value > d). So we stop where that
# probability falls to 2/5: at the 0.6 quantile.

# %%
assert np.isclose(best.value, posterior.estimate("next_week", "quantile", q=0.6).value)

# %% [markdown]
# ## When draws are not enough
#
# A steep loss depends on a far tail, where there are few draws. The library refuses to give a number that rests on a
# handful of them.

# %%
try:
    posterior.estimate("theta", "linex", a=-20)
except gibbs.GibbsError as error:
    print(error)

# %% [markdown]
# ## Exercises
#
# 1. Show that the loss w(θ)(θ − d)² gives the rule E[wθ] / E[w]. Try it with `loss="weighted"`.
# 2. Compare the Monte Carlo error of `estimate("next_week")` with and without `rao_blackwell=True`.
# 3. `gibbs exercise start stock`, then `relative` and `entropy`.
