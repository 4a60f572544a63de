"""What the compiled sweep does with values between steps: checking, copying and passing them on."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic
from numba.np.arrayobj import make_array

from gibbs.compiler.reductions import array_sum  # noqa: F401 (the generated code uses it)
from gibbs.compiler.table import FUNCTIONS, axes_of, is_number, is_sequence, replaces, source
from gibbs.model.formula import contents, reference
from gibbs.sampling.sweep import own_copy


@replaces()
def accept(new: Any, old: Any) -> Any:
    """`chain.accept`, less the explanations."""
    if not (is_number(new) or is_sequence(new) or isinstance(new, types.Array)) or axes_of(new) != axes_of(old):
        return None
    whole = getattr(old, "dtype", old) != types.float64
    good = "(np.abs(x) < 9e18) & (x == np.floor(x))" if whole else "np.abs(x) < np.inf"
    good = good if "float" in str(new) else "True"
    fail = "raise ValueError('a value is not finite, not whole, or of the wrong shape')"
    if not axes_of(old):
        number = "new" if is_number(new) else "new[()]"
        return source(f"x = {number}\nif not ({good}): {fail}\nreturn np.{'bool_' if old == types.boolean else old}(x)")
    ready = isinstance(new, types.Array) and new.dtype == old.dtype and new.layout == "C"
    lines = ["x = np.asarray(new)" if is_sequence(new) else "x = new"]
    lines.append(f"if x.shape != old.shape{f' or array_sum({good}) != x.size' * (good != 'True')}: {fail}")
    return source(
        [*lines, "return locked(x)" if ready else "return locked(x.ravel().astype(old.dtype).reshape(x.shape))"]
    )


@intrinsic  # type: ignore[untyped-decorator]
def _reference(_: Any, values: Any) -> Any:
    """The values' place on the stack. It holds no array alive, so it is only for values that are read again later.

    A sweep's data and variables all are: by its next round, by `accept`, or by its `return`.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = cgutils.alloca_once(builder, context.get_data_type(values))
        context.pack_value(builder, values, args[0], place)
        return place

    return types.CPointer(values)(values), generate


@intrinsic  # type: ignore[untyped-decorator]
def _contents(_: Any, place: Any) -> Any:
    if isinstance(place, types.BaseTuple):
        return place(place), lambda context, builder, _, args: impl_ret_borrowed(context, builder, place, args[0])

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = context.unpack_value(builder, place.dtype, args[0])
        for i, kind in enumerate(place.dtype):
            if isinstance(kind, types.Array):  # the caller keeps it alive, so it needs no reference count here
                array = make_array(kind)(context, builder, builder.extract_value(values, i))
                array.meminfo = cgutils.get_null_value(array.meminfo.type)
                values = builder.insert_value(values, array._getvalue(), i)
        return impl_ret_borrowed(context, builder, place.dtype, values)

    return place.dtype(place), generate


FUNCTIONS.update({reference: _reference, contents: _contents})


@replaces(own_copy)
def duplicate(x: Any) -> Any:
    if isinstance(x, types.BaseTuple):
        parts = "".join(f"duplicate(x[{i}]), " for i in range(len(x)))
        return source(f"return {'kind' * hasattr(x, 'fields')}({parts})", kind=getattr(x, "instance_class", None))
    if isinstance(x, types.List):
        return source("return [duplicate(item) for item in x]")
    return source("return x.copy()" if isinstance(x, types.Array | types.DictType | types.Set) else "return x")
