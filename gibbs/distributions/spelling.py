"""The ways to call a family: which are allowed, and a quick constructor for plain numbers."""

import functools
import inspect
import itertools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from gibbs.errors import SpellingError, suggest
from gibbs.generated import define

NUMBERS = frozenset({float, int, np.float64, np.int64})
ABSENT = object()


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


def passes_through(family: Any, names: Collection[str]) -> bool:
    """Whether these arguments are the family's parameters as they stand, so that `read` needn't be called."""
    tokens = {name: object() for name in names}
    try:
        return list(family.read(**tokens)) == [tokens[name] for name in family.parameters]
    except Exception:  # it computes with them, or supplies others
        return False


def with_shortcut(family: Any, general: Callable[..., None]) -> Callable[..., None]:
    """A constructor that stores valid single numbers at once, and leaves every other call to `general`.

    A sweep in Python makes a distribution for each draw, and this takes under half the time. For Gamma:

        if not args and scale is ABSENT and <shape and rate are numbers in their ranges>:
            self.shape, self.rate = 1.0 * shape, 1.0 * rate
    """
    names = list(inspect.signature(family.read).parameters)
    lines = [f"def generated(_self, *_args, {''.join(f'{name}=ABSENT, ' for name in names)}**_other):"]
    for spelling in itertools.product(*_groups(family)):
        if not spelling or any(family.domains[name].axes for name in spelling):
            continue
        cases = [("not _args", {name: name for name in spelling})]
        if not family.keywords_only and spelling == tuple(names[: len(spelling)]):
            cases.insert(0, (f"len(_args) == {len(spelling)}", {n: f"_args[{i}]" for i, n in enumerate(spelling)}))
        for count, given in cases:
            tests = [count, "not _other", "type(_self) is _family"]
            tests += [f"{name} is ABSENT" for name in names if name not in given.values()]
            for name, x in given.items():
                _, low, high, whole, _ = family.domains[name]
                tests.append(f"type({x}) in NUMBERS and {float(low)} <= {x} <= {float(high)}")
                tests += [f"{x} % 1 == 0"] * whole
            if passes_through(family, given):
                values = "".join(f"1.0 * {given[name]}, " for name in family.parameters)
            else:
                values = f"_family.read({', '.join(f'{name}=1.0 * {x}' for name, x in given.items())})"
            lines.append(f"    if {' and '.join(tests)}:")
            lines.append(f"        {''.join(f'_self.{name}, ' for name in family.parameters)} = {values}")
            lines.append(f"        {'if _self.consistent(): ' * bool(family.rule)}return")
    lines += [f"    if {name} is not ABSENT: _other['{name}'] = {name}" for name in names]
    lines.append("    _general(_self, *_args, **_other)")
    namespace = {
        "ABSENT": ABSENT,
        "NUMBERS": NUMBERS,
        "inf": np.inf,
        "_family": family,
        "_general": general,
    }
    constructor = define("\n".join(lines), namespace)
    constructor.__name__ = constructor.__qualname__ = "__init__"
    constructor.__dict__["__wrapped__"] = general
    return constructor
