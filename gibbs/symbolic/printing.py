"""Symbolic values as Python code, as plain text and as LaTeX."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Expr
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from gibbs import symbols
from gibbs.types import Array

MODES = ("code", "text", "latex")
SUM, PRODUCT, PREFIXED, RAISED, ATOM = range(5)  # as in a + b, 2 I, Σ(y), Xᵀ and y[i]
Hoist = Callable[["Atom"], str | None]  # a name to print in an atom's place


class Atom(NamedTuple):
    """How a symbol was made, the names that it depends on, and its example value."""

    kind: str
    args: tuple[Any, ...]
    names: frozenset[str]
    value: Any


class Keyword(NamedTuple):
    """An argument that is passed by name."""

    name: str
    value: Any


def _infix(code: str, text: str, latex: str) -> tuple[str, str, str]:
    return f"({{p[0]}} {code} {{p[1]}})", f"[{{0}} {text} {{1}}]", f"[{{0}} {latex} {{1}}]"


# Each kind of atom in each mode. {0} is an argument, and {p[0]} the same in any brackets that it needs.
FORMS = {
    "number": ("(1 * {p[0]})", "{0}", "{0}"),
    "fixed": ("{0}", "{0}", "{0}"),
    "arithmetic": ("{0}", "{0}", "{0}"),  # only to offer part of an expression for hoisting
    "whole": ("int({0})", "{0}", "{0}"),
    "index": ("{p[0]}[{1}]", "{p[0]}[{1}]", "{p[0]}[{1}]"),
    "transpose": ("{p[0]}.T", "{p[0]}ᵀ", r"{{{p[0]}}}^\top"),
    "matmul": ("({p[0]} @ {p[1]})", "({p[0]} {p[1]})", r"({p[0]}\,{p[1]})"),
    "sum": ("np.sum({0})", "Σ({0})", r"\textstyle\sum({0})"),
    "inv": ("np.linalg.inv({0})", "{p[0]}⁻¹", "{{{p[0]}}}^{{-1}}"),
    "count": ("np.size({0})", "n({0})", "n_{{{0}}}"),
    "identity": ("np.eye({0})", "I", "I"),
    "spread": ("({0} + np.zeros({1}))", "{0}", "{0}"),
    "counts": ("np.bincount({0}, minlength={1})", "n({0} = j)", "n_{{{0} = j}}"),
    "sums": ("np.bincount({0}, weights={1}, minlength={2})", "Σ[{0} = j]({1})", r"\textstyle\sum_{{{0} = j}}({1})"),
    "row sums": ("{p[0]}", "Σ[row j]({p[2]}·{1})", r"\textstyle\sum_{{\text{{row }} j}}({p[2]}\,{1})"),
    "row squares": ("{p[0]}", "Σ[row j]({1}ᵀ {2})", r"\textstyle\sum_{{\text{{row }} j}}({1}^\top {2})"),
    "reshape": ("np.reshape({0}, {1})", "{0}", "{0}"),
    "repeated": ("({0} + np.zeros({1}, np.int64))", "{0}", "{0}"),
    "flat": ("np.ravel({0})", "{0}", "{0}"),
    "integers": ("np.asarray({0}).astype(np.int64)", "{0}", "{0}"),
    "places": ("np.arange({0}).reshape({1})", "place", r"\mathrm{{place}}"),
    "cell": ("({p[0]} * {2} + {p[1]})", "({0}, {1})", "({0}, {1})"),
    "members": ("({p[0]} == np.arange({1})[:, None])", "[{0} = j]", "{0} = j"),
    "largest": ("np.max(np.where({0}, {1}, -np.inf), axis=1)", "max{0}({1})", r"\textstyle\max_{{{0}}}({1})"),
    "smallest": ("np.min(np.where({0}, {1}, np.inf), axis=1)", "min{0}({1})", r"\textstyle\min_{{{0}}}({1})"),
    "root": ("np.sqrt({0})", "sqrt({0})", r"\sqrt{{{0}}}"),
    "gammaln": ("scipy.special.gammaln({0})", "log Γ({0})", r"\log\Gamma({0})"),
    "xlogy": ("scipy.special.xlogy({0}, {1})", "{p[0]}·log({1})", r"{p[0]} \log({1})"),
    "xlog1py": ("scipy.special.xlog1py({0}, {1})", "{p[0]}·log(1 + {p[1]})", r"{p[0]} \log(1 + {p[1]})"),
    "where": ("np.where({0}, {1}, {2})", "({1} if {0} else {2})", r"({1} \text{{ if }} {0} \text{{, else }} {2})"),
    "invert": ("(~{p[0]})", "not {p[0]}", r"\neg {p[0]}"),
    "bitwise_and": ("({p[0]} & {p[1]})", "{p[0]}·{p[1]}", r"{p[0]}\,{p[1]}"),
    "less": _infix("<", "<", "<"),
    "greater": _infix(">", ">", ">"),
    "less_equal": _infix("<=", "≤", r"\le"),
    "greater_equal": _infix(">=", "≥", r"\ge"),
    "equal": _infix("==", "=", "="),
    "each": ("np.array([{0} for {1} in range({2}, {3})])", "{0}", "{0}"),
    "running": (
        "(np.cumsum(np.concatenate((np.zeros(1), {0})))[{2}]"
        " + np.cumsum(np.concatenate((np.zeros(1), {p[1]}[::-1])))[{3} - {2}])",
        "Σ{4}({0}) + Σ{5}({1})",
        r"\textstyle\sum_{{{4}}}({0}) + \sum_{{{5}}}({1})",
    ),
    "columns": ("np.column_stack([{0} for {1} in range({2}, {3})])", "{0}", "{0}"),
}


def binding(text: str) -> int:
    """How tightly a printed formula holds together, by what stands outside all its brackets."""
    text = re.sub(r"\\left|\\right|\\textstyle|\\math\w+|(?<=\d)e[-+]\d+", "", text.strip())
    raised = re.fullmatch(r"\{[^{}]*\^2\}", text)  # the name sigma2
    while (inner := re.sub(r"\([^()\[\]{}]*\)|\[[^()\[\]{}]*\]|\{[^()\[\]{}]*\}", "□", text)) != text:
        text = inner
    if re.search(r"[-+−@]|\bnot |\\neg", text):
        return SUM
    if re.search(r"[ ·*/]|\\,|\\frac", text):
        return PRODUCT
    if re.match(r"Σ□|\\sum", text):
        return PREFIXED
    return RAISED if raised or re.search(r"[²ᵀ¹^]", text) else ATOM


def name_in(name: str, mode: str) -> str:
    """A variable's name."""
    if mode != "latex":
        return name if mode == "code" else symbols.symbol(name)
    letter, rest = symbols.parts(name)
    if letter.lower() not in symbols.GREEK:
        safe = "".join(c if c.isascii() and c.isalnum() else r"\_" for c in name)
        return safe if len(name) == 1 else rf"\mathrm{{{safe}}}"
    command = (
        rf"\{letter}"
        if letter.islower() or letter in "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
        else letter[0]
    )
    if symbols.symbol(name).endswith("²"):
        return f"{{{command}^2}}"
    return f"{{{command}_{{{name_in(rest, mode)}}}}}" if rest else f"{{{command}}}"


def render_atom(atom: Atom, mode: str, hoist: Hoist | None = None) -> str:
    """An atom, and all that it is made from."""
    if atom.kind == "name":
        return name_in(atom.args[0], mode)
    if hoist and (name := hoist(atom)):
        return name
    if atom.kind == "array":
        return _array(atom.value, mode)
    plain = [render(arg, mode, hoist, bare=atom.kind == "index") for arg in atom.args]
    if atom.kind == "index" and mode != "code" and _is_sequence(atom.args[0]):
        plain[1] = {":-1": "t-1", "1:": "t"}.get(plain[1], plain[1])
    if atom.kind not in FORMS:
        short = atom.kind.rpartition(".")[2]
        return f"{atom.kind if mode == 'code' else name_in(short, mode)}({', '.join(plain)})"
    loosest = ATOM if atom.kind in ("index", "transpose", "inv") or mode == "code" else PREFIXED
    bracketed = [text if binding(text) >= loosest else f"({text})" for text in plain]
    return FORMS[atom.kind][MODES.index(mode)].format(*plain, p=bracketed)


def _is_sequence(thing: Any) -> bool:
    return hasattr(thing, "tracer") and str(thing.expr) in thing.tracer.graph.sequences


def _array(array: Array, mode: str) -> str:
    first = array.flat[0].item() if array.size else 0
    if np.all(array == first) and (mode == "code" or array.ndim < 2):
        return f"np.full({array.shape}, {render(first, mode)})" if mode == "code" else render(first, mode)
    if array.ndim == 1 and np.array_equal(array, np.arange(len(array))):
        return f"np.arange({len(array)})" if mode == "code" else "i"
    if array.ndim == 1 and np.array_equal(array, np.arange(1, len(array) + 1)):
        return f"np.arange(1, {len(array) + 1})" if mode == "code" else "t"
    if array.ndim == 2 and np.array_equal(array, first * np.eye(*array.shape)):
        return f"({first!r} * np.eye{array.shape})" if mode == "code" else f"{first:g} I".removeprefix("1 ")
    values = str(array.tolist()).replace("inf", "np.inf")
    return f"np.array({values})" if mode == "code" else values if array.size < 10 else "c"


def render(thing: Any, mode: str, hoist: Hoist | None = None, bare: bool = False) -> str:
    """A symbolic value, or any argument of an atom. `bare` leaves the brackets off a tuple."""
    if isinstance(thing, Keyword):
        return f"{thing.name if mode != 'latex' else name_in(thing.name, mode)}={render(thing.value, mode, hoist)}"
    if isinstance(thing, tuple | list):
        inside = ", ".join(render(item, mode, hoist) for item in thing)
        if isinstance(thing, list) and mode == "code":
            return f"[{inside}]"
        return inside if bare else f"({inside}{',' * (len(thing) == 1)})"
    if thing is Ellipsis:
        return "..."
    if isinstance(thing, slice):
        ends = [thing.start, thing.stop] + [thing.step] * (thing.step is not None)
        return ":".join("" if end is None else render(end, mode, hoist) for end in ends)
    if isinstance(thing, np.ndarray):
        return _array(thing, mode)
    if isinstance(thing, float | np.floating) and np.isinf(thing):
        return "-" * bool(thing < 0) + {"code": "np.inf", "text": "∞", "latex": r"\infty"}[mode]
    if isinstance(thing, int | float | np.number):
        return repr(np.asarray(thing).item()) if mode == "code" else f"{thing:g}"
    if not hasattr(thing, "tracer"):
        return repr(thing) if mode != "latex" else name_in(str(thing), mode)  # no user's text is ever markup
    printer = _Latex({"mul_symbol": r"\,"}) if mode == "latex" else _Plain()
    printer.mode, printer.symbol = mode, lambda symbol: render_atom(thing.tracer.atoms[symbol], mode, hoist)
    if hoist and mode == "code":
        printer.hoisted = lambda part: hoist(
            Atom("arithmetic", (replace(thing, expr=part),), thing.tracer.names_in(part), None)
        )
    return str(printer.symbol(thing.expr) if thing.expr.is_Symbol else printer.doprint(thing.expr))


class _Shared:
    mode: str
    symbol: Callable[[Any], str]

    def _print_Symbol(self, symbol: Expr, **_: object) -> str:
        """SymPy takes a symbol for one letter, but it may stand for a whole formula."""
        text = self.symbol(symbol)
        return text if binding(text) > PRODUCT else f"({text})"

    def base(self, power: Expr) -> str:
        """What is raised to a power."""
        text = self._print(power.base)  # type: ignore[attr-defined]
        return str(text) if binding(text) == ATOM else f"({text})"

    def _print_Float(self, number: Expr) -> str:
        return render(float(f"{float(number):.15g}"), self.mode)

    def _as_ordered_terms(self, total: Expr, order: object = None) -> list[Any]:
        """y - μ, not -μ + y."""
        return sorted(total.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())

    _print_Infinity = _print_NegativeInfinity = _print_Float


class _Latex(_Shared, LatexPrinter):  # type: ignore[misc]
    def _helper_print_standard_power(self, power: Expr, template: str) -> str:
        return template % (self.base(power), self._print(power.exp))


class _Plain(_Shared, StrPrinter):  # type: ignore[misc]
    hoisted: Callable[[Expr], str | None] | None = None

    def _print(self, part: object, **options: object) -> str:
        is_formula = isinstance(part, Expr) and part.free_symbols and not part.is_Atom
        return (is_formula and self.hoisted and self.hoisted(part)) or str(super()._print(part, **options))

    def _print_Function(self, call: Expr) -> str:
        if hasattr(call, "code"):
            return str(call.code.format(self._print(call.args[0])))
        return f"{'np.' * (self.mode == 'code')}{call.func.__name__}({self._print(call.args[0])})"

    def _print_Mul(self, product: Expr) -> str:
        text: str = super()._print_Mul(product)
        return text if self.mode == "code" else text.replace("*", "·")

    def _print_Pow(self, power: Expr, rational: bool = False) -> str:
        base, exponent = self.base(power), self._print(power.exp)
        exponent = exponent if binding(exponent) == ATOM else f"({exponent})"
        if power.exp == sympy.Rational(1, 2):
            return f"{'np.' * (self.mode == 'code')}sqrt({self._print(power.base)})"
        if power.exp.is_number and power.exp < 0:  # NumPy refuses a negative power of an integer
            return f"1/{self.parenthesize(sympy.Pow(power.base, -power.exp), 50)}"
        if self.mode == "code":
            return f"{base}**{exponent}"
        return f"{base}²" if power.exp == 2 else f"{base}^{exponent}"
