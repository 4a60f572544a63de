"""Field types for arrays, and the one form that data take inside the sampler."""

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Annotated, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from gibbs.errors import element, show
from gibbs.types import Array, Bools


def read_only(array: Array) -> Array:
    """Lock an array against changes in place."""
    array.flags.writeable = False
    return array


def numbers(value: object) -> Array:
    """A fresh bool, int64 or float64 array. None, pandas' NA and masked entries become NaN."""
    if isinstance(value, np.ma.MaskedArray):
        value = np.ma.filled(value.astype(float), np.nan)
    array = np.array(value, order="C")
    if array.dtype == object:
        blank = getattr(sys.modules.get("pandas"), "NA", None)
        cells = [np.nan if cell is None or cell is blank else cell for cell in array.flat]
        array = np.array(cells).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"expected numbers, but got {show(np.asarray(value))}")
    return array.astype({"b": bool, "f": float}.get(array.dtype.kind, np.int64), copy=False)


def as_data(value: object) -> Any:
    """A value as functions see it: a Python number, a read-only array, or something else that can't change."""
    if isinstance(value, Mapping):
        return MappingProxyType({key: as_data(item) for key, item in value.items()})
    if not (isinstance(value, list | tuple | range) or hasattr(value, "__array__")):
        return value
    try:
        array = numbers(value)
    except ValueError:  # text, or rows of different lengths
        if isinstance(value, list | tuple):
            return tuple(as_data(item) for item in value)
        array = np.array(value)
    return read_only(array) if array.ndim else array.item()


def as_input(value: object) -> Any:
    """The same for the result of a derived quantity. A tuple stays one, since it is often a shape."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(as_data, value))
    return value if isinstance(value, np.bool_) else as_data(value)  # so that ~ keeps its meaning


def gaps(value: object) -> Bools | None:
    """Where a value is missing (None or NaN), or None if nothing is."""
    if value is None:
        return np.array(True)
    if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
        mask = np.isnan(value)
        return mask if mask.any() else None
    return None


def refuse_entries(array: Array, bad: Bools, reason: str) -> Array:
    """For a field's validator: refuse the first entry where `bad` is true, naming its line if it came from a file."""
    if bad.any():
        index = tuple(np.argwhere(bad)[0])
        raise BadEntry(reason, index, array[index])
    return array


class BadEntry(ValueError):
    """One entry of an array field is not allowed."""

    def __init__(self, reason: str, index: tuple[int, ...], value: object) -> None:
        super().__init__(f"{reason}, but entry {element('', index)} is {show(value)}")
        self.reason, self.index, self.value = reason, index, value


def _array(value: object, axes: int) -> Array:
    if axes == 2 and isinstance(value, list | tuple) and len({np.shape(row) for row in value}) > 1:
        raise ValueError("every row must have the same length")
    array = numbers(value).astype(float, copy=False)
    if axes == 1 and (array.ndim == 0 or array.shape[1:] == (1,)):
        array = array.reshape(-1)  # one number, or a table with one column
    if array.ndim != axes:
        wanted = "a list of numbers" if axes == 1 else "a table of numbers (a list of rows)"
        raise ValueError(f"expected {wanted}, but got shape {array.shape}")
    refuse_entries(array, np.isinf(array), "values must be finite")
    return read_only(array)


def _counts(value: object) -> Array:
    array = _array(value, 1)
    refuse_entries(array, array < 0, "counts can't be negative")
    refuse_entries(array, array % 1 > 0, "counts must be whole numbers")
    refuse_entries(array, array > 1e15, "counts can't exceed 1e15")
    return array if np.isnan(array).any() else read_only(array.astype(np.int64))


def _any_shape(value: object) -> Array:
    array = numbers(value).astype(float, copy=False)
    return read_only(refuse_entries(array, np.isinf(array), "values must be finite"))


def _integers(value: object) -> Array:
    array = _any_shape(value)
    refuse_entries(array, (array % 1 > 0) | (np.abs(array) > 1e15), "values must be whole numbers, up to 1e15")
    return array if np.isnan(array).any() else read_only(array.astype(np.int64))


class Codes(np.ndarray):
    """Group numbers from 0. `names[j]` is the label of group j."""

    names: tuple[Any, ...] = ()

    def __reduce_ex__(self, _: SupportsIndex) -> tuple[Any, ...]:
        return as_codes, (np.asarray(self), self.names)

    def __deepcopy__(self, _: object) -> Codes:
        return as_codes(self, self.names)


def as_codes(numbers: ArrayLike, names: Iterable[Any]) -> Codes:
    """Group numbers, with their labels."""
    codes = np.array(numbers, np.int64).view(Codes)
    codes.names = tuple(names)
    read_only(codes)
    return codes


class Columns(np.ndarray):
    """A table with `names` for its columns; and a `coding`, if a formula made it. Arithmetic gives plain arrays."""

    names: tuple[str, ...] = ()
    coding: object = None

    def __array_wrap__(self, array: Array, context: object = None, return_scalar: bool = False) -> Array:  # type: ignore[override]
        return np.asarray(array)[()]

    def __reduce_ex__(self, _: SupportsIndex) -> tuple[object, ...]:
        return with_names, (np.asarray(self), self.names, self.coding)

    def __deepcopy__(self, _: object) -> Columns:
        return with_names(self, self.names, self.coding)


def with_names(table: ArrayLike, names: Iterable[str], coding: object = None) -> Columns:
    """A table of numbers, with a name for each column."""
    columns = np.array(table, float).view(Columns)
    columns.names, columns.coding = tuple(names), coding
    read_only(columns)
    return columns


def _matrix(value: object) -> Array:
    array = _array(value, 2)
    names = value.names if isinstance(value, Columns) else tuple(getattr(value, "columns", ()))
    named = names and all(isinstance(name, str) for name in names)
    return with_names(array, names, value.coding if isinstance(value, Columns) else None) if named else array


def _labels(value: object) -> Codes:
    if isinstance(value, Codes) and value.names:
        return value
    labels = np.array(value, object)
    if labels.ndim != 1 or not all(isinstance(label, Hashable) for label in labels[:1]):
        raise ValueError(f"expected a list of labels, but got shape {labels.shape}")
    blank = getattr(sys.modules.get("pandas"), "NA", None)
    numbering: dict[Any, int] = {}
    seen = np.array([numbering.setdefault(label, len(numbering)) for label in labels.tolist()], int)
    absent = np.array([label is None or label is blank or label != label or label == "" for label in numbering], bool)
    refuse_entries(labels, absent[seen], "every observation needs a group label")
    categorical: Any = getattr(value, "array", value)  # of a pandas column
    if getattr(categorical, "ordered", False):
        return as_codes(categorical.codes, categorical.categories.tolist())
    names, codes = np.unique(list(numbering), return_inverse=True)
    return as_codes(codes[seen], names.tolist())


def field_type(convert: Callable[[object], Array]) -> GetPydanticSchema:
    """Tell pydantic to build a field with `convert`, and to write it out as a list."""
    as_list = core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist, when_used="json")
    return GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(convert, serialization=as_list))


# To a type checker these are Any: a default is written as a list, and read back as an array.
Vector = Annotated[Any, field_type(lambda value: _array(value, 1)), "Vector"]
Matrix = Annotated[Any, field_type(_matrix), "Matrix"]
Counts = Annotated[Any, field_type(_counts), "Counts"]
Labels = Annotated[Any, field_type(_labels), "Labels"]
Numbers = Annotated[Any, field_type(_any_shape), "Vector"]
Integers = Annotated[Any, field_type(_integers), "Counts"]
