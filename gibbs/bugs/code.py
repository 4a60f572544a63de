"""`Code`: a Python expression that stands for a BUGS one in every pass of its loops at once."""

import ast
import functools
import re
from dataclasses import dataclass, replace

from gibbs.errors import GibbsError
from gibbs.types import Shape

TIME = -1  # the axis of a Markov step, which is absent when the step is called for one time


class Unusable(GibbsError):
    """A fault in an expression. Whoever knows its line adds that."""


@dataclass(frozen=True)
class Code:
    """Its array has an axis for each loop that it depends on, in order, and then the `shape` of one value."""

    text: str
    axes: tuple[int, ...] = ()
    shape: Shape = ()
    kind: type = float  # int only if that is sure
    mask: Code | None = None  # of a vector whose length varies, the part that counts

    def number(self) -> Code:
        """Truth values become 0 and 1."""
        return replace(self, text=filled("1 * {0}", self.text), kind=int) if self.kind is bool else self

    def truth(self) -> Code:
        """The reverse."""
        return self if self.kind is bool else replace(self, text=filled("{0} != 0", self.text), kind=bool)

    def integer(self) -> Code:
        """As an index."""
        template = "np.rint({0}).astype(np.int64)" if self.axes or self.shape else "int(np.rint({0}))"
        return self.number() if self.kind is not float else replace(self, text=filled(template, self.text), kind=int)

    def plus(self, amount: int) -> Code:
        """With a whole number added to any that it ends in."""
        tree, text = ast.parse(self.text, mode="eval").body, self.text
        if re.fullmatch(r"-?\d+", text):
            return replace(self, text=str(int(text) + amount))
        if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Add | ast.Sub):
            left, right, sign = ast.unparse(tree.left), ast.unparse(tree.right), 1 - 2 * isinstance(tree.op, ast.Sub)
            if right.isdigit():
                text, amount = left, amount + sign * int(right)
            elif left.isdigit() and sign > 0:
                text, amount = right, amount + int(left)
        return replace(self, text=filled(f"{{0}} {'+-'[amount < 0]} {abs(amount)}", text) if amount else text)

    def aligned(self, axes: tuple[int, ...], rank: int) -> str:
        """Its text, ready to broadcast among values that have these loops, and `rank` axes after them."""
        later = [axis for axis in axes if self.axes and axis >= self.axes[0]]
        index = [":" if axis in self.axes else "None" for axis in later] + [":" if self.shape else "None"] * rank
        if not self.axes or "None" not in index:
            return self.text
        if self.axes[0] == TIME:
            return indexed(self.text, ["...", *index[1:]])
        return indexed(self.text, index)

    def squeezed(self) -> Code:
        """A vector of one number, as that number."""
        if not self.shape or set(self.shape) != {1}:
            return self
        return replace(self, text=indexed(self.text, ["..."] * bool(self.axes) + ["0"] * len(self.shape)), shape=())


def literal(x: float) -> Code:
    """A number."""
    return Code(str(int(x)), kind=int) if x % 1 == 0 and abs(x) < 1e9 else Code(repr(float(x)))


@functools.lru_cache(maxsize=4096)
def filled(template: str, *texts: str) -> str:
    """A template with expressions in it, and only the brackets that they need."""
    text = template.format(*(f"({text})" for text in texts))
    if len(text) > 50_000:
        raise Unusable("an expression is too long. Name some of its parts.")
    return ast.unparse(ast.parse(text, mode="eval"))


def indexed(text: str, index: list[str]) -> str:
    """text[index], less any colons at the end."""
    while index and index[-1] == ":" and "..." not in index:
        index = index[:-1]
    return filled("{0}[" + ", ".join(index) + "]", text) if index else text


def as_size(lengths: list[str]) -> str:
    """A shape, as `size=` takes it."""
    return lengths[0] if len(lengths) == 1 else f"({', '.join(lengths)})"


def combined(template: str, args: list[Code], kind: type) -> Code:
    """An elementwise function of these."""
    args = [arg.squeezed() if any(other.shape != arg.shape for other in args) else arg for arg in args]
    shapes, axes = {arg.shape for arg in args} - {()}, tuple(sorted({axis for arg in args for axis in arg.axes}))
    if len(shapes) > 1:
        raise Unusable(f"arrays of the shapes {' and '.join(map(str, sorted(shapes)))} don't fit together.")
    shape, mask = max(shapes, default=()), next((arg.mask for arg in args if arg.mask), None)
    return Code(filled(template, *(arg.aligned(axes, len(shape)) for arg in args)), axes, shape, kind, mask)


def unmasked(x: Code, filler: str) -> Code:
    """A vector whose length varies, padded with a filler."""
    if not x.mask:
        return x
    kind = x.number().kind if filler.isdigit() else float
    return replace(combined(f"np.where({{0}}, {{1}}, {filler})", [x.mask, x.number()], kind), mask=None)


def names_in(text: str) -> list[str]:
    """The names that an expression reads, in order. Those that its comprehensions count with are not among them."""
    nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)]
    own = {node.id for node in nodes if isinstance(node.ctx, ast.Store)}
    return list(dict.fromkeys(n.id for n in sorted(nodes, key=lambda n: (n.lineno, n.col_offset)) if n.id not in own))
