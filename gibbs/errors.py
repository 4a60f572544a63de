"""The errors and warnings that gibbs raises."""

from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches

import numpy as np

from gibbs.cures import cure, users_line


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

    def locate(self, chain: int, iteration: int) -> None:
        """Add the place, which the step itself doesn't know."""
        self.args = (str(self).replace(" failed.", f" failed in chain {chain}, iteration {iteration}.", 1),)


class CompileError(GibbsError):
    """A function can't be compiled, or would give another answer if it were."""


class CompileWarning(UserWarning):
    """The run stays in Python, because a function can't be compiled."""


class ConvergenceWarning(UserWarning):
    """The draws may not represent the posterior."""


BAD_LUCK = (ParameterError, ArithmeticError, np.linalg.LinAlgError)  # errors that other values might avoid


class Later:
    """A message that is written only if it is read. A search meets thousands of errors, and shows at most one."""

    def __init__(self, write: Callable[[], str]) -> None:
        self.write = write

    def __repr__(self) -> str:
        return self.write()

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self.write(),)


def reason(error: BaseException, known: Collection[str] = ()) -> str:
    """An error as a sentence, with a remedy where we know one, and the user's line. `known` are the model's names."""
    if isinstance(error, GibbsError):
        return str(error)
    if "read-only" in str(error):
        return "It changes its input in place, as `y -= mu` does. Make a new array: `y - mu` or `y.copy()`."
    if "bitwise_xor" in str(error) or "for ^" in str(error):
        return "It uses ^, which is not a power in Python. Write x**2."
    said = f"{type(error).__name__}: {str(error).strip().rstrip('.')}."
    return " ".join(filter(None, [said, cure(error, known), users_line(error)]))


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or else lists them all."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"Known names: {', '.join(names) or 'none'}."


def show(value: object, most: int = 8) -> str:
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


def no_start_worked(problem: GibbsError, has_start: bool) -> GibbsError:
    """The error that the last try ended in, with the remedy added."""
    remedy = "change" if has_start else "give"
    problem.args = (f"{problem}\nNo start that was tried worked. If the model is right, {remedy} start=.",)
    return problem
