# %% [markdown]
# # 6. Finding the bug
#
# This sampler for a normal mean and precision has a slip. Nothing in its output shows it.

# %%
import numpy as np
from gibbs_models import BivariateNormal, Midge

import gibbs
from gibbs import Conditional, Draw, Gamma, Normal, plots
from gibbs.testing import assert_correct


class Slip(Midge):
    conditionals = [
        Midge.conditionals[0],
        Conditional("tau", lambda y, a, b: Gamma(shape=a + len(y) / 2, rate=b + np.sum((y - y.mean()) ** 2) / 2)),
    ]


wrong, right = (gibbs.sample(model, draws=3000, rng=1) for model in (Slip(), Midge()))
assert wrong.problems() == []
print(f"Posterior mean of τ: {wrong.mean('tau'):.1f}, but it should be {right.mean('tau'):.1f}")
plots.trace(wrong, "tau")

# %% [markdown]
# ## Let the joint test the conditionals
#
# A full conditional is the joint divided by a constant. So for any two values τ and τ′, with all else fixed,
#
# $$\log p(\tau' \mid \text{rest}) - \log p(\tau \mid \text{rest}) = \log p(\tau', \text{rest})
#   - \log p(\tau, \text{rest}).$$
#
# This needs no sampling, and holds to rounding error. Ask for a hint first, and try to find the slip yourself.

# %%
gibbs.check(Slip(), rng=1, hints_only=True)

# %%
print(gibbs.check(Slip(), rng=1).failures[0].message)

# %% [markdown]
# ## Steps with no density
#
# A `Draw` returns a value, so there is no density to compare. Instead the check draws parameters *and data* from the
# joint, runs the step, and tests that nothing has changed on average. Here NumPy's gamma takes a scale, not a rate.


# %%
class OwnDraw(Midge):
    conditionals = [
        Midge.conditionals[0],
        Draw("tau", lambda y, mu, a, b, rng: rng.gamma(a + len(y) / 2, b + np.sum((y - mu) ** 2) / 2)),
    ]


print(gibbs.check(OwnDraw(), rng=1).failures[0].message)

# %% [markdown]
# ## Slips that hide at special values
#
# At ρ = 0 the next sampler is right, by luck. A *property-based test* states what must hold for all inputs, tries
# many, and shrinks any failure to the simplest. Put `assert_correct(MyModel)` in a pytest file for every model.


# %%
class Lucky(BivariateNormal):
    rho: float = 0
    conditionals = [
        Conditional("x", lambda y, rho: Normal(mean=rho * y, sd=1 - rho**2)),
        BivariateNormal.conditionals[1],
    ]


assert gibbs.check(Lucky(), rng=1).ok
try:
    assert_correct(Lucky)
except AssertionError as failure:
    print(failure)

# %% [markdown]
# ## Exercises
#
# 1. Fix the three samplers.
# 2. Change a prior in both the joint and its conditional. The check passes. What kind of mistake can it never find?
# 3. `gibbs exercise start rate_or_scale`, then `slope` and `censored`.
