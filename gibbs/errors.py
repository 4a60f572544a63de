"""The errors and warnings that gibbs raises."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np


class GibbsError(ValueError):
    """Something in the model, the data or the settings needs changing. The message says what."""


class ParameterError(GibbsError):
    """A distribution was given a parameter outside its range."""


class MissingError(GibbsError):
    """Data have a gap, and no distribution to impute it from."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class SpellingError(GibbsError, TypeError):
    """A distribution was called with missing, unknown or ambiguous arguments."""


class SamplingError(GibbsError):
    """A step failed. The message names the step, the chain, the iteration and the inputs."""


class CompileError(GibbsError):
    """A function can't be compiled, or would give another answer if it were."""


class CompileWarning(UserWarning):
    """The run stays in Python, because a function can't be compiled."""


class ConvergenceWarning(UserWarning):
    """The draws may not represent the posterior."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or else lists them all."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"Known names: {', '.join(names) or 'none'}."


def show(value: Any, most: int = 8) -> str:
    """A value, short enough for a message."""
    if isinstance(value, np.ndarray) and value.ndim:
        text = np.array2string(value, threshold=most, edgeitems=2, precision=6, separator=", ")
        return " ".join(text.split()) + (f" (shape {value.shape})" if value.size > most else "")
    if isinstance(value, np.ndarray | np.generic):
        value = value.item()
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


def element(name: str, index: Iterable[int]) -> str:
    """The label of one element of a variable: `theta[2]`, or `theta` for a scalar."""
    inside = ", ".join(str(i) for i in index)
    return f"{name}[{inside}]" if inside else name
