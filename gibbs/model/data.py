"""A model's data by name: its fields, and its properties once they are asked for."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from gibbs.errors import GibbsError, suggest
from gibbs.model.fields import as_data, as_input, read_only
from gibbs.model.formula import names_used
from gibbs.model.model import Model, field_values, same
from gibbs.types import Bools, Values

RESERVED = {"joint", "conditionals", "keep", "same_length", "first_index"}


def members(model: Model) -> Values:
    """What the user's classes define: properties, methods and class variables."""
    found: Values = {}
    for cls in reversed(type(model).__mro__):
        if cls not in Model.__mro__:
            found |= vars(cls)
    return found


def property_names(model: Model | None) -> list[str]:
    """The properties and class variables that a function may read."""
    if model is None:
        return []
    names = [name for name, member in members(model).items() if isinstance(member, property | cached_property)]
    names += sorted(type(model).__class_vars__)
    return [name for name in names if name not in RESERVED and not name.startswith("model_")]


def with_values(model: Model, values: Values) -> Model:
    """A copy of the model with these values in its fields, not validated, and with no cached property."""
    fields = field_values(model)
    return type(model).model_construct(**fields | {k: v for k, v in values.items() if k in fields})


def read_property(model: Model, name: str) -> Any:
    """A property's value."""
    try:
        value = getattr(model, name)
    except Exception as error:
        raise GibbsError(f"The property `{name}` failed: {type(error).__name__}: {error}") from error
    return as_input(value) if isinstance(value, tuple) else as_data(value)


def refuse_if_it_needs_gaps(model: Model, name: str, missing: Mapping[str, Bools]) -> None:
    """A property is evaluated once, so it can't follow entries that each sweep imputes afresh."""
    for field, mask in missing.items():
        results = []
        for fill in (0, 1, np.arange(mask.size).reshape(mask.shape) % 2, 1e15, -1e15):
            filled = read_only(np.where(mask, fill, as_data(getattr(model, field))).astype(float))
            try:
                with np.errstate(all="ignore"):
                    results.append(read_property(with_values(model, {field: filled[()]}), name))
            except GibbsError:
                results.append(None)
        if not all(same(results[0], other) for other in results):
            raise GibbsError(
                f"The property `{name}` depends on the missing entries of `{field}`, which change in every "
                f"sweep. Read `{field}` in the function itself, or make `{name}` an entry of the joint."
            )


def names_behind(model: Model, names: Collection[str]) -> set[str]:
    """These names, and all that the model's properties and methods among them mention, at any depth."""
    found, waiting, defined = set(), list(names), members(model)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            member = defined.get(name)
            waiting += names_used(getattr(member, "fget", None) or getattr(member, "func", member))
    return found


def refuse_unused_fields(model: Model, used: Collection[str], variables: Collection[str]) -> None:
    """A numeric field that nothing reads is usually a misspelt observation, and the run would ignore it."""
    validators = type(model).__pydantic_decorators__.model_validators
    own = [name for name in members(model) if name not in validators and name != "default_priors"]
    mentioned = names_behind(model, [*used, *own])
    for name, value in field_values(model).items():
        if name not in mentioned and not isinstance(value, str | None):
            raise GibbsError(
                f"Nothing uses the field `{name}`, so it would not affect the posterior. If it is observed, "
                f"give it the same name as its entry in the joint; if not, remove it. {suggest(name, variables)}"
            )
