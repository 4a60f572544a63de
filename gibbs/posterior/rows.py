"""Adding the rows of new cases to the end of a model's fields."""

from collections.abc import Iterable, Mapping
from typing import Annotated

import numpy as np
import pydantic

from gibbs.errors import GibbsError, element, show, suggest
from gibbs.model.fields import BadEntry, Codes, Columns, as_codes, as_data, gaps, numbers
from gibbs.model.formula import Function
from gibbs.model.model import Model, field_values
from gibbs.reading.formulas import Table, as_columns, codings
from gibbs.types import Array, Values

STATISTICS: tuple[Function, ...] = (np.mean, np.std, np.var, np.min, np.max, np.ptp, np.median, np.quantile)
STATISTICS += (np.nanmean, np.nanstd, np.average, np.percentile)


def as_fields(model: Model, table: Table) -> Values:
    """The values in a table, each in its field's form. A matrix may come as its columns, or those of its formula."""
    columns, fields, used = as_columns(table), field_values(model), set[str]()
    used.update(
        renamed := {one: name for name, one in model._columns.items() if one in columns and name not in columns}
    )
    given = {name: x for name, x in columns.items() if name in fields} | {n: columns[one] for one, n in renamed.items()}
    for name, x in ((name, x) for name, x in fields.items() if isinstance(x, Columns)):
        coding, inside = codings(model).get(name), hasattr(given.get(name), "keys")
        own, parts = as_columns(given[name]) if inside else columns, coding.levels if coding else x.names
        if (inside or name not in given or name in parts) and own.keys() & parts and np.ndim(own.get(name, 0)) < 2:
            for absent in (part for part in parts if part not in own):
                raise GibbsError(f"The new cases need a column `{absent}`, as the data had.")
            given[name] = coding.coded(own) if coding else _side_by_side([own[part] for part in parts])
            used.update(parts)
    for name in columns.keys() - given.keys() - used if not (given and hasattr(table, "columns")) else ():
        known = [*fields, *(part for coding in codings(model).values() for part in coding.levels)]
        raise GibbsError(f"{type(model).__name__} has no field `{name}`. {suggest(name, known)}")
    return {name: _like(name, x, fields[name]) for name, x in given.items()}


def _side_by_side(columns: list[object]) -> Array:
    try:
        return np.column_stack(np.broadcast_arrays(*map(numbers, columns)))
    except ValueError as error:
        raise GibbsError(f"The new cases' columns must be lists of numbers, of one length: {error}") from error


def _like(name: str, new: Array, old: Array) -> object:
    if isinstance(old, Codes):
        return np.array(new.names, object)[new] if isinstance(new, Codes) else np.atleast_1d(np.array(new, object))
    if not np.ndim(old):
        return as_data(new)
    try:
        x, row = numbers(new), np.shape(old)[1:]
    except ValueError as error:
        raise GibbsError(f"The new `{name}`: {error}.") from error
    if x.shape[1:] != row and not (x.shape == row or (np.prod(row) == 1 and x.size == len(x))):
        raise GibbsError(f"Each row of `{name}` has shape {row}, but the new `{name}` has shape {x.shape}.")
    return x.reshape(-1, *row)


def appended(model: Model, name: str, new: Array, n: int, m: int) -> Array:
    """A field's n rows, and then m more. One value serves for all the rows on its side."""
    old = getattr(model, name)
    if isinstance(old, Codes):
        return _more_labels(name, old, np.broadcast_to(new, m))
    if (blank := gaps(new)) is not None:
        raise GibbsError(f"The new `{element(name, np.argwhere(blank)[0])}` is missing. Fill it in, or drop the row.")
    both = np.concatenate([np.broadcast_to(x, (size, *np.shape(old)[1:])) for x, size in ((as_data(old), n), (new, m))])
    info = type(model).model_fields[name]
    if not isinstance(old, np.ndarray):
        return as_data(both)
    try:
        kind = Annotated[info.annotation, None, *info.metadata]  # type: ignore[name-defined]
        return pydantic.TypeAdapter(kind, config={"arbitrary_types_allowed": True}).validate_python(both)
    except pydantic.ValidationError as error:
        bad = (problem := error.errors()[0]).get("ctx", {}).get("error")
        if isinstance(bad, BadEntry):
            problem["msg"] = f"{bad.reason}, but row {bad.index[0] - n + 1} has {show(bad.value)}"
        raise GibbsError(f"The new `{name}`: {problem['msg']}.") from error


def _more_labels(name: str, old: Codes, labels: Array) -> Codes:
    """The known groups keep their numbers, and new ones follow."""

    def text(label: object) -> str:
        return str(int(label) if isinstance(label, float) and label.is_integer() else label).strip()

    numbering = {text(label): j for j, label in enumerate(old.names)}
    folded = {label.casefold(): label for label in numbering}
    for label in map(text, labels):
        if label in ("", "None", "nan", "<NA>") and label not in numbering:
            raise GibbsError(f"Every new case needs a label in `{name}`. For a new group, make one up.")
        if label not in numbering and label.casefold() in folded:
            raise GibbsError(
                f"`{label}` is nearly the group `{folded[label.casefold()]}`. Make them match, or differ more."
            )
        numbering.setdefault(label, len(numbering))
    return as_codes([*old, *(numbering[text(label)] for label in labels)], numbering)


def keeping_statistics(old: int, total: int) -> Function:
    """A function that marks arrays of `total` rows, so that their means and spreads are those of the `old` ones.

    `x - x.mean()` then centres the new rows just as it did the data.
    """

    class Marked(np.ndarray):
        def __array_function__(
            self, function: Function, _: object, args: Iterable[object], options: Mapping[str, object]
        ) -> object:
            x, *others = map(plain, args)
            axis = options.get("axis", others[0] if others and isinstance(others[0], int) else None)
            if function in STATISTICS and axis in (None, 0) and isinstance(x, np.ndarray) and x.shape[:1] == (total,):
                return function(x[:old], *others, **options)
            return mark(function(x, *others, **{name: plain(value) for name, value in options.items()}))

    for statistic in STATISTICS[:5]:
        setattr(Marked, statistic.__name__, lambda *args, f=statistic, **options: f(*args, **options))

    def plain(x: object) -> object:
        if isinstance(x, tuple | list):
            return type(x)(map(plain, x))
        return np.asarray(x) if isinstance(x, Marked) else x

    def mark(x: object) -> object:
        return x.view(Marked) if isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.shape[:1] == (total,) else x

    return mark
