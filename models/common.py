"""What several of the models share."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

import gibbs

WIDE = 2.5  # a weakly informative prior's sd, in sds of the data, as in rstanarm

Real = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Positives = Annotated[
    gibbs.Vector, AfterValidator(lambda x: gibbs.refuse_entries(x, x <= 0, "values must be positive"))
]
Flags = Annotated[gibbs.Counts, AfterValidator(lambda x: gibbs.refuse_entries(x, x > 1, "values must be 0 or 1"))]


def shipped(file: str, columns: int | range) -> Any:
    """A default that is read from a file in `data/`, when it is needed."""
    path = Path(__file__).with_name("data") / file
    return Field(default_factory=lambda: np.loadtxt(path, delimiter=",", skiprows=1, usecols=columns))


def spread_of(values: gibbs.Vector) -> float:
    """The standard deviation of those present; or their size if they are all alike; or else 1."""
    present = values[~np.isnan(values)]
    if len(present) and np.ptp(present) > 0:
        return float(np.std(present))
    return float(np.abs(present).max(initial=0)) or 1.0


def prior_for_a_mean(model: gibbs.Model, y: gibbs.Vector, mu0: float) -> dict[str, float]:
    """A normal prior that is centred on the data, unless mu0 was set, and covers them 2.5 times over."""
    middle = float(np.nanmean(y)) if not np.isnan(y).all() else mu0
    mu0 = mu0 if model.is_set("mu0") else middle
    return {"mu0": mu0, "sd0": WIDE * float(np.hypot(spread_of(y), middle - mu0))}
