# %% [markdown]
# # 1. The store assignment
#
# A store had 500 visitors in week one. Nobody counted week two. What can we say about it?
#
# Daily visitors are Poisson(θ), so a week's total is Poisson(7θ). The priors are θ | λ ~ Exponential(rate λ) and
# λ ~ Gamma(shape 2, rate 4). We treat week two as one more unknown, beside θ and λ.
#
# ## Question 1: describe the Gibbs procedure
#
# A Gibbs sampler draws each unknown in turn from its *full conditional*: its distribution given all the others. To
# find one, write the joint density, and keep only the factors that involve that unknown. With y₁ and y₂ for the weeks:
#
# $$p \propto \lambda e^{-4\lambda} \cdot \lambda e^{-\lambda\theta} \cdot \theta^{y_1} e^{-7\theta}
#   \cdot (7\theta)^{y_2} e^{-7\theta} / y_2!$$
#
# The factors in θ are $\theta^{y_1 + y_2} e^{-(\lambda + 14)\theta}$, which is a gamma density. Find the other two on
# paper before you read on. Each goes into the model as a function, whose parameters say what it conditions on.

# %%
import numpy as np
from scipy import stats

import gibbs
from gibbs import Conditional, Exponential, Gamma, Joint, Poisson, plots


class Store(gibbs.Model):
    week1: int = 500

    joint = Joint(
        lam=lambda: Gamma(shape=2, rate=4),
        theta=lambda lam: Exponential(rate=lam),
        week1=lambda theta: Poisson(7 * theta),
        week2=lambda theta: Poisson(7 * theta),
    )
    conditionals = [
        Conditional("theta", lambda week1, week2, lam: Gamma(shape=week1 + week2 + 1, rate=lam + 14)),
        Conditional("lam", lambda theta: Gamma(shape=3, rate=theta + 4)),
        Conditional("week2", lambda theta: Poisson(7 * theta)),
    ]


gibbs.check(Store(), rng=1)

# %% [markdown]
# The check found no slip. Compare your working with the library's, and then run the sampler.

# %%
gibbs.derive(Store())["theta"]

# %%
posterior = gibbs.sample(Store(), rng=1)
plots.marginal(posterior, "week2")
posterior

# %% [markdown]
# ## Questions 2 and 3: estimate week two
#
# An estimate is the decision with the least expected loss. Under squared error that is the posterior mean. The loss
# θ³(θ − d)² cares more about being right when the store is busy, so its rule, E[θ⁴] / E[θ³], is a little higher.
# The exact answers are 498.16 and 501.16.

# %%
squared = posterior.estimate("week2", loss="squared")
theta3 = posterior.estimate("week2", loss="theta3")
assert abs(squared.value - 498.16) < 4 * squared.mcse and abs(theta3.value - 501.16) < 4 * theta3.mcse
squared, theta3

# %% [markdown]
# ### First classic mistake: reporting a draw
#
# It is tempting to finish by drawing one Poisson number from the estimate. That throws away the precision that all
# those sweeps bought. Here are five such "answers", and how often two of them come out in the wrong order.

# %%
rng = np.random.default_rng(1)
print(rng.poisson(squared.value, 5))
print(f"Wrong order: {np.mean(rng.poisson(theta3.value, 10_000) < rng.poisson(squared.value, 10_000)):.0%}")

# %% [markdown]
# ## Question 4: the variance
#
# Three different things go by this name. Say which you mean.

# %%
print(f"Posterior, what we don't know about θ:      {posterior.variance('theta'):.1f}")
print(f"Predictive, with Poisson noise on top:      {posterior.variance('week2'):.0f}")
print(f"Monte Carlo, which more draws would shrink: {squared.mcse**2:.3f}")

# %% [markdown]
# ## Question 5: was week two busier?
#
# ### Second classic mistake: plugging in
#
# Treating an estimate as the truth gives an answer that depends on the loss, and that forgets our doubt about θ. The
# predictive probability averages over that doubt. The gap is small near the centre, and large in the tail.

# %%
for threshold in (500, 550):
    plug_ins = stats.poisson.sf(threshold, [squared.value, theta3.value])
    predictive = posterior.probability(lambda week2, t=threshold: week2 > t)
    print(f"More than {threshold}: plug-in {plug_ins.round(3)}, predictive {predictive:.3f}")
assert predictive.value > 3 * plug_ins[0]

# %% [markdown]
# ## Exercises
#
# 1. Run `Store(week1=5)`. Why do the two estimates differ so much more, in proportion?
# 2. Sum week two out of the joint, and write the collapsed conditional for θ. Check it.
# 3. `gibbs exercise start store_estimates`, and then `store_rush`.
