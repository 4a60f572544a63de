"""The BUGS language: its grammar, and a model as a flat list of relations."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from gibbs.errors import GibbsError

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

MOST_CHARACTERS, MOST_RELATIONS, MOST_LOOPS, MOST_DEPTH = 200_000, 1000, 8, 150
LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}
GRAMMAR = r"""
start: declarations? ("data" block)? "model" (NAME? ";"?) declarations? block
declarations: "var" variable ("," variable)* ";"?
block: "{" (relation | loop | block | ";")* "}"
loop: "for" "(" NAME "in" expression ")" block
relation: (variable | link) (_ARROW | "=") expression -> logical
        | variable "~" call bounds? -> stochastic
link: NAME "(" variable ")"
bounds: BOUNDS [expression] "," [expression] ")"

?expression: either | either ":" either -> range
?either: both | either OR both -> binary
?both: negation | both AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum (PLUS | MINUS) product -> binary
?product: matrix | product TIMES matrix -> binary
?matrix: signed | matrix SPECIAL signed -> binary
?signed: power | (PLUS | MINUS) signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NUMBER -> number | variable | call | "(" expression ")" -> bracketed
call: NAME "(" (expression ("," expression)*)? ")"
variable: NAME ("[" index ("," index)* "]")?
index: expression?

_ARROW.2: "<-"
OR: "||"
AND: "&&"
NOT: "!"
COMPARE: "<=" | ">=" | "==" | "!=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/"
POWER.2: "^" | "**"
SPECIAL: /%[^%\s_]+%/
BOUNDS.2: /[TIC]\s*\(/
NAME: /[A-Za-z][A-Za-z0-9._]*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
%ignore /[\s\ufeff]+/ | /#[^\n]*/ | /\/\*(.|\n)*?\*\// | "%_%"
"""


class BugsError(GibbsError):
    """A fault at some line of a file."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


@dataclass(frozen=True)
class Ref:
    """A name, with any indices. An empty index is None."""

    name: str
    indices: tuple[Expression | None, ...] = ()


@dataclass(frozen=True)
class Call:
    """A function, an operator or a distribution. A range is the operator `:`."""

    name: str
    args: tuple[Expression, ...]


type Expression = float | Ref | Call


class Loop(NamedTuple):
    """`for (counter in over)`."""

    counter: str
    over: Expression


class Bounds(NamedTuple):
    """`T(lower, upper)`, or the same with I or C."""

    kind: str
    lower: Expression | None
    upper: Expression | None


@dataclass(frozen=True, eq=False)
class Relation:
    """One statement, with the loops around it. A link function has been moved to the right."""

    line: int
    target: Ref
    value: Expression  # for a stochastic relation, its distribution
    stochastic: bool = False
    bounds: Bounds | None = None
    loops: tuple[Loop, ...] = ()
    in_data: bool = False

    @property
    def expressions(self) -> list[Expression]:
        """All on its right."""
        return [self.value, *(end for end in (self.bounds or ())[1:] if end is not None)]

    def changed(self, change: Callable[[Expression], Expression]) -> Relation:
        """With each of its expressions changed."""
        bounds = self.bounds and Bounds(self.bounds.kind, *(None if e is None else change(e) for e in self.bounds[1:]))
        loops = tuple(Loop(counter, change(over)) for counter, over in self.loops)
        target = Ref(self.target.name, tuple(None if i is None else change(i) for i in self.target.indices))
        return replace(self, target=target, value=change(self.value), bounds=bounds, loops=loops)


class Program(NamedTuple):
    """A file's relations, and the arrays that it declares, with their lines."""

    relations: list[Relation]
    declared: list[tuple[int, Ref]]


def parts_of(expression: Expression) -> list[Expression]:
    """What lies directly inside it."""
    inner = expression.indices if isinstance(expression, Ref) else getattr(expression, "args", ())
    return [part for part in inner if part is not None]


def refs_in(*expressions: Expression) -> Iterator[Ref]:
    """Every reference, at any depth. `length` and `dim` read no values."""
    for expression in expressions:
        yield from [expression] if isinstance(expression, Ref) else []
        if not (isinstance(expression, Call) and expression.name in ("length", "dim")):
            yield from refs_in(*parts_of(expression))


def substituted(expression: Expression, change: Callable[[Ref], Expression]) -> Expression:
    """With each reference changed, from the inside out."""
    if isinstance(expression, Call):
        return Call(expression.name, tuple(substituted(arg, change) for arg in expression.args))
    if isinstance(expression, Ref):
        return change(
            Ref(expression.name, tuple(None if i is None else substituted(i, change) for i in expression.indices))
        )
    return expression


def with_counters(expression: Expression, values: dict[str, Expression]) -> Expression:
    """With something else in the place of these counters."""
    return substituted(expression, lambda ref: ref if ref.indices else values.get(ref.name, ref))


def is_range(expression: Expression | None) -> bool:
    """Whether it is `a:b`."""
    return isinstance(expression, Call) and expression.name == ":"


def unshifted(index: Expression, is_number: Callable[[Expression], bool]) -> Expression:
    """(a:b) + c as (a + c):(b + c), and any other index as it is."""
    if isinstance(index, Call) and index.name in ("+", "-"):
        left, right = (unshifted(arg, is_number) for arg in index.args)
        for span, shift in [(left, right), (right, left)][: 1 + (index.name == "+")]:
            if is_range(span) and is_number(shift):
                return Call(":", tuple(Call(index.name, (end, shift)) for end in parts_of(span)))
    return index


@functools.cache
def _parser(grammar: str) -> Lark:
    from lark import Lark

    return Lark(grammar, parser="lalr", propagate_positions=True)


def parsed(grammar: str, text: str, remedy: str) -> Tree[Token]:
    """Lark's tree, or an error that shows the place."""
    from lark import UnexpectedInput

    try:
        return _parser(grammar).parse(text)
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            raise BugsError(text.rstrip().count("\n") + 1, "the file ends too soon. Check its brackets.") from None
        found = re.match(r"[\w.]{1,30}|.", text[error.pos_in_stream :], re.DOTALL)
        shown = ascii(found[0] if found else "")[1:-1]
        if shown == "~" and text[: error.pos_in_stream].rstrip().endswith(")"):
            remedy = "Only a variable has a distribution: name the function's value first, as in z[i] <- log(y[i])."
        raise BugsError(error.line, f"`{shown}`, at column {error.column}, is not expected there. {remedy}") from None


def parse(text: str) -> Program:
    """The model in a file."""
    if len(text) > MOST_CHARACTERS:
        raise GibbsError(
            f"the model is over the limit of {MOST_CHARACTERS:,} characters. Put its data in another file."
        )
    remedy = "Check the brackets and commas before it. The file must hold `model { ... }`, and no data or starts."
    program, children = Program([], []), trees(parsed(GRAMMAR, text, remedy))
    for tree in children:
        if tree.data == "declarations":
            program.declared.extend((one.meta.line, _variable(one, 0)) for one in trees(tree))
        else:
            _gather(tree, (), tree is not children[-1], program.relations, 0)
    return program


def trees(tree: Tree[Token]) -> list[Tree[Token]]:
    """Its children, less the words."""
    return [child for child in tree.children if hasattr(child, "children")]  # type: ignore[misc]


def _gather(block: Tree[Token], loops: tuple[Loop, ...], in_data: bool, found: list[Relation], depth: int) -> None:
    for tree in trees(block):
        line, inner = getattr(tree.meta, "line", 1), trees(tree)
        if depth > MOST_LOOPS or len(found) >= MOST_RELATIONS:
            raise BugsError(line, f"the limits are {MOST_LOOPS} nested loops and {MOST_RELATIONS:,} statements.")
        if tree.data == "block":
            _gather(tree, loops, in_data, found, depth + 1)
        elif tree.data == "loop":
            if (counter := str(tree.children[0])) in dict(loops):
                raise BugsError(line, f"`{counter}` already counts an outer loop. Give this one another counter.")
            _gather(inner[1], (*loops, Loop(counter, _expression(inner[0], 0))), in_data, found, depth + 1)
        else:
            found.append(replace(_relation(tree, line), loops=loops, in_data=in_data))


def _relation(tree: Tree[Token], line: int) -> Relation:
    left, right, *bounds = trees(tree)
    value = _expression(right, 0)
    if left.data == "link":
        if (link := str(left.children[0])) not in LINKS:
            raise BugsError(line, f"`{link}` is not a link function. Those are {', '.join(LINKS)}.")
        left, value = trees(left)[0], Call(LINKS[link], (value,))
    ends = [None if end is None else _expression(end, 0) for one in bounds for end in one.children[1:]]  # type: ignore[arg-type]
    limits = Bounds(str(bounds[0].children[0])[0], *ends) if any(end is not None for end in ends) else None
    return Relation(line, _variable(left, 0), value, tree.data == "stochastic", limits)


def _variable(tree: Tree[Token], depth: int) -> Ref:
    indices = (_expression(trees(index)[0], depth + 10) if index.children else None for index in trees(tree))
    return Ref(str(tree.children[0]), tuple(indices))


def _expression(tree: Tree[Token], depth: int) -> Expression:
    if depth > MOST_DEPTH:
        raise BugsError(
            tree.meta.line, f"an expression is over the limit of {MOST_DEPTH} levels. Name some of its parts."
        )
    if tree.data == "variable":
        return _variable(tree, depth)
    word, args = next((str(c) for c in tree.children if isinstance(c, str)), ":"), trees(tree)
    if tree.data == "number":
        if float(word) > 1e308:
            raise BugsError(tree.meta.line, f"{word[:20]} is too large a number.")
        return float(word)
    parts = tuple(_expression(arg, depth + 1) for arg in args)
    if tree.data == "range":
        _refuse_ambiguous(tree, parts)
    if tree.data == "bracketed" or (tree.data, word) == ("unary", "+"):
        return parts[0]
    if (tree.data, word) == ("unary", "-"):
        return -parts[0] if isinstance(parts[0], float) else Call("neg", parts)
    return Call({"**": "^", "pow": "^"}.get(word, word), parts)


def _refuse_ambiguous(tree: Tree[Token], ends: tuple[Expression, ...]) -> None:
    """WinBUGS reads 2:n-1 as 2:(n-1), and JAGS as (2:n)-1. From 1, only the first makes sense."""
    loose = [end.data == "binary" and end.children[1] not in ("^", "**") for end in trees(tree)]
    if loose[0] or (loose[1] and not (ends[0] == 1 and getattr(ends[1], "name", "") == "-")):
        raise BugsError(
            tree.meta.line, "JAGS and WinBUGS read this range differently. Bracket its ends, as in (a + 1):(n - 1)."
        )
