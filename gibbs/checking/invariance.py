"""Layer 3: from an exact draw of the joint, data included, a step must leave the joint unchanged.

This is Geweke's (2004) idea. Each statistic is compared before and after the step on the same draw.
"""

import contextlib
from collections.abc import Collection, Sequence
from math import inf

import numpy as np

from gibbs.checking.evidence import Statistics, judge, ranks, shape_statistics
from gibbs.comparison.report import Fault, NotChecked
from gibbs.comparison.subject import Subject
from gibbs.engine.update import Update
from gibbs.errors import BAD_LUCK, element, reason
from gibbs.model.density import log_density, terms
from gibbs.model.fields import as_data
from gibbs.model.state import State
from gibbs.steps.named import JointStep
from gibbs.types import Floats

TOO_WIDE = "Its support is too wide: it gives values that the joint's `{}` rules out."
REPEATS = 4  # draws from each state, for a step that doesn't read its own variables
IN_A_ROW = 5  # runs of a step that does read them, so that a small drift adds up


class Layout:
    """The elements that some steps may change, as one vector."""

    def __init__(self, subject: Subject, names: Sequence[str]) -> None:
        graph, self.names = subject.graph, names
        self.masks = {name: graph.missing.get(name, np.ones(np.shape(graph.example[name]), bool)) for name in names}
        self.elements = [(name, tuple(index)) for name in names for index in np.argwhere(self.masks[name])]
        self.labels = [element(name, index) for name, index in self.elements]
        self.group = ", ".join(f"`{name}`" for name in names)

    def vector(self, values: State) -> Floats:
        """Their values."""
        return np.concatenate([np.asarray(values[name], float)[self.masks[name]] for name in self.names])


def check_invariance(subject: Subject, updates: Sequence[Update], count: int, alpha: float) -> None:
    """Raise Fault unless these steps, run in order, preserve the joint."""
    trial = Trial(subject, updates)
    judge(trial.statistics, count, alpha, "Started from exact draws of the joint")


class Trial:
    """Runs steps from exact draws of their variables given everything else.

    That needs exact draws only of those variables and their children. The rest may come from anywhere, so an
    improper or vague prior elsewhere does no harm, and a draw may be rejected for the values of the rest.
    """

    def __init__(self, subject: Subject, updates: Sequence[Update]) -> None:
        self.subject, self.updates, graph = subject, updates, subject.graph
        names = list(dict.fromkeys(name for update in updates for name in update.variables))
        stale = updates[-1].integrates_out
        self.layout, exact = Layout(subject, names), subject.graph.involving([*names, *stale])
        self.changed = [*names, *stale]
        self.entries = [name for name in exact if name not in subject.graph.involving(stale)]
        self.loose = [name for name in graph.order if name not in exact]
        self.rest = [name for name in graph.nodes if name not in (*self.changed, *graph.factors)]
        per_move = [subject.held(update) & set(subject.graph.involving(update.variables)) for update in updates]
        self.matched = set().union(*per_move)  # drawn, and kept only if they come out as observed
        self.held = set.intersection(*(subject.held(update) for update in updates)) - set(exact)
        self.direct = len(updates) == 1 and subject.reads(updates[0]).isdisjoint(names)
        self.constrained = bool(graph.factors or self.held & subject.constraints)
        for name in exact:
            if name in graph.factors:
                raise NotChecked(f"The joint can't be simulated, because `{name}` is a Factor.")
            with contextlib.suppress(*BAD_LUCK):
                if not graph.distribution(name).proper:
                    raise NotChecked(f"The joint can't be simulated, because `{name}` has an improper prior.")
        if subject.joint_depends_on_data:
            raise NotChecked("The joint can't be simulated, because it depends on the observed values.")
        pilot = [values for _ in range(120) if (values := self.draw())]
        if len(pilot) < 30:
            why = f"`{min(self.matched)}` must come out as observed" if self.matched else "its priors are too vague"
            raise NotChecked(f"The joint can't be simulated, because {why}.")
        if np.mean([subject.is_tame(values, self.changed) for values in pilot]) < 0.9:
            raise NotChecked("The joint can't be simulated accurately, because its priors are too vague.")

    def draw(self) -> State | None:
        """An exact draw, or None if it is rejected."""
        subject, data = self.subject, self.subject.graph.data
        values = subject.simulated(self.held, self.loose)
        if values is None or not all(np.array_equal(values[name], data[name]) for name in self.matched):
            return None
        usable = subject.is_tame(values, self.rest) and (not self.constrained or subject.is_possible(values))
        return values if usable else None

    def log_densities(self, values: State) -> list[float]:
        """Each term that involves the variables; 0 in a wild state, where rounding would decide it."""
        if not self.subject.is_tame(values, self.changed):
            return [0.0] * len(self.entries)
        try:
            return [float(terms(self.subject.graph, name, values).sum()) for name in self.entries]
        except BAD_LUCK:
            return [-inf] * len(self.entries)

    def replicates(self, count: int) -> list[list[State]]:
        """Each is a state before the steps, followed by one or more after them."""
        subject, errors = self.subject, []
        runs: list[list[State]] = []
        while len(runs) < count:
            if (before := self.draw()) is None:
                continue
            run = [before]
            try:
                updates = [subject.for_data(update, before) for update in self.updates]
                if len(updates) == 1 and not self.direct and not isinstance(updates[0].step, JointStep):
                    updates *= IN_A_ROW
                for _ in range(REPEATS if self.direct else 1):
                    values = before
                    for update in updates:
                        values = subject.apply(update, values)
                    run.append(values)
            except Exception as error:
                errors.append(error)
                if len(errors) > 10 + (0.5 if self.direct else 0.002) * count:
                    raise NotChecked(f"The step fails on many simulated data sets. {reason(error)}") from error
                continue
            runs.append(run)
        return runs

    def statistics(self, count: int) -> Statistics:
        """Differences that average zero if the steps are right."""
        layout, runs = self.layout, self.replicates(count)
        x = np.array([[layout.vector(values) for values in run] for run in runs])  # (replicate, state, element)
        logs = np.array([[self.log_densities(values) for values in run[:2]] for run in runs])
        logs = logs.reshape(count, 2, len(self.entries))
        escaped = np.isfinite(logs[:, 0]).all(axis=1) & (logs[:, 1] == -inf).any(axis=1)
        if escaped.sum() > 0.005 * count + 3:  # a few may be probabilities that round to 0
            entry = self.entries[(logs[escaped, 1] == -inf).sum(axis=0).argmax()]
            raise Fault(TOO_WIDE.format(entry))
        if len(self.updates) == 1:
            check_movement(
                self.subject, self.updates[0], layout, (x[:, 0] != x[:, 1]).sum(axis=0), [r[0] for r in runs]
            )

        def contrast(g: Floats) -> Floats:
            return g[:, 1:].mean(axis=1) - g[:, 0]

        z = place = ranks(x)
        if self.direct:  # the states of a replicate are exchangeable, so they can be put on a common scale
            rounded = np.where(np.abs(x) < 1e-30, 0, x)
            centred = rounded - rounded.mean(axis=1, keepdims=True)
            z = centred / (
                centred.std(axis=1, keepdims=True) + 1e-9 * np.abs(rounded).max(axis=1, keepdims=True) + 1e-99
            )
        found = shape_statistics(layout.labels, z, contrast, layout.group)
        if self.direct:
            found[f"large values of {layout.group}"] = contrast((z * place.mean(axis=1, keepdims=True)).mean(axis=-1))
        else:
            found |= self._slopes(runs)
        for name in self.rest:
            other = ranks(np.array([[np.mean(run[0][name]) if np.size(run[0][name]) else 0.0] for run in runs]))[:, 0]
            found[f"the correlation of {layout.group} with `{name}`"] = contrast(z.mean(axis=-1)) * other
        # Under an exact kernel the log density varies by about √(dimension), so this clips only gross errors.
        limit, change = 20 + 10 * np.sqrt(x.shape[-1]), np.nan_to_num(logs[:, 1] - logs[:, 0])
        found["the joint's log density"] = change.sum(axis=1).clip(-limit, limit)
        if self.direct:  # a change is as likely as its opposite, so the large ones test the tails
            total = change.sum(axis=1)
            large = np.abs(total) > 2 * np.median(np.abs(total)) + 0.7
            found["the joint's log density in the tails"] = np.sign(total) * large
        for i, name in enumerate(self.entries if self.direct else []):
            found[f"the log density of `{name}`"] = np.tanh(change[:, i])
        return found

    def _slopes(self, runs: list[list[State]]) -> Statistics:
        """Which side of the peak each continuous variable is on: unlike its rank, this is free of scale."""
        found, first = {}, runs[0][0]
        for name in (
            self.layout.names if len(self.updates) == 1 and not isinstance(self.updates[0].step, JointStep) else []
        ):
            if np.asarray(first[name]).dtype.kind == "f" and not self.subject.graph.distribution(name, first).axes:

                def below_peak(values: State, name: str = name) -> bool:
                    higher = as_data(values[name] + 1e-7 * np.abs(values[name]) * self.layout.masks[name])
                    return sum(self.log_densities(values | {name: higher})) > sum(self.log_densities(values))

                found[f"`{name}`, relative to its peak,"] = np.array([below_peak(a) - below_peak(b) for a, b in runs])
        return found


def check_movement(subject: Subject, update: Update, layout: Layout, counts: Floats, states: Collection[State]) -> None:
    """A step that never moves preserves every distribution, and samples none. `counts` is by element."""
    shared = {name for other in subject.plan.updates if other is not update for name in other.variables}
    if isinstance(update.step, JointStep) or (counts.any() and np.median(counts[counts > 0]) < 40):
        return
    still = [i for i in np.flatnonzero(counts == 0) if not (counts.any() and layout.elements[i][0] in shared)]
    for i in still[:2] + still[2:][-2:]:
        name, index = layout.elements[i]
        if _could_move(subject, name, index, states):
            whole = not counts.any()
            raise Fault(
                f"It never moves {layout.group if whole else f'`{layout.labels[i]}`'}, in {len(states):,} tries."
            )


def _could_move(subject: Subject, name: str, index: tuple[int, ...], states: Collection[State]) -> bool:
    """A discrete element may be pinned by the others; it is not if a neighbouring value is often as likely."""
    entries, chances = subject.graph.involving([name]), 0.0
    for values in list(states)[:300]:
        x = np.array(values[name])
        if x.dtype.kind == "f":
            return True
        x[index] += subject.rng.choice([-1, 1])
        with contextlib.suppress(*BAD_LUCK):
            here, there = (log_density(subject.graph, one, entries) for one in (values, values | {name: as_data(x)}))
            chances += np.exp(min(there - here, 0))
    return bool(chances * max(1, len(states) / 300) > 40 and chances > 5)
