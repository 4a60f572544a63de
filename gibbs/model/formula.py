"""Functions whose parameter names say what they read."""

import dis
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from types import CodeType
from typing import Any, NamedTuple

from gibbs.errors import GibbsError, show, suggest
from gibbs.generated import define


class Formula(NamedTuple):
    """A function, and the names of the values to pass it."""

    function: Callable[..., Any]
    reads: tuple[Any, ...]

    def at(self, values: Mapping[str, Any]) -> Any:
        """The function's result at these values."""
        return self.function(*[values[name] for name in self.reads])

    def inputs(self, values: Mapping[str, Any]) -> str:
        """What the function is given, for a message."""
        shown = [f"{name} = {show(values[name])}" for name in self.reads if name != "rng" and name.isidentifier()]
        return ", ".join(shown) or "none"


def formula(function: Callable[..., Any], known: Collection[str], owner: str) -> Formula:
    """Match a function's parameters to known names. A parameter with a default may stay unmatched."""
    if not callable(function):
        raise GibbsError(f"{owner} needs a function, such as a lambda, but got {show(function)}.")
    parameters = list(inspect.signature(function).parameters.values())
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise GibbsError(f"{owner} takes `{parameter}`. Name each value that it reads instead.")
        if parameter.name not in known and parameter.default is parameter.empty:
            raise GibbsError(f"{owner} reads `{parameter.name}`, which is unknown. {suggest(parameter.name, known)}")
    reads = tuple(p.name for p in parameters if p.name in known)
    if reads == tuple(p.name for p in parameters[: len(reads)] if p.kind != p.KEYWORD_ONLY):
        return Formula(function, reads)
    program = Program()
    keywords = ", ".join(f"{name}={program.value(name)}" for name in reads)
    return program.finish(f"{program.use(function)}({keywords})")


def reference(values: tuple[Any, ...]) -> Any:
    """Values to hand down through several functions. Compiled, this is one pointer instead of many arrays."""
    return values


def contents(values: Any) -> tuple[Any, ...]:
    """The values behind a `reference`, or those of a plain tuple."""
    return tuple(values)


class Program:
    """Joins formulas into one function, which computes each derived quantity that they read.

    The result is plain Python, so both paths can run it. Users' names never enter its source.
    """

    def __init__(self, derived: Mapping[str, Formula] | None = None) -> None:
        self.derived = derived or {}
        self.lines: list[str] = []
        self.reads: list[str] = []
        self.locals: dict[str, str] = {}
        self.namespace: dict[str, Any] = {}

    def use(self, thing: Any) -> str:
        """The name of a function or constant in the source."""
        name = f"f{len(self.namespace)}"
        self.namespace[name] = thing
        return name

    def value(self, name: Any) -> str:
        """The source for a named value, a formula's result, or a tuple of these."""
        if isinstance(name, Formula):
            return self.call(*name)
        if isinstance(name, tuple):
            return f"({''.join(self.value(item) + ', ' for item in name)})"
        if name not in self.locals:
            if name in self.derived:
                self.locals[name] = self.derive(name)
            else:
                self.locals[name] = f"v{len(self.reads)}"
                self.reads.append(name)
        return self.locals[name]

    def derive(self, name: str) -> str:
        """Add the line that computes a derived quantity; gives the name of its result."""
        return self.assign(self.call(*self.derived[name]))

    def call(self, function: Callable[..., Any], reads: tuple[Any, ...]) -> str:
        """The source for a call."""
        return f"{self.use(function)}({', '.join(map(self.value, reads))})"

    def assign(self, expression: str) -> str:
        """Add a line that computes an expression; gives the name of its result."""
        name = f"t{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        return name

    def finish(self, result: str, packed: bool = False) -> Formula:
        """The finished function. If `packed`, it takes its first value, and then the rest together."""
        arguments = [f"v{i}" for i in range(len(self.reads))]
        lines = [*self.lines, f"return {result}"]
        if packed:
            lines = [f"[{', '.join(arguments[1:])}] = {self.use(contents)}(given)"] * (len(arguments) > 1) + lines
            arguments = ["v0", "given"]
        source = f"def generated({', '.join(arguments)}):\n    " + "\n    ".join(lines)
        return Formula(define(source, self.namespace), tuple(self.reads))


def code_objects(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def names_used(function: Any) -> set[str]:
    """The globals and attributes that a function mentions."""
    code = getattr(function, "__code__", None)
    return {name for inner in code_objects(code) for name in inner.co_names} if code else set()


def has_loop(function: Any, depth: int = 3) -> bool:
    """Whether a function, or a user's function that it calls, has a Python loop."""
    if not inspect.isfunction(function) or depth < 0 or (function.__module__ or "").startswith("gibbs."):
        return False
    names = {op.opname for code in code_objects(function.__code__) for op in dis.get_instructions(code)}
    if any(name == "FOR_ITER" or "BACKWARD" in name for name in names):
        return True
    helpers = [function.__globals__.get(name) for name in names_used(function)]
    return any(has_loop(helper, depth - 1) for helper in helpers)
