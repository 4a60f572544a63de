# %% [markdown]
# # 5. Your own model, on your own file
#
# Six shops were open for different numbers of days, and each counted its complaints. (The figures are made up.) Which
# shop has the highest daily rate? A shop that was open briefly tells us little, so we let the shops inform each other.

# %%
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from pydantic import Field

import gibbs
from gibbs import Conditional, Exponential, Gamma, Joint, Poisson, plots

file = Path(mkdtemp(), "shops.csv")
file.write_text("Shop,Complaints,Open\nA,12,30\nB,3,2\nC,45,60\nD,0,3\nE,20,45\nF,31,28\n")

# %% [markdown]
# ## Start with the joint
#
# Say how the data came about, from the top down. Fields are what you know. An entry with the name of a field is
# observed, and the rest are unknown. `size=` makes an array, and the other distributions broadcast.


# %%
class Shops(gibbs.Model):
    complaints: gibbs.Counts
    days: gibbs.Vector
    a: float = Field(default=2, gt=0)

    same_length = ["complaints", "days"]
    joint = Joint(
        b=lambda: Exponential(rate=0.1),
        theta=lambda a, b, days: Gamma(shape=a, rate=b, size=len(days)),
        complaints=lambda theta, days: Poisson(theta * days),
    )


model = gibbs.from_file(Shops, file, columns={"days": "Open"})
plots.graph(model)

# %% [markdown]
# ## Derive the conditionals
#
# A variable's conditional involves only its own term and those of its children in the graph. For each θ they are
# $\theta^{a-1} e^{-b\theta}$ and $\theta^{y} e^{-t\theta}$. For b they are $e^{-0.1b}$ and, from each of the n shops,
# $b^{a} e^{-b\theta}$. The $b^a$ is easy to lose, since it is a normalising constant while we look at θ.


# %%
class MyShops(Shops):
    conditionals = [
        Conditional("theta", lambda complaints, days, a, b: Gamma(shape=a + complaints, rate=b + days)),
        Conditional("b", lambda theta, a: Gamma(shape=1 + a * len(theta), rate=0.1 + theta.sum())),
    ]


model = gibbs.from_file(MyShops, file, columns={"days": "Open"})
assert gibbs.check(model, rng=1).ok
posterior = gibbs.sample(model, draws=3000, rng=1)
plots.intervals(posterior, "theta")

# %% [markdown]
# ## Ask your question
#
# Any function of the unknowns has a posterior. Shop B has the highest raw rate, but from only two days.

# %%
highest = posterior.probability(lambda theta: theta == theta.max())
for shop, raw, chance in zip("ABCDEF", model.complaints / model.days, highest.value, strict=True):
    print(f"{shop}: raw rate {raw:.2f}, chance of being highest {chance:.2f}")

# %% [markdown]
# ## Does the model fit?
#
# The check says that the sampler matches the model, not that the model matches the world. For that, simulate data
# from the fit, and see whether the real data look unusual among them.

# %%
plots.predictive(posterior, "complaints", np.std)

# %% [markdown]
# ## Exercises
#
# 1. Put the class in `shops.py`, and run `gibbs run shops.py --data shops.csv --column days=Open --report shops.html`.
# 2. Make `a` an unknown with an exponential prior. Why does it need `gibbs.Slice("a")`?
# 3. `gibbs exercise start coin`, then `waiting` and `heights`.
