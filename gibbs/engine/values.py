"""The checks that a value passes before it joins the state."""

import numpy as np

from gibbs.distributions import Distribution
from gibbs.distributions.domains import REAL, Domain
from gibbs.errors import GibbsError, ParameterError, element, show
from gibbs.model.fields import read_only
from gibbs.types import Array, Ints, Value

WHOLE = Domain("a whole number", -9e18, 9e18, whole=True)  # 64-bit integers end at 9.2e18


def accept(new: object, old: Value, name: str) -> Value:
    """A variable's new value, once it is known to be finite and of the old one's shape and type."""
    if type(old) is float and isinstance(new, float) and REAL.holds(new):
        return float(new)
    if type(old) is int and type(new) is int and WHOLE.holds(new):
        return new
    if isinstance(new, Distribution) or hasattr(new, "rvs"):
        raise GibbsError("It returned a distribution, not a value. Use Conditional for a distribution.")
    array, like = np.array(new, order="C"), np.asarray(old)
    if array.dtype.kind not in "biuf":
        raise GibbsError(f"It gave `{name}` the value {show(new)}, which is not a number.")
    if array.shape != like.shape:
        raise GibbsError(
            f"It gave `{name}` a value of shape {array.shape}, but `{name}` has shape {like.shape}. "
            "A distribution's shape comes from its parameters, or from size=."
        )
    domain = REAL if like.dtype.kind == "f" else WHOLE
    if array.dtype.kind == "f" and (index := domain.first_outside(array)) is not None:
        raise ParameterError(
            f"It gave {element(name, index)} = {show(array[index])}, which is not {domain.description}."
        )
    array = array.astype(like.dtype, copy=False)
    return read_only(array) if array.ndim else array.item()


def take_gaps(value: Array, gaps: Ints) -> Array:
    """The entries that were missing, given their flat positions."""
    return value.ravel()[gaps]


def put_gaps(value: Array, gaps: Ints, entries: Array) -> Array:
    """A copy of `value` with new entries in its gaps."""
    if len(entries) != len(gaps):
        raise ValueError("the distribution fits neither the data's shape nor the number of missing entries")
    flat: Array = value.ravel() + entries[0] * 0  # a copy, in a type that can hold both
    flat[gaps] = entries
    return flat.reshape(value.shape)


def keep_observed(new: Array, old: Array, gaps: Ints) -> Array:
    """A step may return the whole variable, but it changes only the gaps."""
    whole = np.asarray(new)
    if whole.shape != old.shape:
        raise ValueError("a step for data with missing entries must return an array of the data's shape")
    return put_gaps(old, gaps, take_gaps(whole, gaps))
