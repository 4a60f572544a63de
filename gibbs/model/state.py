"""`State`: a value for every name. It never changes; `state | {"x": 1.0}` is a new one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn, Self

import numpy as np

from gibbs.distributions import Distribution
from gibbs.distributions.frozen import as_distribution
from gibbs.errors import BAD_LUCK, GibbsError, Later, ParameterError, reason, show
from gibbs.model.allowance import CURRENT
from gibbs.model.fields import as_input
from gibbs.model.formula import Formula
from gibbs.types import Values


class ReadOnly[V](dict[str, V]):
    """A dict that can't be changed."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("This mapping can't be changed. Make a new one, as in values | {name: value}.")

    __setitem__ = __delitem__ = __ior__ = update = pop = popitem = clear = setdefault = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (dict(self),), vars(self)


class State(ReadOnly[Any]):
    """The data and the unknowns. A derived quantity is computed when it is first asked for."""

    derived: Mapping[str, Formula] = ReadOnly()
    behind: Mapping[str, tuple[str, ...]] = ReadOnly()  # the variables and data that each derived quantity depends on
    computed: dict[str, object] = ReadOnly()

    def __or__(self, new: Values) -> Self:  # type: ignore[override]
        """The state with new values for some names. It keeps the derived quantities that they don't affect."""
        state = type(self)({**self, **new})
        state.derived, state.behind, state.computed = self.derived, self.behind, {}
        for name, value in self.computed.items():
            if new.keys().isdisjoint(self.behind[name]):
                state.computed[name] = value
        return state

    def __missing__(self, name: str) -> Any:
        if name not in self.computed:
            for needed in to_compute(name, self.derived, self.has):
                self.computed[needed] = evaluate(needed, self.derived[needed], self)
        return self.computed[name]

    def has(self, name: str) -> bool:
        """Whether a name's value is at hand."""
        return name in self or name in self.computed

    def explain(self, error: Exception, names: Iterable[str]) -> str:
        """An error in a function of these names, with its remedy and its inputs."""
        return f"{reason(error, [*self, *self.derived])} Inputs: {self.inputs(names)}."

    def inputs(self, names: Iterable[str]) -> str:
        """These values, for a message. A derived quantity that has none yet gives way to those behind it."""
        shown = [one for name in names for one in ([name] if self.has(name) else self.behind.get(name, ()))]
        return listed({name: self[name] for name in shown if self.has(name)})


def listed(values: Values) -> str:
    """Values by name, for a message."""
    return ", ".join(f"{name} = {show(value)}" for name, value in values.items()) or "none"


def to_compute(name: str, derived: Mapping[str, Formula], has: Callable[[str], bool]) -> Iterator[str]:
    """A derived quantity, after those that it needs. The caller computes each before taking the next."""
    waiting = [name]
    while waiting:
        if lacking := [read for read in derived[waiting[-1]].names if read in derived and not has(read)]:
            waiting += lacking
        elif not has(ready := waiting.pop()):
            yield ready


def evaluate(name: str, entry: Formula, state: State) -> Any:
    """What an entry of the joint returns: a distribution, or a value."""
    if allowance := CURRENT.get():
        allowance.spend()
    inputs = [state[read] for read in entry.names]
    try:
        with np.errstate(all="ignore"):
            result = as_distribution(entry.function(*inputs))
    except Exception as error:
        unlucky = isinstance(error, BAD_LUCK) or "monotonically" in str(error)  # np.digitize's bins are out of order
        kind = ParameterError if unlucky else GibbsError
        cause, opening = error, f"The joint's entry `{name}` failed."
        raise kind(Later(lambda: f"{opening} {state.explain(cause, entry.names)}")) from error
    if hasattr(result, "first") and hasattr(result, "node"):
        raise GibbsError(f"Markov is a kind of entry, so it takes no lambda of its own. Write {name}=Markov(...).")
    if result is None:
        raise GibbsError(f"The joint's entry `{name}` returned None. Does it lack a `return`?")
    return result if isinstance(result, Distribution) else as_input(result)
