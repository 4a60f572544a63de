"""Names for the kinds of value that the library passes around."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # of truth values, integers or floats
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Value: TypeAlias = float | Array  # of a variable or a parameter
Several: TypeAlias = tuple[Value, ...]  # of some variables, in order
Shape: TypeAlias = tuple[int, ...]
Rng: TypeAlias = np.random.Generator
Values: TypeAlias = dict[str, Any]  # by name. A model's fields may be of any type
Arrays: TypeAlias = dict[str, Array]
Seed: TypeAlias = int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | Rng | None
