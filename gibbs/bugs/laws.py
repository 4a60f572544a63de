"""A relation's right side as Python, with the shape of the piece that it defines."""

from gibbs.bugs.code import Code, Unusable, as_size, filled
from gibbs.bugs.functions import distribution, law_named
from gibbs.bugs.pieces import Piece
from gibbs.bugs.syntax import Call
from gibbs.bugs.writer import Writer


def lengths(writer: Writer) -> dict[int, str]:
    """Of each loop's axis."""
    found = {}
    for code, ends in writer.scope.values():
        if ends and ends[0].text.lstrip("-").isdigit():
            found[code.axes[0]] = ends[1].plus(1 - int(ends[0].text)).text
        elif code.axes:
            found[code.axes[0]] = filled("{1} - {0} + 1", ends[0].text, ends[1].text) if ends else f"{code.text}.size"
    return dict(sorted(found.items()))


def refuse_a_misfit(code: Code, piece: Piece, what: str) -> None:
    """Both sides must have one shape, apart from axes of length 1."""
    wanted = piece.placed.shape
    if code.mask or [n for n in code.shape if n != 1] != [n for n in wanted if n != 1]:
        has, needs = (f"an array of shape {shape}" if shape else "one number" for shape in (code.shape, wanted))
        raise Unusable(
            f"{what} gives {has}, but the left side is {needs}. Index both sides alike, in a loop if need be."
        )


def value_of(piece: Piece, writer: Writer) -> Code:
    """For a logical relation."""
    code, sizes, shape = (
        writer.code(piece.placed.relation.value).number().squeezed(),
        lengths(writer),
        piece.placed.shape,
    )
    size = as_size([*sizes.values(), *map(str, shape)])
    if code.shape:
        refuse_a_misfit(code, piece, "the right side")
    if code.shape not in ((), shape):
        leading = [sizes[axis] for axis in code.axes]
        code = Code(
            filled(f"np.reshape({{0}}, {as_size([*leading, *map(str, shape)])})", code.text),
            code.axes,
            shape,
            code.kind,
        )
    if code.axes == tuple(sizes) and code.shape == shape:
        return code
    if not (code.axes or code.shape or piece.is_random):
        return Code(f"np.full({size}, {code.text})", kind=code.kind)
    ones = f"np.ones({size}{', np.int64' * (code.kind is int)})"
    return Code(filled("{0} * {1}", code.aligned(tuple(sizes), len(shape)), ones), kind=code.kind)


def law_of(piece: Piece, writer: Writer, axes: tuple[int, ...], sizes: dict[int, str]) -> str:
    """For a stochastic one, in loops with these axes. It gets `size=` if its arguments lack any axis in `sizes`."""
    value, bounds = piece.placed.relation.value, piece.placed.relation.bounds
    assert isinstance(value, Call)
    law = distribution(value.name, [*map(writer.weights if value.name == "dcat" else writer.code, value.args)], axes)
    refuse_a_misfit(law, piece, f"`{value.name}`")
    if law.shape != piece.placed.shape:
        raise Unusable(
            f"`{value.name}` gives shape {law.shape}, not {piece.placed.shape}. Write one index for a range of one."
        )
    text, own = law.text, set(law.axes)
    if bounds:
        ends = {
            key: writer.code(end).squeezed()
            for key, end in (("lower", bounds.lower), ("upper", bounds.upper))
            if end is not None
        }
        if text.startswith("scipy") or any(end.shape for end in ends.values()):
            raise Unusable(f"T(,) needs single numbers, and is not supported on `{value.name}` with these arguments.")
        limits = ", ".join(f"{key}={end.number().aligned(axes, 0)}" for key, end in ends.items())
        text, own = (
            f"Flat({limits})" if text == "Flat()" else f"Truncated({text}, {limits})",
            own.union(*(e.axes for e in ends.values())),
        )
    return text if own >= set(sizes) else _sized(text, as_size(list(sizes.values())))


def _sized(law: str, size: str) -> str:
    if "multivariate_t" in law:
        raise Unusable("`dmt` in a loop is supported only for data. Write it as a scale mixture.")
    option = f"loc=np.zeros({size}, np.int64)" if law.startswith("scipy") else f"size={size}"
    return law[:-1] + ", " * (law[-2] != "(") + option + ")"


def stand_in(piece: Piece, writer: Writer) -> str:
    """A distribution that allows all of a piece's values, and reads none of them. See `recurrences`."""
    value, size = piece.placed.relation.value, as_size([*lengths(writer).values(), *map(str, piece.placed.shape)])
    assert isinstance(value, Call)
    law = law_named(value.name, len(value.args))
    if piece.law in ("ddirch", "dmulti", "dwish") or law.python.startswith("scipy"):
        raise Unusable(
            f"`{value.name}` is supported in a recurrence only if each element reads just the one before it."
        )
    if piece.law == "dcat":
        return f"Categorical(p=np.ones({writer.code(value.args[0]).shape[0]}), size={size})"
    if law.discrete:
        return (
            f"Bernoulli(0.5, size={size})" if piece.law == "dbern" else f"NegativeBinomial(n=1, mean=100, size={size})"
        )
    ends = [f"{key}={end}" for key, end in (("lower", law.lower), ("upper", law.upper)) if end in (0, 1)]
    return f"Flat({', '.join([*ends, f'size={size}'])})"
