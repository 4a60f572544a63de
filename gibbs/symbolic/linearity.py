"""Whether a formula is linear in some variables, and what its slopes depend on."""

from collections.abc import Set

import sympy

from gibbs.symbolic.printing import Atom
from gibbs.symbolic.tracing import Symbolic, Tracer, Untraceable

# Kinds of atom. Each element of the result is a sum of elements of the first argument;
REARRANGING = {"index", "transpose", "sum", "reshape", "np.sum", "np.mean", "np.cumsum", "np.diff", "np.take"}
REARRANGING |= {"np.ravel", "np.reshape", "np.transpose", "np.squeeze", "np.expand_dims", "np.repeat", "np.tile"}
REARRANGING |= {"np.concatenate", "np.stack", "np.hstack", "np.vstack", "np.column_stack", "np.broadcast_to"}
# or of the other arguments too;
JOINING = {"where": 1, "np.append": 0}  # from this one on
# or it is linear in any one argument.
PRODUCTS = {"matmul", "np.outer", "np.inner", "np.vecdot", "np.einsum", "np.kron"}
# These bend, but have no jumps, and pass on a NaN.
CURVES = {"np.abs", "np.absolute", "np.maximum", "np.minimum", "np.sin", "np.cos", "np.tanh", "np.arctan"}
CURVES |= {"np.log1p", "np.log10", "np.log2", "np.expm1", "scipy.special.expit", "scipy.special.ndtr"}


class NotLinear(Untraceable):
    """A formula bends."""


def factors(tracer: Tracer, thing: object, names: Set[str]) -> list[object]:
    """All that multiplies or selects from these variables in a formula. Raises NotLinear unless it is linear."""

    def involved(part: object) -> bool:
        return not names.isdisjoint(tracer.names_in(part))

    if isinstance(thing, tuple | list):
        return [factor for part in thing for factor in factors(tracer, part, names)]
    expr, found = thing.expr if isinstance(thing, Symbolic) else thing, list[object]()
    for symbol in filter(involved, getattr(expr, "free_symbols", ())):
        kind, args, *_ = tracer.atoms[symbol]
        if kind in PRODUCTS:
            inner = next(i for i, arg in enumerate(args) if involved(arg))
            linear, others = [args[inner]], [*args[:inner], *args[inner + 1 :]]
        elif kind in JOINING:
            linear, others = list(args[JOINING[kind] :]), list(args[: JOINING[kind]])
        else:
            linear, others = ([args[0]], list(args[1:])) if kind in REARRANGING else ([], list(args))
        others = [sympy.diff(expr, symbol), *(() if kind == "name" else others)]
        if involved(others):
            raise NotLinear("they don't enter through one linear predictor")
        found += [*others, *factors(tracer, linear, names)]
    return found


def is_linear(tracer: Tracer, thing: object, names: Set[str]) -> bool:
    """Whether a formula is a constant, plus these variables' elements times constants."""
    try:
        factors(tracer, thing, names)
    except NotLinear:
        return False
    return True


def is_continuous(tracer: Tracer, thing: object, names: Set[str]) -> bool:
    """Whether these variables reach a formula only through arithmetic and known curves."""
    if isinstance(thing, tuple | list):
        return all(is_continuous(tracer, part, names) for part in thing)
    atoms = [tracer.atoms[symbol] for symbol in getattr(getattr(thing, "expr", thing), "free_symbols", ())]
    return all(
        atom.kind in {*REARRANGING, *PRODUCTS, *CURVES} and is_continuous(tracer, atom.args, names)
        for atom in atoms
        if atom.kind != "name" and not names.isdisjoint(atom.names)
    )


def may_switch(tracer: Tracer, thing: object) -> bool:
    """Whether a factor may be 0 at one state and not at another, or pick other elements."""
    if isinstance(thing, tuple | list):
        return any(may_switch(tracer, part) for part in thing)
    symbols = filter(tracer.random_in, getattr(getattr(thing, "expr", thing), "free_symbols", ()))
    return any(_switches(tracer, tracer.atoms[symbol]) for symbol in symbols)


def is_selected(tracer: Tracer, thing: object, names: Set[str]) -> bool:
    """Whether an index or a condition that picks from these variables in a formula depends on an unknown."""
    if isinstance(thing, tuple | list):
        return any(is_selected(tracer, part, names) for part in thing)
    atoms = [tracer.atoms[symbol] for symbol in getattr(getattr(thing, "expr", thing), "free_symbols", ())]
    for kind, args, *_ in (atom for atom in atoms if not names.isdisjoint(atom.names)):
        selectors = args[0] if kind == "where" else args[1:] if kind in REARRANGING else ()
        if tracer.random_in(selectors) or is_selected(tracer, args, names):
            return True
    return False


def _switches(tracer: Tracer, atom: Atom) -> bool:
    graph, (kind, args, *_) = tracer.graph, atom
    if kind in ("matrices.factor", "matrices.invert_lower"):  # these mix only the elements of one vector
        return False
    if kind != "name":
        return kind not in {"scipy.special.expit", *REARRANGING, *PRODUCTS} or may_switch(tracer, args)
    if args[0] not in graph.derived:
        return graph.distribution(args[0]).discrete
    try:
        entry = graph.derived[args[0]]
        return may_switch(tracer, entry.function(*map(tracer.name, entry.names)))
    except Exception:  # users' code may notice a symbol in any way
        return True
