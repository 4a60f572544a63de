"""The few parts of NumPy that symbols can't follow as they stand, such as `np.array([0, a, b])` and `np.r_[0, a]`."""

from types import FunctionType
from typing import Any, Literal

import numpy as np

from gibbs.distributions.base import holds_symbol
from gibbs.model.formula import Function
from gibbs.symbolic.tracing import Operand, Symbolic, stacked


class _Joiner:
    def __getitem__(self, items: tuple[Operand, ...]) -> object:
        return np.hstack(items) if holds_symbol(items) else np.r_[items]


class _NumPy:
    """NumPy, with stand-ins for those."""

    r_ = _Joiner()

    def __getattr__(self, name: str) -> object:
        return getattr(np, name)

    def array(self, items: list[Operand], *args: Any, **options: Any) -> object:
        if args or options or not holds_symbol(items):
            return np.array(items, *args, **options)
        return stacked(items)

    def diag(self, v: list[Operand], k: int = 0) -> object:
        whole = stacked(v) if holds_symbol(v) else v
        return np.diag(whole, k) if k else np.diag(whole)

    def searchsorted(self, a: Symbolic, v: Symbolic, side: Literal["left", "right"] = "left") -> object:
        return np.searchsorted(np.hstack(tuple(a)) if holds_symbol(a) else a, v, side=side)

    def digitize(self, x: Symbolic, bins: Symbolic, right: bool = False) -> object:
        return self.searchsorted(bins, x, "left" if right else "right")  # an example's bins may be out of order


def with_stand_ins(function: Function) -> Function:
    """A copy of a function that sees this NumPy in place of the real one."""
    if not isinstance(function, FunctionType):
        return function
    scope = {name: _NumPy() if value is np else value for name, value in function.__globals__.items()}
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
