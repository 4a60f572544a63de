"""`Model` and `Joint`: what a user writes."""

import inspect
from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from html import escape
from typing import Any, ClassVar, Self

import numpy as np
import pydantic

from gibbs.errors import GibbsError, show, suggest
from gibbs.model.fields import as_data, gaps


class Joint:
    """The joint distribution: one function a variable, whose parameter names are that variable's parents.

    An entry returns a distribution, a `Factor`, or a plain value (a derived quantity). An entry that has
    the name of a field is observed. The order of the entries doesn't matter.
    """

    def __init__(self, /, **entries: Callable[..., Any]) -> None:
        parents = {}
        for name, function in entries.items():
            if not callable(function):
                raise GibbsError(f"The joint's entry `{name}` must be a function: write {name}=lambda: ...")
            parents[name] = [parent for parent in inspect.signature(function).parameters if parent in entries]
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            raise GibbsError(
                f"The joint goes in a circle: {' → '.join(error.args[1])}. Give each variable a prior of its "
                "own, and put a term that links them in another entry, as a Factor."
            ) from None
        self.entries: dict[str, Callable[..., Any]] = {}  # parents first, and otherwise as written

        def add(name: str) -> None:
            if name not in self.entries:
                for parent in parents[name]:
                    add(parent)
                self.entries[name] = entries[name]

        for name in entries:
            add(name)

    def replace(self, /, **entries: Callable[..., Any]) -> "Joint":
        """A joint with these entries added or replaced."""
        return Joint(**self.entries | entries)

    def __repr__(self) -> str:
        return f"Joint({', '.join(self.entries)})"


class Model(pydantic.BaseModel):
    """A Bayesian model. Its fields are the data and hyperparameters, validated and frozen.

    A subclass sets `joint` and `conditionals`, each a class attribute or a property. It may also set `keep`,
    the variables stored by default, and `same_length`, the fields that are columns of one table; and define
    `start(self, rng)` and `answers(self, posterior)`.
    """

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", validate_default=True, arbitrary_types_allowed=True)

    joint: ClassVar[Any] = None
    conditionals: ClassVar[Any] = None
    keep: ClassVar[Any] = None
    same_length: ClassVar[Sequence[str]] = ()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _only_known_fields(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"{cls.__name__} has no field `{name}`. {suggest(name, cls.model_fields)}")
        return given

    @pydantic.model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        lengths = {name: len(getattr(self, name)) for name in self.same_length}
        if len(set(lengths.values())) > 1 or 0 in lengths.values():
            listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise ValueError(f"these need the same number of rows, at least one, but {listed}")
        return self

    def replace(self, /, **fields: Any) -> Self:
        """The same model with other values in some fields."""
        return type(self)(**field_values(self) | fields)

    def _repr_html_(self) -> str:
        lines = [(type(self).__doc__ or "").strip().partition("\n")[0], *describe_fields(self)]
        return f"<p><b>{escape(type(self).__name__)}</b><br>{'<br>'.join(map(escape, filter(None, lines)))}</p>"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(same(v, getattr(other, k)) for k, v in field_values(self).items())

    def __hash__(self) -> int:
        return hash(type(self))


def same(a: Any, b: Any) -> bool:
    """Whether two values are equal, counting NaN as equal to NaN."""
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return len(a) == len(b) and all(map(same, a, b))
    return np.shape(a) == np.shape(b) and bool(np.all((a == b) | ((a != a) & (b != b))))


def field_values(model: Model) -> dict[str, Any]:
    """Each field's value."""
    return {name: getattr(model, name) for name in type(model).model_fields}


def describe_invalid(error: pydantic.ValidationError) -> str:
    """Pydantic's complaints, one line each."""
    lines = []
    for problem in error.errors():
        field = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            lines.append(f"{field} has no default. Give it with --set {field}=VALUE or --data FILE.")
        elif problem["type"] == "value_error":
            lines.append(f"{field + ': ' if field else ''}{problem['ctx']['error']}")
        else:
            lines.append(f"{field}: {problem['msg']}, but it is {show(problem['input'])}.")
    return "\n".join(lines)


def describe_fields(model: Model) -> list[str]:
    """The hyperparameters and the size of the data, so that a reader sees what was fitted; then any group names."""
    parts, legends = [], []
    for name, value in field_values(model).items():
        data = as_data(value)
        if isinstance(data, np.ndarray) and data.size > 4:
            missing = gaps(data)
            blanks = "" if missing is None else f", {missing.sum():,} missing"
            parts.append(f"{name} ({' × '.join(f'{n:,}' for n in data.shape)} values{blanks})")
        else:
            parts.append(f"{name}={show(data)}")
        labels = getattr(value, "names", ())
        if labels and list(labels) != list(range(len(labels))):
            listed = ", ".join(f"{i} = {label}" for i, label in enumerate(labels[:8]))
            legends.append(f"Numbering of {name}: {listed}{', ... in sorted order' * (len(labels) > 8)}")
    return [f"With {', '.join(parts)}"] * bool(parts) + legends
