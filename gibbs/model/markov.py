"""`Markov`: an entry of the joint in which each element depends on the one before it."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from gibbs import distributions as families
from gibbs.distributions import Bernoulli, Beta, Categorical, Distribution, Truncated
from gibbs.distributions.positive import Positive
from gibbs.errors import BAD_LUCK, GibbsError, ParameterError, show
from gibbs.model.fields import read_only
from gibbs.model.formula import Formula, Function, Piece, formula
from gibbs.model.state import State, evaluate
from gibbs.types import Array, Ints, Rng, Shape, Value, signature

OWN = ("previous", "t")  # the names that only a step reads
COUNTS = (
    families.Poisson,
    families.Binomial,
    families.NegativeBinomial,
    families.BetaBinomial,
    families.Hypergeometric,
)
ALL_AT_ONCE = (
    "The step must also work for all times at once, when `previous` and `t` have time along their first axis. Write "
    "previous @ F.T for F @ previous, previous[..., 0] for previous[0], np.where for `if`, and "
    "t[..., None] beside a row."
)


class Markov:
    """An entry of the joint for a sequence, with time along its first axis.

    Args:
        first: returns the distribution of element 0.
        step: returns that of a later one. It may read `previous`, the element before, and `t`, its own position.
            It is called for one element to simulate, and for all at once for the density.
        length: a whole number, or the name of one.
    """

    def __init__(self, *, first: Function, step: Function, length: int | str) -> None:
        self.first, self.step, self.length = first, step, length
        for role, function in (("first", first), ("step", step)):
            if not callable(function):
                raise GibbsError(f"Markov's `{role}` must be a function: write {role}=lambda: ...")
        if not isinstance(length, str | int | float | np.integer):
            raise GibbsError(f'Markov\'s `length` must be a number or a name, as in length="n", not {show(length)}.')

    @property
    def parameters(self) -> list[str]:
        """The model's names that it may read."""
        later = [name for name in signature(self.step).parameters if name not in OWN]
        return [*signature(self.first).parameters, *later, *[str(self.length)] * isinstance(self.length, str)]

    def node(self, name: str, known: Collection[str]) -> SequenceNode:
        """Its functions, with their parameters matched to a model's names."""
        first = formula(self.first, known, f"`first`, in the joint's entry `{name}`,")
        step = formula(self.step, {*known, *OWN}, f"`step`, in the joint's entry `{name}`,")
        for own in (own for own in step.names if own in OWN and own in known):
            raise GibbsError(f"`{own}` has a meaning of its own in the step of `{name}`. Rename the model's `{own}`.")
        if isinstance(self.length, str) and self.length not in known:
            raise GibbsError(f"The length of `{name}` is `{self.length}`, which is unknown. Make it a property.")
        reads = tuple(dict.fromkeys(read for read in self.parameters if read in known))

        def sequence(*values: object) -> Sequence:
            inputs = State(zip(reads, values, strict=True))
            return Sequence(name, first, step, inputs, inputs.get(str(self.length), self.length))

        return SequenceNode(sequence, reads, first, step)


@dataclass(frozen=True, eq=False)
class SequenceNode(Formula):
    """A `Markov` entry, in a graph. It returns a `Sequence`."""

    first: Formula
    step: Formula

    def pieces(self, name: str) -> list[Piece]:
        """x[0] has the distribution `first`, and x[1:] the distribution `step` of x[:-1]."""
        meaning = {"previous": Formula(_earlier, (name,)), "t": Formula(_positions, (name,))}
        step = Formula(self.step.function, tuple(meaning.get(read, read) for read in self.step.names))
        return [Piece(name, self.first, Formula(initial, (name,))), Piece(name, step, Formula(_later, (name,)))]


def initial(x: Array) -> Value:
    """A sequence's first element."""
    return x[0]


def _earlier(x: Array) -> Array:
    return x[:-1]


def _later(x: Array) -> Array:
    return x[1:]


def _positions(x: Array) -> Ints:
    return np.arange(1, len(x))


class Sequence(Distribution):
    """The distribution of a whole sequence, at some values of its parents. Each element has its own term."""

    size: Shape

    def __init__(self, name: str, first: Formula, step: Formula, inputs: State, length: object) -> None:
        self.name, self.step, self.inputs, self.reach = name, step, inputs, 0.0
        self.first = self._checked("first", evaluate(name, first, inputs))
        if not (isinstance(length, int | float | np.integer) and length >= 1 and length % 1 == 0):
            raise GibbsError(f"The length of `{name}` must be a whole number from 1, not {show(length)}.")
        self.size, self.discrete = (int(length), *(self.first.size or ())), self.first.discrete
        self.proper = self.first.proper

    def _checked(self, role: str, law: object) -> Distribution:
        if not isinstance(law, Distribution) or (role == "step" and not law.proper):
            raise GibbsError(
                f"`{role}`, in the joint's entry `{self.name}`, must return a distribution, not {show(law)}."
                + " For a known start, let `first` be the distribution of the element after it." * (role == "first")
            )
        return law

    @property
    def axes(self) -> int:  # type: ignore[override]
        return self.first.axes

    @property
    def item_shape(self) -> Shape:
        return self.first.item_shape

    def after(self, previous: Value, t: np.int64 | Ints) -> Distribution:
        """The distribution of the element at position t; or, given arrays, of all those elements."""
        return self._checked("step", evaluate(self.name, self.step, self.inputs | {"previous": previous, "t": t}))

    def after_each(self, x: Array) -> Distribution:
        """The distribution of x[1:], given x[:-1]."""
        try:
            return self.after(read_only(x[:-1]), _positions(x))
        except ParameterError:
            raise
        except GibbsError as error:
            for t in np.array([1, len(x) - 1]):  # if one of these fails too, the fault lies elsewhere
                self.after(x[t - 1], t)
            raise GibbsError(f"{error} {ALL_AT_ONCE}") from error

    @cached_property
    def second(self) -> Distribution:
        """A distribution that the step returns, which shows its family."""
        rng = np.random.default_rng(0)
        for _ in range(50):
            with contextlib.suppress(ParameterError):
                return self._second_after(self.first.narrowed(1).draw(rng))
        return self._second_after(self.first.narrowed(1).draw(rng))

    def _second_after(self, start: Value) -> Distribution:
        law = self.after(np.asarray(start, int if self.discrete else float)[()], np.int64(self.size[0] > 1))
        if law.discrete != self.discrete:
            remedy = "Both must be discrete, or both continuous."
        elif law.axes != self.axes:
            remedy = "Both must be families of vectors, or neither, as Normal(size=2) is."
        elif not broadcasts(law.draw_shape, self.first.draw_shape):
            remedy = "Index each covariate with [t]; or for a row of chains, give `first` size=."
        else:
            return law
        raise GibbsError(f"`{self.name}` starts as {self.first}, but goes on as {law}. {remedy}")

    def bounds(self) -> tuple[Value, Value]:
        """Those that hold for every element, whatever came before it."""
        return _shared_bounds(self.first, self.second)

    def log_density(self, x: Value) -> Value:
        return self._terms(x, "log_density")

    def log_score(self, x: Value) -> Value:
        return self._terms(x, "log_score")

    def log_edge(self, x: Value) -> Value:
        return np.nan_to_num(self.log_score(x) - self.log_density(x))

    def contains(self, x: Value) -> Value:
        return np.asarray(self.log_density(x)) > -inf

    def _terms(self, value: Value, method: str) -> Array:
        x, terms = np.broadcast_to(value, self.draw_shape), np.empty(self.size)
        terms[0] = getattr(self.first, method)(x[0])
        if len(x) > 1:
            second = self._second_after(x[0]) if np.all(terms[0] > -inf) else self.second
            usable = np.clip(x, *_shared_bounds(self.first, second))  # the step sees no other values
            law = self.after_each(usable.astype(int if self.discrete else float))
            if not broadcasts(law.draw_shape, x[1:].shape):
                raise GibbsError(
                    f"The step of `{self.name}` has shape {law.draw_shape}, not {x[1:].shape}. {ALL_AT_ONCE}"
                )
            terms[1:] = getattr(law, method)(x[1:])
        return terms

    def draw(self, rng: Rng, like: Value | None = None) -> Array:
        x = np.empty(self.draw_shape, int if self.discrete else float)
        if self.reach and self.second and (guess := self._guess(rng, x)) is not None:
            return guess
        x[0] = self.first.draw(rng)
        for t in _positions(x):
            law = self.after(x[t - 1] if x.ndim == 1 else read_only(x[t - 1]), t)
            x[t] = law.draw(rng, None if law.draw_shape == x.shape[1:] else x[t])
        return x

    def _guess(self, rng: Rng, x: Array) -> Array | None:
        """A possible sequence that takes no loop: one step from the first element each time, or else none."""
        x[:] = self.first.draw(rng)
        with contextlib.suppress(*BAD_LUCK):
            if len(x) == 1:
                return x
            law = self.after_each(x.copy()).narrowed(self.reach)
            scattered = np.concatenate([x[:1], law.draw(rng, x[1:])]) if broadcasts(law.draw_shape, x[1:].shape) else x
            return next((one for one in (scattered, x) if np.all(self.contains(one))), None)
        return None

    def narrowed(self, reach: float) -> Distribution:
        return self._with(self.__dict__ | {"first": self.first.narrowed(reach), "reach": reach, "proper": True})

    def refuse_if_it_differs_at_once(self, x: Array) -> None:
        """The step must mean the same for all the elements as for each."""
        terms, x = np.asarray(self.log_density(x)), np.clip(x, *self.bounds()).astype(int if self.discrete else float)
        for t in np.unique(np.linspace(1, len(x) - 1, 12).astype(int)) if len(x) > 1 else ():
            alone = self.after(x[t - 1], t).log_density(x[t])
            if np.all(terms[t] > -inf) and not np.allclose(alone, terms[t], rtol=1e-7, atol=1e-7):
                raise GibbsError(f"The step of `{self.name}` differs between one time and all. {ALL_AT_ONCE}")

    def __repr__(self) -> str:
        return f"a Markov sequence with {self.inputs.inputs(self.inputs)}"


def broadcasts(shape: Shape, into: Shape) -> bool:
    """Whether one shape can be stretched to another."""
    return len(shape) <= len(into) and all(a in (1, b) for a, b in zip(shape[::-1], into[::-1], strict=False))


def _shared_bounds(first: Distribution, second: Distribution) -> tuple[float, float]:
    (a, b), (c, d) = _family_bounds(first), _family_bounds(second)
    is_listed = isinstance(first, families.DiscreteUniform) and isinstance(second, Categorical | Bernoulli)
    return (c, d) if is_listed else (min(a, c), max(b, d))


def _family_bounds(law: Distribution) -> tuple[float, float]:
    """The bounds that hold for any values of its parameters."""
    if isinstance(law, Truncated):
        return _family_bounds(law.base)
    if isinstance(law, Bernoulli | Beta | Categorical | Positive):
        return float(np.min(law.support[0])), float(np.max(law.support[1]))
    return 0.0 if isinstance(law, COUNTS) else -inf, inf
