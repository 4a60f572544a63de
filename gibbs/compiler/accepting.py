"""What the compiled sweep does with values between steps: checking, locking and copying them."""

import copy
from typing import Any

import numpy as np  # noqa: F401 (the generated code uses it)
from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic

from gibbs.compiler.table import axes_of, is_number, is_sequence, replaces, source


@intrinsic  # type: ignore[untyped-decorator]
def locked(_: Any, array: Any) -> Any:
    """The same array, typed as read-only."""
    kind = array.copy(readonly=True)
    return kind(array), lambda context, builder, _, args: impl_ret_borrowed(context, builder, kind, args[0])


@replaces()
def accept(new: Any, old: Any) -> Any:
    """`chain.accept`, less the explanations."""
    if not (is_number(new) or is_sequence(new) or isinstance(new, types.Array)) or axes_of(new) != axes_of(old):
        return None
    whole = getattr(old, "dtype", old) != types.float64
    good = "(abs(x) < 9e18) & (x == np.floor(x))" if whole else "abs(x) < np.inf"
    good = good if "float" in str(new) else "True"
    fail = "raise ValueError('a value is not finite, not whole, or of the wrong shape')"
    if not axes_of(old):
        number = "new" if is_number(new) else "new[()]"
        return source(f"x = {number}\nif not ({good}): {fail}\nreturn np.{'bool_' if old == types.boolean else old}(x)")
    ready = isinstance(new, types.Array) and new.dtype == old.dtype and new.layout == "C"
    return source(
        [
            "array = np.asarray(new)" if is_sequence(new) else "array = new",
            "flat, good = array.ravel(), array.shape == old.shape",
            "for i in range(len(flat)):",
            "    x = flat[i]",
            f"    good &= {good}",
            f"if not good: {fail}",
            "return locked(array)" if ready else "return locked(flat.astype(old.dtype).reshape(array.shape))",
        ]
    )


@replaces(copy.copy)
def duplicate(x: Any) -> Any:
    return source("return x.copy()" if isinstance(x, types.Array | types.List) else "return x")
