"""What compiled code does with values between steps: checking, locking and copying them."""

from numba import types

from gibbs.compiler.core.pipeline import jit
from gibbs.compiler.support.broadcast import Loops
from gibbs.compiler.support.lists import as_array
from gibbs.compiler.support.table import Code, Kind, axes_of, is_number, is_sequence, replaces, source
from gibbs.distributions.domains import REAL, inside
from gibbs.engine.values import WHOLE
from gibbs.model import fields


@replaces(inline=True)
def all_inside(x: Kind, low: Kind, high: Kind, whole: Kind) -> Code:
    """`domains.inside`, for all of a number or an array."""
    loops = Loops()
    item = loops.item("ravel(lasting(x))", x.copy(ndim=1)) if getattr(x, "layout", "") == "C" else loops.item("x", x)
    test = f"good &= {loops.use(jit(inside))}({item}, low, high, whole)"
    return source([*loops.prepare(), "good = True", *loops.around(test), "return good"], **loops.namespace)


@replaces()
def accept(new: Kind, old: Kind) -> Code:
    """The verdict of `engine.values.accept`. After a refusal Python repeats the sweep, and gives the reason."""
    if not (is_number(new) or is_sequence(new) or isinstance(new, types.Array)) or axes_of(new) != axes_of(old):
        return None
    dtype = getattr(old, "dtype", old)
    _, low, high, whole, _ = REAL if dtype == types.float64 else WHOLE
    tests = ["x.shape == old.shape"] * bool(axes_of(old)) + [f"all_inside(x, {low}, {high}, {whole})"] * (
        "float" in str(new)
    )
    if not axes_of(old):
        x, result = "new" if is_number(new) else "new[()]", "dtype(x)"
    elif isinstance(new, types.Array) and new.dtype == dtype and new.layout == "C":
        x, result = "new", "locked(x)"
    else:
        x, result = "as_array(new)", "locked(x.ravel().astype(old.dtype).reshape(x.shape))"
    refuse = (
        f"if not ({' and '.join(tests) or True}): raise ValueError('a value is out of range, or of the wrong shape')"
    )
    return source([f"x = {x}", refuse, f"return {result}"], dtype=dtype, as_array=as_array)


@replaces(fields.as_input)
def as_input(x: Kind) -> Code:
    if isinstance(x, types.BaseTuple):
        parts = "".join(f"as_input(x[{i}]), " for i in range(len(x)))
        return source(f"return {'kind' * hasattr(x, 'fields')}({parts})", kind=getattr(x, "instance_class", None))
    return source(
        "return locked(as_array(x))" if isinstance(x, types.Array | types.List) else "return x", as_array=as_array
    )


@replaces()
def own_copy(x: Kind) -> Code:
    """A value that shares nothing with the original."""
    return source("return x.copy()" if isinstance(x, types.Array) else "return x")
