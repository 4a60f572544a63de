# %% [markdown]
# # 10. Blocking and reparameterising
#
# A Gibbs step moves along one axis. If the posterior is a narrow ridge that lies across the axes, every step is short.
# Here is one model three times, on a distance in the skulls of 27 children aged 8 to 14 (Potthoff and Roy 1964).
#
# ## One at a time

# %%
import numpy as np
from gibbs_models import Growth

import gibbs
from gibbs import Conditional, Flat, Gamma, Joint, Normal, plots


class Line(gibbs.Model):
    y: gibbs.Vector
    x: gibbs.Vector

    joint = Joint(
        a=lambda: Flat(),
        b=lambda: Flat(),
        tau=lambda: Gamma(shape=1, rate=1),
        y=lambda a, b, x, tau: Normal(mean=a + b * x, precision=tau),
    )
    conditionals = [
        Conditional("a", lambda y, x, b, tau: Normal(mean=np.mean(y - b * x), precision=len(y) * tau)),
        Conditional("b", lambda y, x, a, tau: Normal(mean=x @ (y - a) / (x @ x), precision=x @ x * tau)),
        Conditional("tau", lambda y, x, a, b: Gamma(shape=1 + len(y) / 2, rate=1 + np.sum((y - a - b * x) ** 2) / 2)),
    ]


distance, age = Growth().y, Growth().time
settings = {"draws": 1000, "burn": 200, "rng": 1, "compile": False}
plain = gibbs.sample(Line(y=distance, x=age), **settings)
plots.path(plain, "a", "b", sweeps=30)

# %% [markdown]
# The intercept a is the distance at birth, far from any data. A steeper line must have a lower one, so the two pin each
# other. If their correlation is ρ, successive draws have correlation ρ², and here ρ is about −0.98.
#
# ## Reparameterised
#
# Count age from its mean. The lines are the same, but a is now the height in the middle of the data, which says nothing
# about the slope. The ridge has turned to lie along the axes.

# %%
centred = gibbs.sample(Line(y=distance, x=age - age.mean()), **settings)
plots.path(centred, "a", "b", sweeps=30)

# %% [markdown]
# ## Blocked
#
# Or leave the ridge where it is, and draw both coefficients together from their bivariate normal conditional.


# %%
def coefficients(y, x, tau):
    design = np.column_stack([np.ones(len(x)), x])
    return gibbs.MultivariateNormal(potential=tau * design.T @ y, precision=tau * design.T @ design)


class Blocked(Line):
    conditionals = [Conditional(("a", "b"), coefficients), Line.conditionals[2]]


blocked = gibbs.sample(Blocked(y=distance, x=age), **settings)
plots.autocorrelation(plain, "b")
plots.autocorrelation(blocked, "b")

# %% [markdown]
# All three have the same posterior for the slope. They differ only in what 4,000 draws are worth.

# %%
ess = {}
for name, run in {"one at a time": plain, "centred": centred, "blocked": blocked}.items():
    ess[name] = run.summary().loc["b", "ess"]
    print(f"{name:14} slope {run.mean('b'):.3f}, ESS {ess[name]:.0f}")
assert min(ess["centred"], ess["blocked"]) > 10 * ess["one at a time"]

# %% [markdown]
# Given only the joint, gibbs looks for such ridges itself. The end of the derivation is its plan.

# %%
print(gibbs.derive(Line(y=distance, x=age)).python)

# %% [markdown]
# ## Exercises
#
# 1. Use the calendar year, `age + 1950`, as x. What happens to each sampler's ESS, and to R-hat?
# 2. Centring left the model as it was because the priors are flat. What changes if a ~ N(0, 10²) in both?
# 3. `gibbs exercise start block`, and then `non_centred`.
