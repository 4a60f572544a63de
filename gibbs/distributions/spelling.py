"""The ways to call a family."""

import functools
import inspect
from typing import Any

from gibbs.errors import SpellingError, suggest


def usage(family: Any) -> str:
    """How to call a family, as in `Gamma(shape=, rate= or scale=)`."""
    choices = (" or ".join(f"{name}=" for name in group) for group in _groups(family))
    return f"{family.__name__}({', '.join(choices)})"


def _groups(family: Any) -> list[tuple[str, ...]]:
    """The family's arguments in order, with alternatives together."""
    groups = {name: group for group in family.one_of for name in group}
    return list(dict.fromkeys(groups.get(name, (name,)) for name in inspect.signature(family.read).parameters))


@functools.lru_cache(maxsize=1024)
def positional_names(family: Any, count: int, keywords: tuple[str, ...]) -> list[str]:
    """The names of a call's first `count` arguments, or an error if the family can't be called this way."""
    signature = inspect.signature(family.read)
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
