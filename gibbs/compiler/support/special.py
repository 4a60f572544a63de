"""`scipy.special` in compiled code. The calls go to SciPy's own C functions, by name so that they can be cached."""

import math

import llvmlite.binding
import numpy as np
import scipy.special
from llvmlite import ir
from llvmlite.ir import IRBuilder
from llvmlite.ir import Value as Register
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.extending import get_cython_function_address, intrinsic
from scipy.special import cython_special

from gibbs.compiler.support.broadcast import elementwise
from gibbs.compiler.support.table import helper, inlined
from gibbs.distributions.numerics import LOG_2PI
from gibbs.model.formula import Function
from gibbs.types import Array, Value

ARGUMENTS = {
    1: "gamma gammaln digamma erf erfc erfcx erfinv ndtr ndtri ndtri_exp log_ndtr logit log_expit i0 i0e i1 i1e",
    2: "beta betaln binom gammainc gammaincc gammaincinv gammainccinv stdtr stdtrit kv kve iv ive",
    3: "betainc betaincc betaincinv",
}


def _external(name: str, count: int) -> Function:
    """SciPy's C function of `count` doubles."""
    signature = f'"double ({"double, " * count}int __pyx_skip_dispatch)"'
    exported = cython_special.__pyx_capi__
    key = next(k for k in (name, *(f"__pyx_fuse_{i}{name}" for i in range(4))) if signature in repr(exported.get(k)))
    symbol = f"gibbs_special_{name}"
    llvmlite.binding.add_symbol(symbol, get_cython_function_address(cython_special.__name__, key))

    def generate(context: BaseContext, builder: IRBuilder, _: object, args: list[Register]) -> Register:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * count + [ir.IntType(32)])
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        # It is pure, so LLVM may move it out of a loop.
        set.update(function.attributes, {"readnone", "nounwind", "willreturn", "speculatable"})
        return builder.call(function, [*args, ir.Constant(ir.IntType(32), 0)])

    typed = types.float64(*[types.float64] * count), generate
    return intrinsic([lambda _, x: typed, lambda _, x, y: typed, lambda _, x, y, z: typed][count - 1])


for _count, _names in ARGUMENTS.items():
    for _name in _names.split():
        elementwise(_external("psi" if _name == "digamma" else _name, _count), _count, getattr(scipy.special, _name))

elementwise(inlined(lambda x: 1 / (1 + np.exp(-x))), 1, scipy.special.expit)
elementwise(inlined(lambda x, y: 0.0 if (x == 0) & (y == y) else x * np.log(y)), 2, scipy.special.xlogy)
elementwise(inlined(lambda x, y: 0.0 if (x == 0) & (y == y) else x * np.log1p(y)), 2, scipy.special.xlog1py)
elementwise(helper(lambda n: 0.0 if n < 0 else math.gamma(n + 1)), 1, scipy.special.factorial)
_binom = _external("binom", 2)
elementwise(helper(lambda n, k: _binom(n, k) if 0 <= k <= n else 0.0), 2, scipy.special.comb)


def _z(x: Value, loc: Value, scale: Value) -> Array:
    return (x - loc) / np.where(scale > 0, scale, np.nan)


def _normal_logpdf(x: Array, loc: Value = 0, scale: Value = 1) -> Array:
    return -0.5 * (_z(x, loc, scale) ** 2 + LOG_2PI) - np.log(scale)


_NORMAL = {
    "logpdf": _normal_logpdf,
    "pdf": lambda x, loc=0, scale=1: np.exp(_normal_logpdf(x, loc, scale)),
    "cdf": lambda x, loc=0, scale=1: scipy.special.ndtr(_z(x, loc, scale)),
    "sf": lambda x, loc=0, scale=1: scipy.special.ndtr(-_z(x, loc, scale)),
    "logcdf": lambda x, loc=0, scale=1: scipy.special.log_ndtr(_z(x, loc, scale)),
    "logsf": lambda x, loc=0, scale=1: scipy.special.log_ndtr(-_z(x, loc, scale)),
    "ppf": lambda q, loc=0, scale=1: loc + scipy.special.ndtri(q) / _z(1, 0, scale),
}


def of_scipy_stats(function: Function) -> object:
    """A compilable stand-in for a method of `scipy.stats.norm`; anything else as it is."""
    is_normal = type(getattr(function, "__self__", None)).__name__ == "norm_gen"
    return _NORMAL.get(function.__name__, function) if is_normal else function
