"""`Model` and `Joint`: what a user writes."""

import itertools
from annotationlib import Format, get_annotations
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from html import escape
from typing import Any, ClassVar, Self

import numpy as np
import pydantic

from gibbs.errors import GibbsError, show, suggest
from gibbs.model.declaring import Declared
from gibbs.model.fields import Codes, as_data, gaps, read_only
from gibbs.model.formula import Function, only_measures
from gibbs.model.markov import Markov
from gibbs.types import Values, signature


class Joint:
    """The joint distribution: one function a variable, whose parameter names are that variable's parents.

    An entry returns a distribution, a `Factor`, or a plain value (a derived quantity). An entry that has
    the name of a field is observed. For a sequence, the entry is a `Markov`.
    The order of the entries doesn't matter.
    """

    def __init__(self, /, **entries: Function | Markov) -> None:
        parents = {}
        for name, function in entries.items():
            if not (isinstance(function, Markov) or callable(function)):
                raise GibbsError(f"The joint's entry `{name}` must be a function: write {name}=lambda: ...")
            reads = function.parameters if isinstance(function, Markov) else signature(function).parameters
            parents[name] = [parent for parent in reads if parent in entries]
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            raise GibbsError(_about_a_circle(error.args[1], entries)) from None
        self.entries: dict[str, Function | Markov] = {}  # parents first, and otherwise as written

        def add(name: str) -> None:
            if name not in self.entries:
                for parent in parents[name]:
                    add(parent)
                self.entries[name] = entries[name]

        for name in entries:
            add(name)

    def replace(self, /, **entries: Function | Markov) -> Joint:
        """A joint with these entries added or replaced."""
        return Joint(**self.entries | entries)

    def __repr__(self) -> str:
        return f"Joint({', '.join(self.entries)})"


def _about_a_circle(circle: list[str], entries: dict[str, Function | Markov]) -> str:
    for parent, child in itertools.pairwise(circle):
        if not isinstance(entry := entries[child], Markov) and only_measures(entry, parent):
            return (
                f"`{child}` reads `{parent}` for its length, but `{parent}` depends on `{child}`. Put the length in a "
                f"property of the model, and write `n` in that entry, in place of `{parent}` and of its length:\n"
                f"    @property\n    def n(self):\n        return len(self.{parent})"
            )
    return (
        f"The joint goes in a circle: {' → '.join(circle)}. Give each variable a prior of its own, and put a term "
        "that links them in another entry, as a Factor. If each element depends on the one before, write "
        "Markov(first=..., step=lambda previous: ..., length=...). If an entry needs its own data, as for a bound, "
        "read them through a property."
    )


class Model(Declared):
    """A Bayesian model. Its fields are the data and hyperparameters, validated and frozen.

    A subclass sets `joint` and `conditionals`, each a class attribute or a property. It may also set `keep`,
    the variables stored by default, and `same_length`, the fields that are columns of one table; and define
    `default_priors(self)`, `start(self, rng)` and `answers(self, posterior)`.
    """

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", validate_default=True, arbitrary_types_allowed=True)

    joint: ClassVar[Any] = None
    conditionals: ClassVar[Any] = None
    keep: ClassVar[Any] = None
    same_length: ClassVar[Sequence[str]] = ()
    first_index: ClassVar[int] = 0  # what summaries and targets count an array's elements from
    _chosen: tuple[str, ...] = ()  # the fields that `default_priors` filled
    _columns: dict[str, str] = {}  # for a field that was read from a column, its name there

    @pydantic.model_validator(mode="before")
    @classmethod
    def _only_known_fields(cls, given: object) -> object:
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

    @pydantic.model_validator(mode="after")
    def _choose_priors(self) -> Self:
        """Fill the fields that nobody set from `default_priors`, unless the data are those that came with it."""
        owner = next((cls for cls in type(self).__mro__ if "default_priors" in vars(cls)), None)
        if owner is None or not issubclass(owner, Model):
            return self
        data = [name for name in self.same_length if name in owner.model_fields]
        if data and all(not self.is_set(name) or _is_default(owner, name, getattr(self, name)) for name in data):
            return self
        with np.errstate(all="ignore"):
            priors = vars(owner)["default_priors"](self)
        for name in set(priors) - set(type(self).model_fields):
            raise ValueError(
                f"default_priors gives `{name}`, which is not a field. {suggest(name, field_values(self))}"
            )
        self._chosen = tuple(name for name in priors if not self.is_set(name))
        self.__dict__.update({name: as_data(priors[name]) for name in self._chosen})
        return self

    def is_set(self, name: str) -> bool:
        """Whether a field was given a value: as an argument, or as a new default in a subclass."""
        declaring = [cls for cls in type(self).__mro__ if name in get_annotations(cls, format=Format.FORWARDREF)]
        return name in self.model_fields_set or len(declaring) > 1

    def replace(self, /, **fields: object) -> Self:
        """The same model with other values in some fields. Priors that nobody set follow the new data."""
        kept = field_values(self)
        if hasattr(self, "default_priors"):
            kept = {name: value for name, value in kept.items() if name in self.model_fields_set}
        return type(self)(**kept | fields)

    def _repr_html_(self) -> str:
        lines = [(type(self).__doc__ or "").strip().partition("\n")[0], *describe_fields(self)]
        return f"<p><b>{escape(type(self).__name__)}</b><br>{'<br>'.join(map(escape, filter(None, lines)))}</p>"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(same(v, getattr(other, k)) for k, v in field_values(self).items())

    def __hash__(self) -> int:
        return hash(type(self))

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return super().__deepcopy__(memo)._locked()

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        self._locked()

    def _locked(self) -> Self:
        """NumPy's copies of read-only arrays are writable."""
        for value in field_values(self).values():
            if isinstance(value, np.ndarray):
                read_only(value)
        return self


def same(a: Any, b: Any) -> bool:
    """Whether two values are equal, counting NaN as equal to NaN."""
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return len(a) == len(b) and all(map(same, a, b, strict=True))
    return np.shape(a) == np.shape(b) and bool(np.all((a == b) | ((a != a) & (b != b))))


def field_values(model: Model) -> Values:
    """Each field's value."""
    return {name: getattr(model, name) for name in type(model).model_fields}


def chosen_priors(model: Model) -> Values:
    """The fields that the model's `default_priors` filled, with their values."""
    return {name: getattr(model, name) for name in model._chosen}


def _is_default(cls: type[Model], name: str, value: object) -> bool:
    info = cls.model_fields[name]
    if info.is_required():
        return False
    default = as_data(info.get_default(call_default_factory=True, validated_data={}))
    if isinstance(value, Codes) and value.names:
        value = np.array(value.names)[np.asarray(value)]
    return same(as_data(value), default)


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
    parts, legends, chosen = [], [], chosen_priors(model)
    if chosen:
        listed = ", ".join(f"{name}={show(value, most=100)}" for name, value in chosen.items())
        legends.append(f"Priors from the scale of the data: {listed}")
    for name, value in field_values(model).items():
        data = as_data(value)
        if name in chosen or (data is None and hasattr(model, "default_priors")):
            continue
        if isinstance(data, np.ndarray) and data.size > 4:
            missing = gaps(data)
            blanks = "" if missing is None else f", {missing.sum():,} missing"
            parts.append(f"{name} ({' × '.join(f'{n:,}' for n in data.shape)} values{blanks})")
        else:
            parts.append(f"{name}={show(data)}")
        labels = value.names if isinstance(value, Codes) else ()
        if labels and list(labels) != list(range(len(labels))):
            listed = ", ".join(f"{i} = {label}" for i, label in enumerate(labels[:8]))
            legends.append(f"Numbering of {name}: {listed}{', ... in sorted order' * (len(labels) > 8)}")
    return [f"With {', '.join(parts)}"] * bool(parts) + legends
