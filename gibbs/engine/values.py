"""The checks that a value passes before it joins the state."""

import math

import numpy as np

from gibbs.distributions import Distribution
from gibbs.distributions.domains import REAL, Domain
from gibbs.errors import GibbsError, ParameterError, element, show
from gibbs.model.fields import read_only
from gibbs.types import Array, Ints, Shape, Value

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
        raise GibbsError(_misfit(name, array.shape, like.shape))
    domain = REAL if like.dtype.kind == "f" else WHOLE
    if array.dtype.kind == "f" and (index := domain.first_outside(array)) is not None:
        raise ParameterError(
            f"It gave {element(name, index)} = {show(array[index])}, which is not {domain.description}."
        )
    array = array.astype(like.dtype, copy=False)
    return read_only(array) if array.ndim else array.item()


def _misfit(name: str, new: Shape, old: Shape) -> str:
    if not new:
        return (
            f"It gives one value, but `{name}` has {math.prod(old)}. If each element has its own conditional, use the "
            "whole array, as in `y`, and not `y.sum()`. If they all have the same, add size=."
        )
    if not old:
        return (
            f"It gives {math.prod(new)} values, but `{name}` is one number. Add up the terms, as in `y.sum()`; or, if "
            f"`{name}` should be an array, give its entry in the joint size={new[0] if len(new) == 1 else new}."
        )
    return f"It gives an array of shape {new}, but `{name}` has shape {old}. Check each array's length, and any size=."


def take_gaps(value: Array, gaps: Ints) -> Array:
    """The entries that were missing, given their flat positions."""
    return value.ravel()[gaps]


def put_gaps(value: Array, gaps: Ints, entries: Array) -> Array:
    """A copy of `value` with new entries in its gaps."""
    if len(entries) != len(gaps):
        raise ValueError("the distribution fits neither the data's shape nor the number of missing entries")
    new: Array = np.ascontiguousarray(value + entries[0] * 0)  # a copy, in a type that can hold both
    new.ravel()[gaps] = entries
    return new


def keep_observed(new: Array, old: Array, gaps: Ints) -> Array:
    """A step may return the whole variable, but it changes only the gaps."""
    whole = np.asarray(new)
    if whole.shape != old.shape:
        raise ValueError("a step for data with missing entries must return an array of the data's shape")
    return put_gaps(old, gaps, take_gaps(whole, gaps))
