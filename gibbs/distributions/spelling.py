"""The ways to call a family."""

import functools
import inspect
from typing import TYPE_CHECKING

from gibbs.errors import SpellingError, suggest

if TYPE_CHECKING:
    from gibbs.distributions.base import Distribution


def signature_of(family: type[Distribution]) -> inspect.Signature:
    """A family's arguments: those of its `read`, or else one for each of its domains."""
    plain = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in family.domains]
    return inspect.signature(family.read) if hasattr(family, "read") else inspect.Signature(plain)


def usage(family: type[Distribution]) -> str:
    """How to call a family, as in `Gamma(shape=, rate= or scale=)`."""
    choices = (" or ".join(f"{name}=" for name in group) for group in _groups(family))
    return f"{family.__name__}({', '.join(choices)})"


def _groups(family: type[Distribution]) -> list[tuple[str, ...]]:
    """The family's arguments in order, with alternatives together."""
    groups = {name: group for group in family.one_of for name in group}
    return list(dict.fromkeys(groups.get(name, (name,)) for name in signature_of(family).parameters))


@functools.lru_cache(maxsize=1024)
def positional_names(family: type[Distribution], count: int, keywords: tuple[str, ...]) -> list[str]:
    """The names of a call's first `count` arguments, or an error if the family can't be called this way."""
    signature = signature_of(family)
    if count and family.keywords_only:
        raise SpellingError(f"Name the arguments: {usage(family)}. {family.keywords_only}")
    for name in keywords:
        if name not in signature.parameters:
            hint = suggest(name, signature.parameters)
            raise SpellingError(f"{usage(family)} has no argument `{name}`. {hint} {family.keywords_only}".strip())
    try:
        names = signature.bind(*range(count), **dict.fromkeys(keywords)).arguments
    except TypeError as error:
        raise SpellingError(f"{usage(family)}: {error}.") from None
    for group in family.one_of:
        if sum(name in names for name in group) != 1:
            raise SpellingError(f"{usage(family)} needs exactly one of {', '.join(group)}.")
    return list(names)[:count]
