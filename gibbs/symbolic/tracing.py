"""Running a model's functions on symbols.

Arithmetic, logs and powers become SymPy expressions, to be read element by element. Anything else (an index, a
sum, a comparison) becomes an *atom*: a symbol that remembers how it was made.
"""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
import sympy
from sympy import Expr

from gibbs.distributions.base import holds_symbol
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.symbolic import printing
from gibbs.symbolic.printing import Atom
from gibbs.types import Values

ARITHMETIC: dict[str, Function] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "square": lambda x: x**2,
    "reciprocal": lambda x: 1 / x,
    "sqrt": sympy.sqrt,
    "log": sympy.log,
    "exp": sympy.exp,
    "log1p": lambda x: sympy.log(1 + x),
}
LOGS = {"xlogy": lambda x, y: x * sympy.log(y), "xlog1py": lambda x, y: x * sympy.log(1 + y)}
SLACK = {"maximum": 0, "minimum": 1}
PROBABILITIES = "scipy.special.expit", "scipy.special.ndtr"
OPAQUE = "its functions can't be followed symbolically"


class Untraceable(Exception):
    """A function does something that symbols can't follow."""


class Tracer:
    """Makes symbols, and knows what each stands for."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.atoms: dict[Expr, Atom] = {}
        self.used_values: set[str] = set()  # data whose value was needed, as for the length of np.arange(n)
        self.assumed: dict[Expr, np.bool_] = {}  # conditions that are taken to be true or false, by symbol
        self.keep_xlogy = False  # since 0 × log 0 is NaN

    def name(self, name: str, value: Any = None) -> Any:
        """The symbol for a variable or a piece of data."""
        value = self.graph.example[name] if value is None else value
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, np.ndarray | int | float):
            self.used_values.add(name)
            return value
        return self._symbol(Atom("name", (name,), frozenset([name]), value), name)

    def fixed(self, name: str, value: int) -> Symbolic:
        """A variable, set to one number."""
        return self._symbol(Atom("fixed", (value,), frozenset([name]), value), f"{name}={value}")

    def atom(self, kind: str, value: Any, *args: Any) -> Symbolic:
        """The result of an operation that SymPy can't see into."""
        return self._symbol(atom := Atom(kind, args, self.names_in(args), value), printing.render_atom(atom, "code"))

    def _symbol(self, atom: Atom, key: str) -> Symbolic:
        symbol = sympy.Symbol(key, positive=True)  # so that roots simplify; the result is tested in any case
        self.atoms[symbol] = atom
        return Symbolic(self, symbol, atom.value)

    def names_in(self, thing: object) -> frozenset[str]:
        """The variables and data that something depends on."""
        if isinstance(thing, tuple | list):
            return frozenset().union(*map(self.names_in, thing))
        if isinstance(thing, slice):
            return self.names_in((thing.start, thing.stop, thing.step))
        symbols = getattr(getattr(thing, "expr", thing), "free_symbols", ())
        return frozenset().union(*(self.atoms[symbol].names for symbol in symbols if symbol in self.atoms))

    def random_in(self, thing: object) -> set[str]:
        """Those of them that change from state to state."""
        return {name for name in self.names_in(thing) if name not in self.graph.data or name in self.graph.missing}

    def wrap(self, thing: Any) -> Symbolic:
        """A number, an array or a SymPy expression, as a symbolic value."""
        if isinstance(thing, Symbolic):
            return thing
        if holds_symbol(thing):
            return stacked(thing)
        if isinstance(thing, sympy.Expr):
            symbols = list(thing.free_symbols)
            function = sympy.lambdify(symbols, thing, "numpy", dummify=True, docstring_limit=0) if symbols else None
            return Symbolic(
                self, thing, function(*(1.0 * self.atoms[s].value for s in symbols)) if function else float(thing)
            )
        if np.ndim(thing):
            return self.atom("array", np.asarray(thing), np.asarray(thing))
        number = float(thing)
        simple = abs(number) < 1e15 and (2 * number).is_integer()
        return Symbolic(self, sympy.Rational(int(2 * number), 2) if simple else sympy.Float(number, 17), thing)


def stacked(items: Any) -> Any:
    """A list, or a list of lists, that holds some symbols, as one array."""
    if not holds_symbol(items):
        return np.array(items, float) if isinstance(items, list | tuple) else items
    parts = tuple(map(stacked, items))
    return np.stack(parts) if np.ndim(parts[0]) else np.hstack(parts)


def plain(thing: object) -> Any:
    """The example value behind anything that holds symbols."""
    if isinstance(thing, tuple | list):
        return type(thing)(map(plain, thing))
    if isinstance(thing, slice):
        return slice(*plain((thing.start, thing.stop, thing.step)))
    return thing.value if isinstance(thing, Symbolic) else thing


@dataclass(eq=False)
class Symbolic(np.lib.mixins.NDArrayOperatorsMixin):
    """An expression, and its value at one state, which gives its shape."""

    tracer: Tracer
    expr: Expr
    value: Any
    is_symbolic = True  # distributions accept it unchecked

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        tracer, name = self.tracer, ufunc.__name__
        if method != "__call__" or options:
            raise Untraceable(OPAQUE)
        rule = ARITHMETIC.get(name) or (None if tracer.keep_xlogy else LOGS.get(name))
        if name == "xlogy" and np.ndim(plain(inputs[0])) == 0 and self._is_fixed(inputs[0]):
            return tracer.wrap(0) if plain(inputs[0]) == 0 else inputs[0] * np.log(inputs[1])
        if name in SLACK and (inner := self._needlessly_clamped(name, inputs)) is not None:
            return inner
        if rule is None:
            module = "np" if getattr(np, name, None) is ufunc else "scipy.special"
            result = tracer.atom(name if name in printing.FORMS else f"{module}.{name}", ufunc(*plain(inputs)), *inputs)
            return tracer.assumed.get(result.expr, result)
        parts = [tracer.wrap(part) for part in inputs]
        parts = [tracer.atom("number", 1 * p.value, p) if np.asarray(p.value).dtype == bool else p for p in parts]
        values = [1.0 * p.value if name == "power" else p.value for p in parts]
        return Symbolic(tracer, rule(*(part.expr for part in parts)), ufunc(*values))

    def _needlessly_clamped(self, name: str, pair: tuple[object, ...]) -> Symbolic | None:
        """The p of min(1, p) or max(0, p), if it comes from a link that keeps it between the two."""
        for p, end in (pair, pair[::-1]):
            atom = self.tracer.atoms.get(p.expr) if isinstance(p, Symbolic) else None
            if atom and atom.kind in PROBABILITIES and isinstance(end, int | float) and end == SLACK[name]:
                return self.tracer.wrap(p)
        return None

    def _is_fixed(self, thing: object) -> bool:
        symbols = getattr(getattr(thing, "expr", None), "free_symbols", ())
        return bool(symbols) and all(self.tracer.atoms[symbol].kind == "fixed" for symbol in symbols)

    def __array_function__(self, function: Function, _: object, args: Any, options: Values) -> Any:
        name, value = function.__name__, function(*plain(args), **{k: plain(v) for k, v in options.items()})
        if name in ("shape", "ndim", "size"):
            return getattr(self, name)
        if name == "where" and len(args) == 3 and isinstance(args[0], np.bool_):
            return args[1] if args[0] else args[2]
        if name == "dot":
            return np.matmul(*args)
        module = "np.linalg" if "linalg" in function.__module__ else "np"
        has_axis = options or (name in ("sum", "transpose") and len(args) > 1)
        kind = name if name in printing.FORMS and not has_axis else f"{module}.{name}"
        return self.tracer.atom(kind, value, *args, *(printing.Keyword(*item) for item in options.items()))

    def __getitem__(self, key: Any) -> Symbolic:
        if not self.ndim and isinstance(key, tuple) and plain(key) == (slice(None), None):
            return self  # one value that stands for each element of a vector, here a column
        return self.tracer.atom("index", self.value[plain(key)], self, key)

    def __getattr__(self, name: str) -> Any:
        if name in ("sum", "mean", "max", "min", "cumsum", "all", "any", "dot", "ravel"):
            return lambda *args, **options: getattr(np, name)(self, *args, **options)
        if name == "reshape":
            return lambda *shape: np.reshape(self, shape[0] if len(shape) == 1 else shape)
        if name == "flatten":
            return lambda: np.ravel(self)
        raise AttributeError(name)

    def astype(self, _: object) -> Symbolic:
        """Only a condition may be converted: it is already read as 0 or 1."""
        return self if np.asarray(self.value).dtype == bool else self.concrete()

    def reshape(self, *shape: Any) -> Any:
        """Only a vector may be reshaped, into a column."""
        if self.ndim != 1 or np.reshape(self.value, plain(shape if shape[1:] else shape[0])).shape != (len(self), 1):
            raise Untraceable(OPAQUE)
        return self[:, None]

    @property
    def T(self) -> Symbolic:
        return self.tracer.atom("transpose", self.value.T, self)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.shape(self.value))

    @property
    def ndim(self) -> int:
        return np.ndim(self.value)

    @property
    def size(self) -> int:
        return int(np.size(self.value))

    def concrete(self) -> Any:
        """The value itself, if it is the same at every state."""
        if random := self.tracer.random_in(self):
            raise Untraceable(f"it needs the actual value of {min(random)}")
        self.tracer.used_values |= self.tracer.names_in(self)
        return self.value

    def __array__(self, *_: object, **__: object) -> Any:
        return np.asarray(self.concrete())

    def __index__(self) -> int:
        return operator.index(self.concrete())

    def __float__(self) -> float:
        return float(self.concrete())

    def __bool__(self) -> bool:
        return bool(self.concrete())

    def __len__(self) -> int:
        return len(self.value)

    def __hash__(self) -> int:
        return hash(self.expr)


NAMESPACE = {"np": np, "scipy": scipy}  # what printed code needs, besides the distributions
Operand = Symbolic | float  # in a bound or a condition
