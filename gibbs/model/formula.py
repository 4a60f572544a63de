"""Functions whose parameter names say what they read."""

import dis
import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType
from typing import Any, NamedTuple, Self

import numpy as np

from gibbs.errors import GibbsError, show, suggest
from gibbs.types import Array, Bools, Rng, Values, signature

type Function = Callable[..., Any]  # a user's: it may take and return anything
type Read = str | Formula | Array | tuple[Read, ...]


@dataclass(frozen=True, eq=False)
class Formula:
    """A function, and what to pass it.

    Each item of `reads` is a name, "rng", another formula, whose result is passed, a fixed array, or a tuple of these.
    """

    function: Function
    reads: tuple[Read, ...]

    def at(self, values: Values, rng: Rng | None = None) -> Any:
        """The function's result at these values."""
        return self.function(*arguments(self.reads, values, rng))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Every name that it reads, at any depth."""
        return tuple(dict.fromkeys(_names_in(self.reads)))


class Piece(NamedTuple):
    """Part of an entry of the joint: a formula for a distribution, and the value that has it."""

    entry: str
    law: Formula
    value: str | Formula | None  # None for a factor
    seen: Bools | None = None  # the items whose terms count, unless all do


def arguments(reads: Iterable[Read], values: Values, rng: Rng | None = None) -> list[object]:
    """What each read stands for."""
    found: list[object] = []
    for read in reads:
        if isinstance(read, str):
            found.append(rng if read == "rng" else values[read])
        elif isinstance(read, Formula):
            found.append(read.at(values, rng))
        else:
            found.append(tuple(arguments(read, values, rng)) if isinstance(read, tuple) else read)
    return found


def _names_in(reads: Iterable[Read]) -> Iterator[str]:
    for read in reads:
        if isinstance(read, Formula | tuple):
            yield from read.names if isinstance(read, Formula) else _names_in(read)
        elif isinstance(read, str) and read != "rng":
            yield read


@dataclass(frozen=True, eq=False)
class Statistic(Formula):
    """A formula of the data alone. It holds its result for the real data, and computes it for any other."""

    data: Values
    result: object

    @classmethod
    def of(cls, formula: Formula, data: Values) -> Self:
        """The formula, with its result for these data."""
        with np.errstate(all="ignore"):  # a table of chances may hold 0, whose log is taken
            return cls(formula.function, formula.reads, data, formula.at(data))

    def at(self, values: Values, rng: Rng | None = None) -> object:
        return self.result if all(values[name] is self.data[name] for name in self.names) else super().at(values)


@dataclass(frozen=True)
class ByKeyword:
    """Passes arguments on by name, to a function that can't take them in order."""

    function: Function
    names: tuple[str, ...]

    def __call__(self, *values: object) -> object:
        return self.function(**dict(zip(self.names, values, strict=True)))


def formula(function: Function, known: Collection[str], owner: str) -> Formula:
    """Match a function's parameters to known names. A parameter with a default may stay unmatched."""
    if not callable(function):
        raise GibbsError(f"{owner} needs a function, such as a lambda, but got {show(function)}.")
    parameters = list(signature(function).parameters.values())
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise GibbsError(f"{owner} takes `{parameter}`. Name each value that it reads instead.")
        if parameter.name not in known and parameter.default is parameter.empty:
            raise GibbsError(f"{owner} reads `{parameter.name}`, which is unknown. {suggest(parameter.name, known)}")
    reads = tuple(p.name for p in parameters if p.name in known)
    in_order = reads == tuple(p.name for p in parameters[: len(reads)] if p.kind != p.KEYWORD_ONLY)
    return Formula(function if in_order else ByKeyword(function, reads), reads)


def code_objects(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def names_used(function: object) -> set[str]:
    """The globals and attributes that a function mentions."""
    code = getattr(function, "__code__", None)
    return {name for inner in code_objects(code) for name in inner.co_names} if code else set()


def has_loop(function: object, depth: int = 3) -> bool:
    """Whether a function, or a user's function that it calls, has a Python loop."""
    if not inspect.isfunction(function) or depth < 0 or (function.__module__ or "").startswith("gibbs."):
        return False
    names = {op.opname for code in code_objects(function.__code__) for op in dis.get_instructions(code)}
    if any(name == "FOR_ITER" or "BACKWARD" in name for name in names):
        return True
    helpers = [function.__globals__.get(name) for name in names_used(function)]
    return any(has_loop(helper, depth - 1) for helper in helpers)


def only_measures(function: Function, name: str) -> bool:
    """Whether a function reads a parameter only as len(name), name.size or name.shape."""
    code = getattr(function, "__code__", None)
    words = [None, *(one.argval for one in dis.get_instructions(code)), None] if code else []
    uses = [i for i, word in enumerate(words) if word == name or (isinstance(word, tuple) and name in word)]
    return bool(uses) and all(words[i - 1] == "len" or words[i + 1] in ("size", "shape") for i in uses)
