"""`Stack`: a value at each of many draws, which a function can take for the value at one.

A user's function is written for one draw. Called on stacks, it does the work for all of them with one NumPy call for
each operation. Whatever a stack can't mimic exactly, such as `if`, raises an error, and the caller then loops.
"""

import operator
from collections.abc import Iterator
from typing import NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from gibbs.model.formula import Function
from gibbs.types import Array, Shape, Values

REDUCTIONS: tuple[Function, ...] = (np.sum, np.mean, np.prod, np.max, np.min, np.all, np.any, np.std, np.var)
ARITHMETIC = (np.add, np.subtract, np.negative, np.invert)  # on truth values, Python's differ from NumPy's


class Stack(NDArrayOperatorsMixin):
    """`draws[i]` is the value at draw i."""

    is_symbolic = True  # so that a distribution just keeps its arguments

    def __init__(self, draws: Array) -> None:
        self.draws = np.asarray(draws)
        self.shape: Shape = draws.shape[1:]
        self.ndim, self.size, self.dtype = len(self.shape), int(np.prod(self.shape)), draws.dtype

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("This needs the value at one draw.")

    __bool__ = __array__ = __index__ = __float__ = _refuse

    def __len__(self) -> int:
        return len(self.draws[0])

    def __iter__(self) -> Iterator[Stack]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: object) -> Stack:
        parts = index if isinstance(index, tuple) else (index,)
        if isinstance(index, Stack) and index.dtype.kind == "i":
            rows = np.arange(len(self.draws)).reshape(-1, *[1] * index.ndim)
            return Stack(self.draws[rows, index.draws])
        if any(isinstance(part, Stack) for part in parts):
            return one_by_one(operator.getitem, self, index)
        if len(parts) == 1 and isinstance(index, np.ndarray) and index.dtype.kind == "i":
            return Stack(self.draws.take(index, axis=1))
        return Stack(np.moveaxis(np.moveaxis(self.draws, 0, -1)[(*parts, slice(None))], -1, 0))

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_") or not callable(method := getattr(np.ndarray, name)):
            raise AttributeError(name)
        function = getattr(np, name, None)
        return lambda *args, **options: (
            function(self, *args, **options) if function in REDUCTIONS else one_by_one(method, self, *args, **options)
        )

    @property
    def T(self) -> Stack:
        return Stack(self.draws.transpose(0, *range(self.ndim, 0, -1)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Stack:
        ndim, kinds = max(map(np.ndim, inputs)), {getattr(x, "dtype", np.dtype(type(x))).kind for x in inputs}  # type: ignore[arg-type]
        unlike_python = (kinds == {"b"} and ufunc in ARITHMETIC) or (kinds == {"i"} and ufunc is np.power)
        if "out" in options or (unlike_python and not ndim):
            self._refuse()
        if ufunc is np.matmul and not options and ndim <= 2:
            return _product(*inputs)
        if method != "__call__" or ufunc.signature or ufunc.nout > 1:
            return one_by_one(getattr(ufunc, method), *inputs, **options)
        return Stack(ufunc(*(padded(x, ndim) for x in inputs), **options))

    def __array_function__(self, function: Function, _: object, args: tuple[object, ...], options: Values) -> object:
        if function in (np.shape, np.ndim, np.size):
            return function(*at(args, 0), **options)
        if function in (np.where, np.clip) and len(args) == 3 and not options:
            ndim = max(map(np.ndim, args))  # type: ignore[arg-type]
            return Stack(function(*(padded(x, ndim) for x in args)))
        if function in REDUCTIONS and len(args) == 1 and set(options) <= {"axis", "keepdims"}:
            axis = range(self.ndim) if options.get("axis") is None else options["axis"]
            axes = tuple(1 + i for i in normalize_axis_tuple(axis, self.ndim))
            return Stack(function(self.draws, **options | {"axis": axes}))
        return one_by_one(function, *args, **options)


def padded(x: object, ndim: int) -> Array:
    """An operand that broadcasts as it would at one draw, among others with up to `ndim` axes."""
    if isinstance(x, Stack):
        return x.draws.reshape(len(x.draws), *[1] * (ndim - x.ndim), *x.shape)
    return x  # type: ignore[return-value]


def at(x: object, draw: int) -> tuple[object, ...]:
    """A value at one draw. Stacks may lie inside tuples and lists."""
    if isinstance(x, tuple | list):
        return type(x)(at(item, draw) for item in x)  # type: ignore[return-value]
    return x.draws[draw] if isinstance(x, Stack) else x  # type: ignore[return-value]


def one_by_one(function: Function, /, *args: object, **options: object) -> Stack:
    """Call a function at each draw in turn."""
    results = [function(*at(args, draw), **options) for draw in range(_count(args))]
    if not isinstance(results[0], np.ndarray | np.generic | float | int):
        raise TypeError("The results are not arrays.")
    return Stack(np.array(results))


def _count(x: object) -> int:
    if isinstance(x, tuple | list):
        return max(map(_count, x), default=0)
    return len(x.draws) if isinstance(x, Stack) else 0


def _product(a: object, b: object) -> Stack:
    """a @ b. A fixed matrix times many vectors is one product of matrices."""
    if isinstance(b, Stack) and b.ndim == 1 and not isinstance(a, Stack):
        return Stack(b.draws @ np.asarray(a).T)
    if isinstance(a, Stack) and not isinstance(b, Stack):
        return Stack(a.draws @ np.asarray(b))
    rows, inner, columns = "i" * (np.ndim(a) == 2), "j", "k" * (np.ndim(b) == 2)  # type: ignore[arg-type]
    return Stack(np.einsum(f"...{rows}{inner},...{inner}{columns}->...{rows}{columns}", padded(a, 0), padded(b, 0)))
