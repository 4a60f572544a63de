"""A sampler of hidden states, compared with the library's own at the same values of everything else.

Over random transition matrices, a slip such as transposing one raises some counts as often as it lowers them. So take
the squared distance between the two samplers instead (Gretton et al. 2012), in which nothing cancels.
"""

import contextlib
import itertools
from dataclasses import replace

import numpy as np

from gibbs.checking.evidence import Statistics, judge
from gibbs.comparison.subject import Subject
from gibbs.engine.update import Update
from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.state import State
from gibbs.steps.forward_backward import ForwardBackward
from gibbs.steps.named import JointStep
from gibbs.types import Ints

DRAWS = 8  # from each sampler, in one replicate
STATES = 8
DIFFERENT = (
    "Its paths are not draws from the full conditional. Check that a backward pass draws each state given the next, "
    "and which way round the transition matrix is in each pass."
)


def check_paths(subject: Subject, update: Update, count: int, alpha: float) -> bool:
    """Raise Fault if the two differ. Gives whether the step is one that can be compared so."""
    name, graph = update.single, subject.graph
    if not name or name in subject.reads(update) or update.integrates_out or isinstance(update.step, JointStep):
        return False
    try:
        exact = replace(ForwardBackward(name).moving(graph), variables=(name,), memory_name="<no memory>")
    except GibbsError:
        return False

    def ours(values: State) -> Ints:
        state = values | {exact.memory_name: exact.memory}
        return np.array([exact.apply(state, subject.rng, False)[name] for _ in range(DRAWS)])

    def theirs(values: State) -> Ints:
        step = subject.for_data(update, values)
        return np.array([subject.step(step, values)[name] for _ in range(DRAWS)])

    doubts: list[tuple[float, State]] = []  # a slip shows only where the data leave the path in doubt
    for values in [*subject.states, *subject.other_data(update, 20)]:
        with contextlib.suppress(*BAD_LUCK):
            doubts += [(float(ours(values).std(axis=0).sum()), values)] * subject.is_tame(values, graph.unknowns)
    states = [values for _, values in sorted(doubts, key=lambda pair: -pair[0])[:STATES]]

    def collect(count: int) -> Statistics:
        return {
            "": np.sign([_distance(theirs(one), ours(one)) for one in itertools.islice(itertools.cycle(states), count)])
        }

    judge(collect, count, alpha, DIFFERENT)
    return bool(states)


def _distance(a: Ints, b: Ints) -> float:
    """The product of two independent estimates of the difference in how often each pair of neighbours occurs."""

    def agreement(x: Ints, y: Ints) -> int:
        same = x[:, None] == y
        return int(same.sum() + (same[:, :, 1:] & same[:, :, :-1]).sum())

    (a1, a2), (b1, b2) = np.split(a, 2), np.split(b, 2)
    return agreement(a1, a2) - agreement(a1, b2) - agreement(b1, a2) + agreement(b1, b2)
