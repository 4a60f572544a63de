"""What several of the models share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, model_validator

import gibbs

WIDE = 2.5  # a weakly informative prior's sd, in sds of the data, as in rstanarm

Real = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Positives = Annotated[
    gibbs.Vector, AfterValidator(lambda x: gibbs.refuse_entries(x, x <= 0, "values must be positive"))
]
Flags = Annotated[gibbs.Counts, AfterValidator(lambda x: gibbs.refuse_entries(x, x > 1, "values must be 0 or 1"))]
Complete = AfterValidator(
    lambda x: gibbs.refuse_entries(x, np.isnan(x), "a value can't be missing here: fill it in or drop the row")
)


def read(file: str, columns: int | range, kind: type = float) -> gibbs.Matrix:
    """Columns of a file in `data/`."""
    return np.loadtxt(Path(__file__).with_name("data") / file, kind, delimiter=",", skiprows=1, usecols=columns)


def shipped(file: str, columns: int | range, kind: type = float) -> Any:
    """A default that is read from a file in `data/`, when it is needed."""
    return Field(default_factory=lambda: read(file, columns, kind))


def optional_columns(columns: Callable[[], dict[str, object]]) -> object:
    """A validator that fills in columns which the shipped data have, and which other data need not.

    Once all the `same_length` fields are the user's own, these fields keep their declared defaults instead.
    """

    def fill(cls: type[gibbs.Model], /, given: object, build: Callable[[object], gibbs.Model]) -> gibbs.Model:
        if not isinstance(given, dict):
            return build(given)
        is_set = cls.model_construct(**given).is_set
        own = all(map(is_set, cls.same_length))
        filled = {} if own else {name: value for name, value in columns().items() if not is_set(name)}
        model = build(filled | given)
        model.model_fields_set.difference_update(filled)  # so that `replace` doesn't carry them to other data
        return model

    return model_validator(mode="wrap")(fill)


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
