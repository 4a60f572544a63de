# %% [markdown]
# # 13. Coming from JAGS
#
# A BUGS or JAGS file runs as it is. Ten pumps at a power plant ran for different times, and failed at different rates
# (Gaver and O'Muircheartaigh 1987). Here are a model and its data, with times in thousands of hours.

# %%
import tempfile
from pathlib import Path

import gibbs
from gibbs import plots

folder = Path(tempfile.mkdtemp())
(folder / "pumps.bug").write_text("""
model {
  for (i in 1:N) {
    failures[i] ~ dpois(rate[i] * time[i])
    rate[i] ~ dgamma(shape, inv.scale)
  }
  shape ~ dexp(1)
  inv.scale ~ dgamma(0.1, 1)
  new.rate ~ dgamma(shape, inv.scale)
}""")
(folder / "pumps.R").write_text("""
list(N = 10, failures = c(5, 1, 5, 14, 3, 19, 1, 1, 4, 22),
     time = c(94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5))""")
model = gibbs.from_bugs(folder / "pumps.bug", data=folder / "pumps.R")
posterior = gibbs.sample(model, draws=1000, burn=300, rng=1, compile=False)
assert abs(posterior.mean("shape").value - 0.697) < 0.05  # by quadrature
posterior

# %% [markdown]
# There is no `monitor`, no `adapt` and no starting value. Dots in names have become underscores, and elements count
# from 1, as in the file.

# %%
plots.intervals(posterior, "rate")

# %% [markdown]
# ## What JAGS doesn't show
#
# The conditionals, with their working. No data depend on `new_rate`, so the plan draws it last.

# %%
gibbs.derive(model)

# %% [markdown]
# The file has become an ordinary model. `gibbs translate` prints it as Python, to keep and edit. Loops are gone, and
# each distribution names its arguments: nobody need remember that the second one of `dgamma` is a rate, or that of
# `dnorm` a precision.

# %%
import subprocess
import sys

command = [sys.executable, "-m", "gibbs", "translate", "pumps.bug", "--data", "pumps.R"]
print(subprocess.check_output(command, cwd=folder, encoding="utf-8"))

# %% [markdown]
# So everything in the other tutorials applies. How many spares should a new pump have for 1,000 hours, if running short
# is nine times as bad as a spare left over? That asks for the 90% quantile, where an 80% interval ends.

# %%
plots.marginal(posterior, "new_rate")
posterior.interval("new_rate", level=0.8)

# %% [markdown]
# ## Exercises
#
# 1. That interval is for the rate. Add `new.failures ~ dpois(new.rate)` to the file, and answer the question itself.
# 2. Change `1:N` to `1:11`, and read the error.
# 3. `gibbs exercise start precision`.
