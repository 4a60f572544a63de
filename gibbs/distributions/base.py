"""What every distribution shares: checking arguments, broadcasting, draws and densities.

A family defines a few *kernels* (`sample`, `log_pdf`, `tails`, `bounds`). They run as they stand on
NumPy arrays, and `gibbs.compiler` compiles the same functions for one element at a time.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from gibbs.distributions import truncation
from gibbs.distributions.domains import LARGEST, Domain
from gibbs.distributions.numerics import where
from gibbs.distributions.spelling import positional_names
from gibbs.errors import GibbsError, ParameterError, show
from gibbs.types import Rng, Value, Values

ABSENT: Any = None  # an argument that was left out. `one_of` has settled which are, where a type checker can't see
type Argument = ArrayLike | Distribution
Size = int | tuple[int, ...] | None


class Distribution:
    """A probability distribution, or an array of independent ones."""

    # What a family declares.
    domains: ClassVar[dict[str, Domain]] = {}  # each argument that it accepts, and its range
    # The next two are needed only if the kernels read something other than the arguments as they stand.
    parameters: ClassVar[dict[str, int]] = {}  # what the kernels read, and the axes of one item of each
    read: ClassVar[Callable[..., tuple[Argument, ...]]]  # arguments to parameters
    one_of: ClassVar[tuple[tuple[str, ...], ...]] = ()  # alternative arguments: exactly one is given
    keywords_only: ClassVar[str] = ""  # why arguments must be named, if they must
    spelt_back: ClassVar[tuple[str, ...]] = ()  # attributes that are valid arguments, if the parameters aren't
    rule: ClassVar[str] = ""  # what `consistent` demands
    axes: ClassVar[int] = 0  # of one draw: 0 for a number, 1 for a vector, 2 for a matrix
    vectorised: ClassVar[bool] = True  # `sample` calls the generator once, for all of `self.size`
    discrete: bool = False
    proper: bool = True
    has_atoms: ClassVar[bool] = False  # single values may have a probability, even if it is not discrete
    deep_tails: bool = False  # `tails` stays exact where the CDF underflows

    size: tuple[int, ...] | None = None  # the shape of the array of distributions; None for a single one
    mean: Any
    variance: Any

    def __init_subclass__(cls) -> None:
        if "domains" in vars(cls) and not hasattr(cls, "read"):
            cls.parameters = {name: domain.axes for name, domain in cls.domains.items()}

    def __init__(self, *args: Argument, size: Size = None, **given: Argument) -> None:
        family: type = type(self)
        if names := positional_names(family, len(args), tuple(given)):
            given = dict(zip(names, args, strict=True)) | given
        checked, single = {}, size is None
        for name, value in given.items():
            if hasattr(value, "is_symbolic") or holds_symbol(value):
                self.__dict__ = {"is_symbolic": True, "given": given}  # for `gibbs.derive`
                return
            checked[name] = self.domains[name].checked(value, family.__name__, name)
            single = single and (type(checked[name]) is float or getattr(value, "size", 0) is None)
        if not single:
            self._check_core_shapes(checked)
        self.__dict__ = self.parameters_from(checked)
        if not single:
            self._broadcast(size)
        if self.rule:
            self._check_rule(checked)

    @classmethod
    def parameters_from(cls, arguments: Values) -> Values:
        """The parameters that these arguments give."""
        return dict(zip(cls.parameters, cls.read(**arguments), strict=True)) if hasattr(cls, "read") else arguments

    def _check_core_shapes(self, given: dict[str, Value]) -> None:
        """Vectors and matrices must all have one length."""
        cores = {name: np.shape(v)[-axes:] for name, v in given.items() if (axes := self.domains[name].axes)}
        lengths = {length for shape in cores.values() for length in shape}
        if len(lengths) > 1 or 0 in lengths:
            raise GibbsError(f"{type(self).__name__}: the sizes don't fit together or are 0: {cores}.")

    def _broadcast(self, size: Size) -> None:
        shapes = {name: _batch(getattr(self, name), axes) for name, axes in self.parameters.items()}
        wanted = None if size is None else tuple(map(operator.index, size if np.ndim(size) else [size]))  # type: ignore[arg-type]
        if wanted and min(wanted) < 0:
            raise ParameterError(f"{type(self).__name__}: size must not be negative, but size = {size}.")
        distinct = {*shapes.values(), wanted or ()} - {()}
        try:
            shape = distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*distinct)
        except ValueError:
            shape = None
        if shape is None or wanted not in (None, shape):
            asked = "together" if size is None else f"to size={size}"
            raise GibbsError(f"{type(self).__name__}: the shapes {shapes} don't broadcast {asked}.")
        self.size = shape or None

    def _check_rule(self, given: dict[str, Value]) -> None:
        if (obeyed := self.consistent()) is not True and not np.all(obeyed):
            values = ", ".join(f"{name} = {show(value)}" for name, value in given.items())
            raise ParameterError(f"{type(self).__name__}: {self.rule}, but {values}.")

    # The kernels.

    def sample(self, rng: Rng) -> Value:
        """Kernel: a draw."""
        raise GibbsError(f"{type(self).__name__} is improper, so it can't be drawn from.")

    def log_pdf(self, x: Value) -> Value:
        """Kernel: the log density at an `x` in the support."""
        raise NotImplementedError

    def tails(self, x: Value) -> tuple[Value, Value]:
        """Kernel: log P(X ≤ x) and log P(X > x), for an `x` in the support."""
        raise GibbsError(f"{type(self).__name__} has no CDF.")

    def bounds(self) -> tuple[Value, Value]:
        """Kernel: the least and greatest possible values."""
        return -inf, inf

    def consistent(self) -> Value:
        """Kernel: whether the parameters obey `rule`."""
        return True

    def contains(self, x: Value) -> Value:
        """Kernel: whether `x` is in the support."""
        lower, upper = self.bounds()
        inside = (lower <= x) & (x <= upper) & (np.abs(x) <= LARGEST)
        return inside & (x == np.floor(x)) if self.discrete else inside

    def log_term(self, x: Value) -> Value:
        """Kernel: the log density at any `x`."""
        return where(self.contains(x), self.log_pdf(x), -inf)

    def log_edge(self, x: Value) -> Value:
        """Kernel: for a draw clamped at the edge of floating point, what turns its density into the tail's mass.

        The mass is divided by the distance to the support's end, so that this is 0 for a density that is flat there.
        """
        return 0.0

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        """Kernel: one draw given lower ≤ X ≤ upper."""
        return truncation.sample_between(self, rng, lower, upper)

    def narrowed(self, reach: float) -> Distribution:
        """What a chain's start is drawn from: this distribution, narrowed if it is vague."""
        return self

    # What users call.

    @property
    def item_shape(self) -> tuple[int, ...]:
        """The shape of one item: () unless draws are vectors or matrices."""
        for name, axes in self.parameters.items():
            if self.axes and axes == self.axes:
                return tuple(getattr(self, name).shape[-axes:])
        return ()

    @property
    def draw_shape(self) -> tuple[int, ...]:
        """The shape of a draw."""
        return (self.size or ()) + self.item_shape

    @property
    def support(self) -> tuple[Value, Value]:
        """The least and greatest possible values."""
        return self.bounds()

    def draw(self, rng: Rng, like: Value | None = None) -> Any:
        """A random draw; with `like`, independent draws that fill an array of that shape."""
        if like is not None:
            return self.resized(_batch(like, self.axes)).draw(rng)
        try:
            draws = self.sample(rng) if self.vectorised or self.size is None else self._sample_items(rng)
        except GibbsError:
            raise
        except ValueError as error:  # NumPy's, for a draw that would overflow
            raise ParameterError(f"{self} can't be drawn from: {error}.") from error
        if self.size is None:
            return int(np.asarray(draws)) if self.discrete and not self.axes else draws
        return np.asarray(draws, int if self.discrete else float).reshape(self.draw_shape)

    def _sample_items(self, rng: Rng) -> list[Value]:
        return [item.sample(rng) for item in self.items()]

    def log_density(self, x: Value) -> Value:
        """The log density or log probability of each item of `x`; -inf outside the support."""
        if hasattr(x, "is_symbolic") and not self.axes:  # `gibbs.derive` is following a Factor
            plain = object.__new__(type(self))
            plain.__dict__ = self.parameters_from(vars(self)["given"]) if "given" in vars(self) else vars(self)
            if plain.bounds() == (-inf, inf):
                return plain.log_pdf(x)
        with np.errstate(all="ignore"):
            x = np.asarray(x, float)
            terms = self.log_term(x[()])
        shape = _batch(x, self.axes)
        if self.size not in (None, shape):
            shape = np.broadcast_shapes(shape, self.size or ())
        return terms if np.shape(terms) == shape else np.broadcast_to(terms, shape)

    def log_score(self, x: Value) -> Value:
        """The log density as the joint counts it: a clamped draw stands for the whole tail beyond it."""
        terms = self.log_density(x)
        if type(self).log_edge is Distribution.log_edge:
            return terms
        with np.errstate(all="ignore"):
            return terms + self.log_edge(np.asarray(x, float)[()])

    def cdf(self, x: Value) -> Value:
        """P(X ≤ x)."""
        with np.errstate(all="ignore"):
            share = np.exp(truncation.log_tails(self, np.asarray(x, float)[()])[0])
        if np.any(share > 1.001):
            raise ValueError(f"{type(self).__name__}.tails must return the logs of P(X ≤ x) and P(X > x).")
        return share

    def arguments(self) -> dict[str, Value]:
        """Arguments that would make this distribution again, apart from `size`."""
        if "given" in self.__dict__:
            return dict(self.__dict__["given"])
        return {name: getattr(self, name) for name in self.spelt_back or self.parameters}

    def resized(self, size: tuple[int, ...]) -> Self:
        """The same distribution, repeated to fill `size`."""
        copy = self._with(dict(self.__dict__))
        copy._broadcast(size)
        return copy

    def items(self, size: tuple[int, ...] | None = None) -> Iterator[Self]:
        """Each single distribution of an array of them, in C order."""
        size = size or self.size or ()
        columns = [_column(getattr(self, name), axes, size) for name, axes in self.parameters.items()]
        rows = zip(*columns, strict=True) if columns else [()] * int(np.prod(size))
        return (self._with(dict(zip(self.parameters, row, strict=True))) for row in rows)

    def _with(self, attributes: dict[str, object]) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = attributes
        return copy

    def __repr__(self) -> str:
        shown = [f"{name}={show(getattr(self, name))}" for name in self.parameters if getattr(self, name) is not None]
        return f"{type(self).__name__}({', '.join(shown)})"


def holds_symbol(value: object) -> bool:
    """Whether a value is a list, or a list of lists, with a symbol in it."""
    return isinstance(value, list | tuple) and any(hasattr(x, "is_symbolic") or holds_symbol(x) for x in value)


def _batch(value: Value, axes: int) -> tuple[int, ...]:
    """The shape of a parameter, less the axes of one item."""
    if isinstance(value, Distribution):
        return value.size or ()
    shape: tuple[int, ...] = getattr(value, "shape", ())
    return shape[: len(shape) - axes]


def _column(value: Value, axes: int, size: tuple[int, ...]) -> Iterable[object]:
    """A parameter's value for each item."""
    if isinstance(value, Distribution):
        return value.items(size)
    if not _batch(value, axes):
        return [value] * int(np.prod(size))
    core = np.shape(value)[np.ndim(value) - axes :]
    rows = np.broadcast_to(value, size + core).reshape(-1, *core)
    return rows if axes else rows.tolist()
