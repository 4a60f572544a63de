"""The Gibbs sampler's loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from gibbs.engine.update import Update
from gibbs.model.state import State
from gibbs.types import Rng

Scan = Callable[[Sequence[Update], Rng], Iterable[Update]]  # the updates of one sweep


def sweeps(updates: Sequence[Update], state: State, rng: Rng, scan: Scan, tuning: bool) -> Iterator[State]:
    """The state after each sweep, without end. Each update sees the values that those before it drew."""
    while True:
        for update in scan(updates, rng):
            state = state | update(state, rng, tuning)
        yield state


def in_order(updates: Sequence[Update], rng: Rng) -> Iterable[Update]:
    """Each update once."""
    return updates


def at_random(updates: Sequence[Update], rng: Rng) -> Iterable[Update]:
    """As many updates, picked with replacement."""
    return (updates[int(rng.random() * len(updates))] for _ in updates)


SCANS: dict[str, Scan] = {"fixed": in_order, "random": at_random}
