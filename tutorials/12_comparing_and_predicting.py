# %% [markdown]
# # 12. Comparing and predicting
#
# What goes with a state's crime rate? The data are 47 US states in 1960, on log scales (Ehrlich 1973): spending on the
# police, inequality, schooling and the size of the population.

# %%
from importlib.resources import files

import numpy as np
import pandas as pd
from gibbs_models import Regression

import gibbs
from gibbs import plots

crime = pd.read_csv(files("gibbs_models") / "data/crime.csv")
formulas = ["y ~ Po1", "y ~ Po1 + Ineq + Ed", "y ~ Po1 + Ineq + Ed + Pop"]
runs = {
    formula: gibbs.sample(gibbs.from_formula(Regression, formula, crime), draws=1000, burn=100, rng=1, compile=False)
    for formula in formulas
}

# %% [markdown]
# ## Which predicts better?
#
# A larger model always fits the data that it has seen more closely. Leave-one-out cross-validation (LOO) asks instead
# how well each state is predicted from the other 46. It needs no new runs: it reweights the draws that we have.

# %%
table = gibbs.compare(runs)
assert table.index[-1] == "y ~ Po1"
plots.comparison(table)
table

# %% [markdown]
# A difference of less than two standard errors decides nothing. So inequality and schooling earn their place, while
# the population makes no difference either way.
#
# The Bayes factor answers another question: how likely were these data under each model's *prior*? It is a ratio of two
# such *evidences*. It charges for each coefficient, and the more so the wider its prior is. So it prefers
# the model without the population, and widening the priors lowers the evidence. LOO hardly notices the width.

# %%
for width in (10, 1000):
    model = gibbs.from_formula(Regression, formulas[1], crime).replace(sd0=width)
    run = gibbs.sample(model, draws=1000, burn=100, rng=1, compile=False)
    print(f"Prior sd {width:4}: LOO {run.loo().value:.1f}, log evidence {run.evidence().value:.1f}")

# %% [markdown]
# ## Predicting
#
# The best of some bad models is still bad, so first see whether data from the model look like ours.

# %%
posterior = runs[formulas[1]]
plots.predictive(posterior, "y")

# %% [markdown]
# A prediction for a new state has two sources of doubt: the coefficients, and the state's own noise. The band has both.

# %%
typical = {"Po1": crime.Po1.mean(), "Ed": crime.Ed.mean()}
plots.band(posterior, "y", typical | {"Ineq": np.linspace(crime.Ineq.min(), crime.Ineq.max(), 30)})
posterior.predict("y", typical | {"Ineq": [crime.Ineq.min(), crime.Ineq.max()]})

# %% [markdown]
# Predictions are draws like any others, so a loss turns them into a decision. These are associations: they don't say
# that spending on the police raises crime.

# %%
rate = np.exp(posterior.predictive("y", data=typical | {"Ineq": [crime.Ineq.max()]}))
posterior.estimate(rate, "squared"), posterior.estimate(rate, "absolute")

# %% [markdown]
# ## Exercises
#
# 1. Why do those two estimates differ?
# 2. Find the state with the lowest `posterior.loo().pointwise`. What is odd about it?
# 3. `gibbs exercise start evidence`, and then `next_midge`.
