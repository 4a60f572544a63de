"""Names for the kinds of value that the library passes around."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]  # of truth values, integers or floats
type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]
type Value = float | Array  # of a variable or a parameter
type Several = tuple[Value, ...]  # of some variables, in order
type Shape = tuple[int, ...]
type Rng = np.random.Generator
type Values = dict[str, Any]  # by name. A model's fields may be of any type
type Arrays = dict[str, Array]
type Seed = int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | Rng | None


def signature(function: Callable[..., object]) -> inspect.Signature:
    """A user's function's parameters. Its annotations may name types that were never imported."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)
