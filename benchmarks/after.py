"""Time what follows a run, through Python and the command: `python benchmarks/after.py [OBSERVATIONS ...]`.

The model is a regression with a formula. If ArviZ is installed, its LOO is timed on the same draws.
"""

import importlib.util
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from gibbs_models import Regression

import gibbs

FORMULA = "y ~ age + dose * site"


def timed(title, action):
    began = time.perf_counter()
    result = action()
    print(f"  {title:42}{time.perf_counter() - began:8.2f} s", flush=True)
    return result


def arviz_loo(posterior):
    import arviz
    import xarray

    def group(name, x):
        return xarray.Dataset({name: (("chain", "draw", f"{name}_dim_0"), x)})

    logs = timed("log_likelihood", posterior.log_likelihood)
    tree = xarray.DataTree.from_dict(
        {"posterior": group("beta", posterior["beta"]), "log_likelihood": group("y", logs)}
    )
    data = arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree
    timed(f"ArviZ {arviz.__version__}'s loo, given that array", lambda: arviz.loo(data))


def measure(n, folder):
    rng, draws = np.random.default_rng(1), 10_000 if n <= 1000 else 250
    table = pd.DataFrame({"age": rng.normal(50, 9, n), "dose": rng.random(n), "site": rng.choice(list("abc"), n)})
    table["y"] = 0.1 * table.age + table.dose * (table.site == "a") + rng.normal(size=n)
    table.to_csv(folder / "in.csv", index=False)
    print(f"{n:,} observations, {4 * draws:,} draws")
    model = gibbs.from_formula(Regression, FORMULA, table)
    gibbs.sample(model, draws=100, burn=10, compile=True)  # compiles
    gibbs.sample(Regression(), draws=100, burn=10, compile=False).loo()  # imports
    posterior = timed("sample", lambda: gibbs.sample(model, draws=draws, rng=1, compile=True))
    timed("summary", posterior.summary)
    for name in ("loo", "waic", "dic", "evidence", "prior_sensitivity"):
        timed(name, getattr(posterior, name))
    timed("evidence by bridge sampling", lambda: posterior.evidence("bridge"))
    timed("predict 10 cases", lambda: posterior.predict("y", table[:10]))
    timed(f"predict {n:,} cases", lambda: posterior.predict("y", table))
    timed("prior_predictive", lambda: gibbs.prior_predictive(model, "y", rng=1))
    timed("to_arviz", posterior.to_arviz)
    timed("save", lambda: posterior.save(folder / "run.nc"))
    if importlib.util.find_spec("arviz"):
        arviz_loo(posterior)

    fit = ["regression", "--data", "in.csv", "--formula", FORMULA, "--draws", str(draws), "--seed", "1"]
    for title, words in {
        "gibbs run": ["run", *fit],
        "gibbs run --evidence": ["run", *fit, "--evidence"],
        "gibbs run --predict": ["run", *fit, "--predict", "in.csv"],
        "gibbs compare, with two formulas": ["compare", *fit, "--formula", "y ~ age"],
        "gibbs compare, of a saved run": ["compare", "run.nc"],
    }.items():
        command = [sys.executable, "-m", "gibbs", *words]
        timed(title, lambda command=command: subprocess.run(command, cwd=folder, check=True, capture_output=True))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for size in map(int, sys.argv[1:] or [100, 100_000]):
        with tempfile.TemporaryDirectory() as temporary:
            measure(size, Path(temporary))
