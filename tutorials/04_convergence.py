# %% [markdown]
# # 4. Has it converged?
#
# A chain only approaches the posterior. No test can prove that it has arrived, but several can show that it hasn't.
#
# ## Burn-in
#
# Early draws remember the start, so we drop them. Here four chains start far apart.

# %%
from gibbs_models import BivariateNormal, Mixture

import gibbs
from gibbs import Conditional, Flat, Joint, Normal, plots

model, starts = BivariateNormal(rho=0.98), [{"x": s, "y": s} for s in (-30, -10, 10, 30)]
posterior = gibbs.sample(model, start=starts, burn=200, draws=300, keep_burn=True, rng=1)
plots.trace(posterior, "x")

# %% [markdown]
# ## R-hat and ESS
#
# R-hat compares the spread of all the draws with the spread within each half of each chain. It nears 1 as they agree,
# and should be below 1.01. The effective sample size (ESS) allows for the likeness of successive draws; aim for 400.
# This short run falls short, and says so.

# %%
assert posterior.problems()
print(*posterior.problems(), sep="\n")

# %% [markdown]
# ## Thinning
#
# Keeping every tenth draw saves memory, but it can't add information. For the same number of sweeps, the Monte Carlo
# error is about the same at best.

# %%
for thin in (1, 10):
    posterior = gibbs.sample(model, draws=30_000 // thin, thin=thin, rng=1)
    print(f"thin={thin}: {posterior.mean('x')}")
plots.rank(posterior, "x")

# %% [markdown]
# ## Two samplers that fail
#
# **An improper posterior.** Only a + b is identified, and the priors are flat. Each conditional is a proper normal,
# so the sampler runs happily, while a wanders for ever. More draws will never help.


# %%
class TwoIntercepts(gibbs.Model):
    y: float = 2
    joint = Joint(a=lambda: Flat(), b=lambda: Flat(), y=lambda a, b: Normal(mean=a + b, sd=1))
    conditionals = [
        Conditional("a", lambda y, b: Normal(mean=y - b, sd=1)),
        Conditional("b", lambda y, a: Normal(mean=y - a, sd=1)),
    ]


posterior = gibbs.sample(TwoIntercepts(), rng=1)
assert "not converged" in posterior.problems()[0]
plots.trace(posterior, "a")

# %% [markdown]
# **Several modes.** A mixture is the same model with its components swapped. Each chain below looks perfect alone;
# only comparing them shows the trouble. Quantities that ignore the labels, such as the ordered means, are fine.

# %%
starts = [{"mu": [55, 80], "tau": 0.03}, {"mu": [80, 55], "tau": 0.03}]
posterior = gibbs.sample(Mixture(), start=starts, keep=["mu", "means"], draws=1500, burn=100, rng=1)
assert posterior.problems(["mu"]) and not posterior.problems(["means"])
plots.trace(posterior, "mu[0]")

# %% [markdown]
# ## Exercises
#
# 1. In the first example the start's effect shrinks by ρ² each sweep. How long a burn-in brings 30 down to 0.1?
# 2. Give a and b the prior Normal(0, sd 10). Does the sampler converge? How quickly?
# 3. Start both mixture chains the same way round. What do the diagnostics say, and what does that teach?
