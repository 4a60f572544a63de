"""A call of one of BUGS's functions or distributions, as Python."""

import functools
import math
from dataclasses import replace

from gibbs.bugs.code import Code, Unusable, combined, filled, indexed, literal, unmasked
from gibbs.bugs.vocabulary import ALIASES, CENTRAL, COMPARISONS, FUNCTIONS, LAWS, LOGIC, UNSUPPORTED, WHOLE, Law
from gibbs.errors import suggest

REDUCTIONS = {"sum": "0", "prod": "1", "max": "-np.inf", "min": "np.inf", "mean": "0"}  # and what pads a short vector
# Of one array: its axes, and the Python. JAGS gives ties to the earlier element.
OF_ARRAYS = {
    "inverse": (2, "np.linalg.inv({0})"),
    "logdet": (2, "np.log(np.linalg.det({0}))"),
    "sort": (1, "np.sort({0})"),
    "order": (1, "np.argsort({0}, kind='mergesort') + 1"),
    "rank": (1, "np.argsort(np.argsort({0}, kind='mergesort')) + 1"),
}
OTHERS = ["%*%", "c", "dim", "dinterval", "ifelse", "inprod", "interp.lin", "length", "ranked", "rep", "sd", "t"]


def law_named(name: str, count: int) -> Law:
    """A distribution that was given so many arguments."""
    if (law := LAWS.get(ALIASES.get(name, name))) is None:
        remedy = UNSUPPORTED.get(name) or suggest(name, LAWS)
        raise Unusable(f"the distribution `{name}` is not supported. {remedy}")
    _expect(name, count, len(law.ranks))
    return law


def distribution(name: str, args: list[Code], axes: tuple[int, ...] | None = None) -> Code:
    """Its arguments are aligned to these loops; by default, to their own. Its shape is that of one draw."""
    law, own = law_named(name, len(args)), tuple(sorted({axis for arg in args for axis in arg.axes}))
    args = [
        x.squeezed() if not rank else unmasked(x, "0") if name == "dcat" else x
        for x, rank in zip(args, law.ranks, strict=True)
    ]
    for number, (x, rank) in enumerate(zip(args, law.ranks, strict=True), start=1):
        if len(x.shape) != rank or x.mask:
            wanted = ["one number. Use a loop, with an index on each array", "a vector, as in p[1:3]", "a matrix"][rank]
            raise Unusable(f"argument {number} of `{name}` must be {wanted}.")
    if len({length for x in args for length in x.shape}) > 1:
        raise Unusable(
            f"the arguments of `{name}` have the shapes {' and '.join(str(x.shape) for x in args if x.shape)}."
        )
    if name == "dmt" and own:
        raise Unusable("`dmt` is not supported with arguments that change in a loop. Write it as a scale mixture.")
    template = CENTRAL if name == "dhyper" and args[3].text == "1" else law.python
    args = [x if name == "dbern" else x.number() for x in args]
    text = filled(template, *(x.aligned(own if axes is None else axes, len(x.shape)) for x in args))
    return Code(text, own, () if law.like is None else args[law.like].shape, int if law.discrete else float)


def density_method(law: str, discrete: bool) -> str:
    """The name of the log density, for a distribution that is written so."""
    return "log_density" if not law.startswith("scipy") else "logpmf" if discrete else "logpdf"


def call(name: str, args: list[Code]) -> Code:
    """A function, or an operator."""
    if name in LOGIC:
        return combined(LOGIC[name], [x.truth() for x in args], bool)
    if template := FUNCTIONS.get(name) or WHOLE.get(name) or COMPARISONS.get(name):
        _expect(name, len(args), sum(f"{{{i}}}" in template for i in range(4)))
        args = [x.number() for x in args]
        if name == "^" and args[0].kind is int:  # NumPy's integers overflow, and take no negative power
            base = args[0].text
            args[0] = replace(args[0], text=f"{base}.0" if base.lstrip("-").isdigit() else filled("1.0 * {0}", base))
        return combined(template, args, bool if name in COMPARISONS else _kind(args) if name in WHOLE else float)
    if name in REDUCTIONS and args and (name not in ("prod", "mean") or len(args) == 1):
        join = {"sum": "+", "max": "larger", "min": "smaller"}.get(name, "")
        return functools.reduce(lambda a, b: call(join, [a, b]), (_reduced(name, x) for x in args))
    if name == "ifelse":
        _expect(name, len(args), 3)
        values = [x.number() for x in args[1:]]
        return combined("np.where({0}, {1}, {2})", [args[0].truth(), *values], _kind(values))
    if name in ("inprod", "inprod2", "%*%"):
        _expect(name, len(args), 2)
        return _product(args[0].number(), args[1].number(), matrices=name == "%*%")
    if name == "dinterval":
        _expect(name, len(args), 2)
        return _reduced("sum", call(">", args)) if args[1].shape else call(">", args)
    if (of_a_law := _of_a_law(name, args)) is not None:
        return of_a_law
    return _of_vectors(name, [x.number() for x in args])


def _kind(args: list[Code]) -> type:
    return int if all(x.kind is int for x in args) else float


def _expect(name: str, count: int, wanted: int) -> None:
    if count != wanted:
        raise Unusable(f"`{name}` takes {wanted} argument{'s' * (wanted != 1)}, not {count}.")


def _reduced(name: str, x: Code) -> Code:
    if x.mask and name == "mean":
        return call("/", [_reduced("sum", x), _reduced("sum", x.mask)])
    x = unmasked(x, REDUCTIONS[name]).number()
    text = x.text
    for _ in x.shape if x.axes else x.shape[:1]:
        text = filled(f"np.{name}({{0}}{', axis=-1' * bool(x.axes)})", text)
    return Code(text, x.axes, (), float if name == "mean" else x.kind)


def _product(a: Code, b: Code, matrices: bool) -> Code:
    """With `matrices` it is a %*% b, and otherwise the sum of the elements' products."""
    ranks = len(a.shape), len(b.shape)
    if (matrices and (0 in ranks or max(ranks) > 2 or a.shape[-1] != b.shape[0])) or (
        not matrices and a.shape != b.shape
    ):
        raise Unusable(f"arrays of the shapes {a.shape} and {b.shape} can't be multiplied.")
    if a.mask or b.mask or (not matrices and ranks != (1, 1)) or (ranks == (1, 1) and a.axes and b.axes):
        return _reduced("sum", call("*", [a, b]))
    axes, shape, kind = tuple(sorted({*a.axes, *b.axes})), a.shape[:-1] + b.shape[1:], _kind([a, b])
    left, right = a.aligned(axes, ranks[0]), b.aligned(axes, ranks[1])
    if ranks[1] == 1 and b.axes:
        template = "np.sum({0} * {1}[..., None, :], axis=-1)" if a.axes else "{1} @ {0}" + ".T" * (ranks[0] == 2)
    else:
        template = "np.sum({0}[..., None] * {1}, axis=-2)" if ranks[0] == 1 and b.axes else "{0} @ {1}"
    return Code(filled(template, left, right), axes, shape, kind)


def _of_a_law(name: str, args: list[Code]) -> Code | None:
    """A density, its log or a CDF, as in dnorm(x, mu, tau), logdensity.norm(...) and pgamma(...)."""
    for prefix, template in (("logdensity.", "{0}.{2}({1})"), ("d", "np.exp({0}.{2}({1}))"), ("p", "{0}.cdf({1})")):
        family = "d" + name.removeprefix(prefix)
        if name.startswith(prefix) and ALIASES.get(family, family) in LAWS and args:
            axes = tuple(sorted({axis for x in args for axis in x.axes}))
            law, x = distribution(family, args[1:], axes), args[0].number().plus(-(family == "dcat"))
            if law.shape != x.shape:
                raise Unusable(f"`{name}` needs a value of shape {law.shape}, not {x.shape}.")
            method = density_method(law.text, law.kind is int)
            return Code(filled(template.replace("{2}", method), law.text, x.aligned(axes, len(x.shape))), axes)
    return None


def _of_vectors(name: str, args: list[Code]) -> Code:
    if name not in (*OF_ARRAYS, *OTHERS, *REDUCTIONS):
        known = [*OF_ARRAYS, *OTHERS, *REDUCTIONS, *(word for word in (*FUNCTIONS, *COMPARISONS) if word.isalnum())]
        raise Unusable(f"the function `{name}` is not supported. {UNSUPPORTED.get(name) or suggest(name, known)}")
    ranks, x = tuple(len(arg.shape) for arg in args), args[0] if args else literal(0)
    match name, ranks:
        case "length", (_,):
            return _reduced("sum", x.mask) if x.mask else literal(math.prod(x.shape))
        case _ if any(arg.mask for arg in args):
            raise Unusable(f"`{name}` is not supported on a vector whose length changes in a loop.")
        case "dim", (_,):
            return Code(f"np.array({list(x.shape or (1,))})", (), (len(x.shape) or 1,), int)
        case "sd", (1 | 2 | 3,) if ranks == (1,) or not x.axes:
            return Code(filled(f"np.std({{0}}{', axis=-1' * bool(x.axes)}, ddof=1)", x.text), x.axes)
        case "t", (2,):
            return replace(
                x, text=filled("np.matrix_transpose({0})" if x.axes else "{0}.T", x.text), shape=x.shape[::-1]
            )
        case "t", (0 | 1,):
            return x
        case "rank", (1, 0):  # WinBUGS's
            return _reduced("sum", call("<=", [x, _element(x, args[1])]))
        case "ranked", (1, 0):
            return _element(call("sort", [x]), args[1])
        case "interp.lin", (0, 1, 1) if not (args[1].axes or args[2].axes):
            return Code(filled("np.interp({0}, {1}, {2})", *(arg.text for arg in args)), x.axes)
        case "c", _ if args:
            return _joined(args)
        case _, (rank,) if name in OF_ARRAYS and rank == OF_ARRAYS[name][0] and len(set(x.shape)) == 1:
            kind = x.kind if name == "sort" else int if rank == 1 else float
            return Code(filled(OF_ARRAYS[name][1], x.text), x.axes, () if name == "logdet" else x.shape, kind)
    raise Unusable(f"`{name}` can't take arguments of the shapes {', '.join(str(arg.shape) for arg in args)} here.")


def _element(vector: Code, place: Code) -> Code:
    if vector.axes and place.axes:
        raise Unusable("`rank` and `ranked` are not supported where both arguments change in a loop.")
    index = ["..."] * bool(vector.axes) + [place.integer().plus(-1).text]
    return Code(indexed(vector.text, index), vector.axes or place.axes, (), vector.kind)


def _joined(args: list[Code]) -> Code:
    """c(...). It reads a matrix by column."""
    axes, length = tuple(sorted({axis for x in args for axis in x.axes})), sum(math.prod(x.shape) for x in args)
    if not any(x.shape for x in args):
        if not axes:
            return Code(f"np.array([{', '.join(x.text for x in args)}])", (), (length,), _kind(args))
        units = (Code(f"np.eye({length})[{i}]", (), (length,)) for i in range(length))
        return functools.reduce(
            lambda a, b: call("+", [a, b]), (call("*", [x, u]) for x, u in zip(args, units, strict=True))
        )
    if axes:
        raise Unusable("`c` is not supported on vectors that change in a loop. Define the parts one by one.")
    parts = [filled(["np.array([{0}])", "{0}", "np.ravel({0}.T)"][min(len(x.shape), 2)], x.text) for x in args]
    return Code(f"np.concatenate(({', '.join(parts)},))", (), (length,), _kind(args))
