"""Distributions in compiled code: a named tuple of the parameters, whose methods are the family's kernels."""

import math
from collections import namedtuple
from typing import Any

from numba import types
from numba.core.registry import cpu_target
from numba.extending import overload_attribute, overload_method

from gibbs.compiler.core.origins import is_ours
from gibbs.compiler.core.pipeline import USERS, jit, options_for
from gibbs.compiler.core.values import all_inside  # noqa: F401 (the generated code uses it)
from gibbs.compiler.support.broadcast import Loops
from gibbs.compiler.support.lists import as_array  # noqa: F401 (likewise)
from gibbs.compiler.support.table import OPTIONS, Code, Kind, absent, axes_of, is_number, is_sequence, replaces, source
from gibbs.distributions import Categorical, Distribution, MultivariateNormal
from gibbs.distributions.spelling import signature_of
from gibbs.generated import define
from gibbs.model.formula import Function
from gibbs.steps.conditional import draw_from
from gibbs.steps.gaps import fill_gaps, filler

REQUIRE_VALID = "if not self.valid: raise ValueError('a parameter is invalid')"
FAMILY: dict[type, Any] = {}  # by tuple class
_ours: dict[object, Function] = {}  # constructors, by family


def family_of(kind: Kind) -> Any:
    """The family that a Numba type stands for, or None."""
    return FAMILY.get(getattr(kind, "instance_class", object))


def _field(kind: Kind, name: str) -> Kind:
    return kind[kind.fields.index(name)]


def _flag(kind: Kind, name: str) -> int:
    """A family's class attribute. A modified one has its base's."""
    value = getattr(family_of(kind), name)
    return value if isinstance(value, int) else _flag(_field(kind, "base"), name)


def constructor(family: object) -> Function | None:
    """What compiled code calls in place of a family's class."""
    if not (isinstance(family, type) and issubclass(family, Distribution)):
        return None
    made = _ours if is_ours(family) else USERS
    if family not in made:
        made[family] = _constructor(family)
        cpu_target.target_context.refresh()
    return made[family]


def _constructor(family: type[Distribution]) -> Function:
    record: Any = namedtuple(f"{family.__name__}{len(FAMILY)}", [*family.parameters, "size", "valid"])  # type: ignore[misc]
    FAMILY[record] = family
    defaults = {name: p.default for name, p in signature_of(family).parameters.items()}
    values = "".join(f"p{i}, " for i in range(len(family.parameters)))

    def write(*kinds: Kind) -> Code:
        given = {name: kind for name, kind in zip(defaults, kinds, strict=True) if not absent(kind)}
        if any(sum(name in given for name in group) != 1 for group in family.one_of):
            return None
        lines, cores = ["valid = True"], []
        namespace: dict[str, object] = {}
        for name, default in defaults.items():
            kind, domain = given.get(name), family.domains[name]
            _, low, high, whole, axes = domain
            namespace |= {f"{name}_default": default, f"{name}_low": low, f"{name}_high": high}
            if kind is None:
                lines.append(f"{name}_ = {name}_default")
            elif family_of(kind):
                lines += [f"{name}_ = {name}", f"valid &= {name}.valid"]
            elif axes_of(kind) < axes:
                return None
            else:
                lines.append(f"{name}_ = {_as_parameter(name, kind, axes)}")
                lines.append(f"valid &= all_inside({name}_, {name}_low, {name}_high, {whole})")
                cores += [f"{name}_.shape[-{axis + 1}]" for axis in range(axes)]
        if cores:
            lines.append(f"if not 0 < {' == '.join(cores)}: raise ValueError('the sizes do not fit together')")
        arguments = "".join(f"{name}_, " for name in defaults)
        if hasattr(family, "read") and values:
            arguments, namespace["read"] = f"read({arguments})", jit(family.read)
        lines.append(f"{values} = {arguments}" if values else "")
        lines.append(f"return sized(record({values}None, valid), size)")
        return source(lines, record=record, **namespace)

    arguments = "".join(f"{name}=None, " for name in defaults)
    chooser = define(
        f"def generated({arguments}size=None): return write({', '.join(defaults)})", globals() | {"write": write}
    )
    chooser.__name__ = family.__name__
    return replaces()(chooser)


def _as_parameter(name: str, kind: Kind, axes: int) -> str:
    """The source for an argument as a float or a read-only array."""
    if axes_of(kind) == 0:
        return f"np.float64({name}{'' if is_number(kind) else '[()]'})"
    convert = is_sequence(kind) or (axes and kind.dtype != types.float64)
    return f"locked(np.asarray(as_array({name}), np.float64))" if convert else f"locked({name})"


def _item(loops: Loops, expression: str, kind: Kind, look_inside: bool = False) -> str:
    """The source for the current single distribution of an array of them."""
    size = _field(kind, "size")
    if absent(size) and not look_inside:
        return expression
    if not absent(size):
        loops.span(f"{expression}.size", len(size))
    parts = []
    for name, axes in family_of(kind).parameters.items():
        inner, part = f"{expression}.{name}", _field(kind, name)
        item = _item(loops, inner, part) if family_of(part) else loops.item(inner, part, axes)
        parts.append(f"np.float64({item})" if axes == 0 and not (family_of(part) or absent(part)) else item)
    return f"{loops.use(kind.instance_class)}({''.join(part + ', ' for part in parts)}None, True)"


def _whole(kind: Kind) -> bool:
    """Whether the kernels take all items at once, as in Python. These would make new arrays for each."""
    return family_of(kind) in (Categorical, MultivariateNormal)


@replaces()
def sized(d: Kind, size: Kind) -> Code:
    """Broadcast the parameters, and apply the family's rule to each item."""
    loops = Loops()
    item = _item(loops, "d", d, look_inside=True)
    count = loops.span_size(size)
    lines = [*loops.prepare(), "valid = d.valid"]
    if count:
        wanted = "size" if isinstance(size, types.BaseTuple) else "(size,)"
        lines.append(f"if {loops.shape} != {wanted} or min({wanted}) < 0: raise ValueError('size does not fit')")
    if _whole(d):
        lines.append("valid &= all_inside(d.consistent(), True, True, False)")
    elif family_of(d).rule:
        lines += loops.around(f"valid &= {item}.consistent()")
    fields = "".join(f"d.{name}, " for name in family_of(d).parameters)
    lines.append(f"return {loops.use(d.instance_class)}({fields}{loops.shape if loops.lengths else None}, valid)")
    return source(lines, **loops.namespace)


def _kernel(name: str, signature: str) -> None:
    def chosen(kind: Kind, ours: bool) -> Function | None:
        function = getattr(family_of(kind), name, None)
        return function if function and (options_for(function)["boundscheck"] is False) == ours else None

    # Numba fixes the options when a method is registered, so a user's kernels go through `jit` instead.
    def choose(kind: Kind) -> Code:
        if user_kernel := chosen(kind, ours=False):
            return define(f"def generated({signature}): return kernel({signature})", {"kernel": jit(user_kernel)})
        return chosen(kind, ours=True)

    typer = define(f"def generated({signature}): return choose(self)", {"choose": choose})
    options = options_for(Distribution.sample)
    overload_method(types.BaseNamedTuple, name, jit_options=options, strict=False)(typer)


for _name, _signature in {
    "sample": "self, rng",
    "sample_between": "self, rng, lower, upper",
    **dict.fromkeys(["log_pdf", "log_term", "log_edge", "tails", "contains"], "self, x"),
    **dict.fromkeys(["bounds", "consistent"], "self"),
}.items():
    _kernel(_name, _signature)


def _constant_attribute(name: str) -> None:
    def typer(self: Kind) -> Code:
        value = family_of(self) and _flag(self, name)
        return None if value is None else lambda self: value

    overload_attribute(types.BaseNamedTuple, name, jit_options=OPTIONS, strict=False, inline="always")(typer)


_constant_attribute("axes")
_constant_attribute("discrete")
_constant_attribute("deep_tails")


@replaces(draw_from, method="draw")
def draw(self: Kind, rng: Kind, like: Kind = None) -> Code:
    family = family_of(self)
    if family is None:
        return None
    if _whole(self) and absent(like):
        return source([REQUIRE_VALID, "return self.sample(rng)"])
    loops = Loops()
    item = _item(loops, "self", self)
    if not absent(like):
        loops.span("like.shape", axes_of(like) - family.axes)
    dtype = "np.int64" if _flag(self, "discrete") else "np.float64"
    shaped = [name for name, axes in family.parameters.items() if axes == family.axes > 0]
    return loops.collect(
        f"{item}.sample(rng)", dtype, f"self.{shaped[0]}.shape[-{family.axes}:]" if shaped else "", first=REQUIRE_VALID
    )


def _items(loops: Loops, d: Kind, x: Kind) -> tuple[str, str]:
    """The source for the current single distribution, and for the current item of x."""
    axes = family_of(d).axes
    value = loops.item("x", x, axes)
    value = f"np.asarray({value}, np.float64)" if axes else f"np.float64({value})"
    return _item(loops, "self", d), value


def _edge(d: Kind, item: str, value: str) -> str:
    """The source that adds `log_edge`, for a family that has one."""
    return "" if family_of(d).log_edge is Distribution.log_edge else f" + {item}.log_edge({value})"


@replaces(method="log_density")
def log_density(self: Kind, x: Kind) -> Code:
    if family_of(self) is Categorical and isinstance(x, types.Array):
        return source([REQUIRE_VALID, "return self.log_term(x)"])
    loops = Loops()
    item, value = _items(loops, self, x)
    return loops.collect(f"{item}.log_term({value})", first=REQUIRE_VALID)


@replaces(method="log_score")
def log_score(self: Kind, x: Kind) -> Code:
    loops = Loops()
    item, value = _items(loops, self, x)
    return loops.collect(f"{item}.log_term({value}){_edge(self, item, value)}", first=REQUIRE_VALID)


@replaces()
def log_total(self: Kind, x: Kind) -> Code:
    """The sum of the terms that the joint counts; NaN if a parameter is invalid."""
    if _whole(self):
        return source("return log_terms(self, x).sum()")
    loops = Loops()
    item, value = _items(loops, self, x)
    lines = [
        "if not self.valid: return nan",
        *loops.prepare(),
        "inside, total = True, 0.0",
        *loops.around(f"inside &= {item}.contains({value})"),  # apart, so that it is vectorised
        "if not inside: return -np.inf",
        *loops.around(f"total = add(total, {item}.log_pdf({value}){_edge(self, item, value)})"),
        "return total",
    ]
    return source(lines, nan=math.nan, **loops.namespace)


@replaces()
def log_terms(self: Kind, x: Kind) -> Code:
    """Those terms, as a vector."""
    if _whole(self):
        return source("return ravel(np.asarray(self.log_term(x))) if self.valid else np.full(1, np.nan)")
    loops = Loops()
    item, value = _items(loops, self, x)
    body = [f"out[at] = {item}.log_term({value}){_edge(self, item, value)}", "at += 1"]
    lines = ["if not self.valid: return np.full(1, nan)", *loops.prepare(), f"out, at = np.empty({loops.count}), 0"]
    return source([*lines, *loops.around(*body), "return out"], nan=math.nan, **loops.namespace)


@replaces(fill_gaps)
def fill(d: Kind, rng: Kind, value: object, gaps: Kind) -> Code:
    size = _field(d, "size")
    chosen = filler(family_of(d), family_of(d).axes, 0 if absent(size) else len(size))
    return source("return chosen(d, rng, value, gaps)", chosen=jit(chosen))
