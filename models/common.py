"""What several of the models share."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

import gibbs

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


def design_matrix(x: Any, intercept: bool) -> Any:
    """`x`, after a first column of ones if an intercept is wanted and it has none."""
    has_ones = np.all(x == 1, axis=0).any()
    return np.column_stack([np.ones(len(x)), x]) if intercept and not has_ones else x
