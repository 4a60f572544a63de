"""Layer 1: a conditional's log density must differ from the joint's by a constant."""

import contextlib
from collections.abc import Collection, Iterator
from math import inf

import numpy as np

from gibbs.comparison import explain
from gibbs.comparison.report import Fault, NotChecked
from gibbs.comparison.subject import NO_STATE, Subject, noting_overflow, step_fails
from gibbs.comparison.target import Claim, Target
from gibbs.distributions import Bernoulli, Binomial, MultivariateNormal
from gibbs.distributions.frozen import as_distribution
from gibbs.engine.update import Update
from gibbs.errors import BAD_LUCK, GibbsError, show
from gibbs.model.fields import as_data
from gibbs.types import Array, Value

TOLERANCE = 1e-7  # relative to the difference in log density
NEGLIGIBLE = -25  # a log probability ratio that a correct formula may round to zero


class Mismatch(Exception):
    """The two densities differ at `x`: in "shape", or because the claimed support is too "wide" or "narrow"."""

    def __init__(self, x: Array, kind: str, entry: str = "") -> None:
        self.x, self.kind, self.entry = x, kind, entry


def check_exactly(subject: Subject, update: Update, trusted: Collection[Update], simulated: int = 8) -> None:
    """Raise Fault unless the step's distribution is the full conditional."""
    if not update.conditional:
        raise NotChecked("The step has no density.")
    target, compared, fault = Target(subject, update, trusted), 0, None
    cases = [(values, True) for values in subject.states]
    for values, real in [*cases, *((values, False) for values in subject.other_data(update, simulated))]:
        step = subject.for_data(update, values)
        try:
            with noting_overflow() as extreme:
                claim = Claim(subject, step, values)
            origin = claim.get(subject.apply(step, values))
        except Exception as error:
            fault = fault or step_fails(step, values, error)
            # Overflow far from the posterior, or trouble with data that the user doesn't have, is no slip.
            if real and not (isinstance(error, BAD_LUCK) and (extreme or subject.is_extreme(step, values, error))):
                raise step_fails(step, values, error) from error
            continue
        with contextlib.suppress(*BAD_LUCK):
            comparison = Comparison(subject, target, claim, origin, 1e-3 * bool(extreme))  # subnormals lack digits
            try:
                compared += comparison.run()
            except Mismatch as mismatch:
                noise = _rounding_noise(comparison, step, mismatch)
                if noise is None:
                    raise _explained(comparison, step, mismatch, real) from None
                compared += noise < 0.05  # it agrees as closely as its own arithmetic allows
    if not compared:
        raise fault or NotChecked(NO_STATE)


class Comparison:
    """The claim and the joint at one state, each relative to its value at `origin`, a draw from the claim."""

    def __init__(self, subject: Subject, target: Target, claim: Claim, origin: Array, slack: float = 0.0) -> None:
        self.subject, self.target, self.claim, self.origin, self.slack = subject, target, claim, origin, slack
        self.q0, self.p0 = claim.log_density(origin), target(claim.put(origin))
        self.tolerance = TOLERANCE
        if not claim.d.discrete and origin.size:  # a spread that is tiny beside the value loses digits
            spread = np.std([origin, *(claim.d.draw(subject.rng, origin) for _ in range(2))], axis=0)
            self.tolerance += 1e-14 * np.median(np.abs(origin) / (spread + 1e-300))
        if isinstance(claim.d, MultivariateNormal):  # so does inverting a matrix
            root = claim.d.root / np.sqrt(claim.d.variance)[..., None]
            self.tolerance += 1e-14 * np.max(np.linalg.cond(root)) ** 2

    def run(self) -> int:
        """Compare at many values, or raise Mismatch; gives how many comparisons could be made."""
        compared, wrong = 0, []
        for x in _candidates(self.subject, self.claim, self.origin):
            with contextlib.suppress(*BAD_LUCK):
                gap = self.gap(x)
                wrong += [x] * bool(gap)
                compared += gap is not None and bool(np.any(x != self.origin) or self.claim.d.discrete)
        if wrong:  # only now, since a wrong support is the more useful thing to hear
            raise Mismatch(wrong[0], "shape")
        return compared

    def gap(self, x: Array) -> float | None:
        """The joint's change in log density from the origin to `x`, less the claim's; 0 if that is just rounding.

        None if rounding leaves nothing to compare. A difference in support raises Mismatch.
        """
        claim, q0, p0 = self.claim, self.q0, self.p0
        if p0.value == -inf:
            if self._may_round_to_zero(p0.blocked_by, self.origin):
                return None
            raise Mismatch(self.origin, "wide", p0.blocked_by)
        q, p = claim.log_density(x), self.target(claim.put(x))
        if not np.isfinite([q0.value, p0.value]).all() or q0.error + p0.error > 1e-2 or not (q.value < inf > p.value):
            return None
        ours, theirs = q.value - q0.value, p.value - p0.value
        if p.value == -inf:
            if q.value > -inf and not self._may_round_to_zero(p.blocked_by, x):
                raise Mismatch(x, "wide", p.blocked_by)
            return 0.0
        if q.value == -inf:
            if theirs > NEGLIGIBLE or not np.all(claim.d.contains(np.asarray(x, float))):
                raise Mismatch(x, "narrow")
            return None
        if claim.d.discrete and max(ours, theirs) < NEGLIGIBLE:
            return None
        allowed = self.tolerance * (1 + abs(theirs)) + q.error + q0.error + p.error + p0.error + self.slack
        return float(theirs - ours) if abs(theirs - ours) > allowed else 0.0

    def _may_round_to_zero(self, entry: str, x: Array) -> bool:
        """Whether a term could be impossible only because something in it overflowed, or rounded to 0 or 1."""
        values = self.claim.put(x)
        with noting_overflow() as extreme:
            d = as_distribution(self.subject.graph.nodes[entry].at(values))
        if not np.all(d.contains(np.asarray(values.get(entry, 0), float))):
            return False
        if extreme or not self.subject.is_tame(values, self.claim.names):
            return True
        if not isinstance(d, Bernoulli | Binomial):
            return False
        # A rule gives nothing but exact zeros and ones; a smooth link also gives values that are almost so.
        distance = np.minimum(d.p, 1.0 - d.p)
        unlikely = self.claim.log_density(x).value < self.q0.value + NEGLIGIBLE
        return bool(np.any((0 < distance) & (distance < 1e-8))) or unlikely


def _candidates(subject: Subject, claim: Claim, origin: Array) -> Iterator[Array]:
    """Values from the conditional and from elsewhere: the prior, far out, and each side of every bound."""
    rng, d, free = subject.rng, claim.d, claim.free
    current, other = claim.get(claim.values), np.where(free, d.draw(rng, origin), origin)
    yield from (current, other)
    with contextlib.suppress(*BAD_LUCK):
        yield np.where(free, claim.get(subject.from_priors(claim.names, claim.values)), origin)
    if d.axes and not isinstance(d, MultivariateNormal):
        return  # its elements can't move alone
    whole = origin.dtype.kind == "i"
    spread = np.abs(other - origin) + (1 if whole else 1e-3 * np.abs(origin))
    edges = list(d.support)
    if len(claim.names) == 1 and not claim.gaps_only:
        edges += subject.graph.distribution(claim.names[0], claim.values).support
    moves: list[Value] = [*(origin + far * spread for far in (1, -1, 30, -30)), -origin, current]
    for edge in edges:
        nudge = 1 if whole else 1e-4 * np.minimum(np.abs(origin - edge), 1) + 1e-9 * np.abs(edge)
        moves += [edge + side * nudge for side in ((-1, 0, 1) if whole else (-1, 1))] * bool(np.isfinite(edge).any())
    positions = np.flatnonzero(free)
    for moved in moves:
        moved = np.where(free & (np.abs(moved) < 1e15), moved, origin).astype(origin.dtype)
        if len(positions) > 1 and rng.random() < 0.7:
            at = rng.choice([positions[0], positions[-1], *rng.choice(positions, 3)])
            moved = np.where(np.arange(origin.size).reshape(origin.shape) == at, moved, origin)
        yield moved


def _rounding_noise(comparison: Comparison, update: Update, mismatch: Mismatch) -> float | None:
    """The size of a mismatch that changes with the state's last digits; None for a real one, which doesn't."""
    subject, gaps = comparison.subject, []
    for _ in range(4 if mismatch.kind == "shape" else 0):
        values = comparison.claim.values
        for name in subject.graph.unknowns:
            if np.asarray(values[name]).dtype.kind == "f":
                values = values | {name: as_data(values[name] * (1 + 1e-13 * subject.rng.standard_normal()))}
        with contextlib.suppress(Mismatch, *BAD_LUCK):
            again = Comparison(subject, comparison.target, Claim(subject, update, values), comparison.origin)
            gaps.append(again.gap(mismatch.x) or 0)
    return None if len(gaps) < 2 or np.ptp(gaps) < 0.1 * abs(np.mean(gaps)) else float(np.abs(gaps).max())


def _explained(comparison: Comparison, update: Update, mismatch: Mismatch, real: bool) -> Fault:
    subject, target, claim, origin = comparison.subject, comparison.target, comparison.claim, comparison.origin
    item = _wrong_item(comparison, mismatch.x)
    value = f"{claim.label(item)} = {show(mismatch.x[item])}"
    problems = {
        "wide": f"Its support is too wide: it allows {{}}, which the joint's `{mismatch.entry}` rules out.",
        "narrow": "Its support is too narrow: it rules out {}, which the joint allows.",
    }
    problem = problems.get(mismatch.kind)
    notes = [(problem.replace("{}", value), problem.replace("{}", "values"))] if problem else []
    with contextlib.suppress(GibbsError, *BAD_LUCK):
        fitted = explain.parameters(subject, target, claim, origin, item)
        notes += [note for note in fitted if not (problem and "-shaped" in note[0])]
    notes = notes or [("Its density is not proportional to the joint's.",) * 2]
    with contextlib.suppress(GibbsError, *BAD_LUCK):
        notes += [(text, text) for text in explain.dependence(subject, update, target, claim, origin)]
    if not real:
        notes.append(("It showed only with other data, simulated from the joint.",) * 2)
    full, hints = zip(*notes, strict=True)
    inputs = claim.values.inputs((update.conditional or update).names)
    return Fault("\n".join([*full, f"Inputs: {inputs}."]), "\n".join(hints))


def _wrong_item(comparison: Comparison, x: Array) -> tuple[int, ...]:
    """Halve the array until one item is left that shows the mismatch by itself."""
    claim, origin = comparison.claim, comparison.origin
    shape = origin.shape[: origin.ndim - claim.d.axes]
    number = np.arange(int(np.prod(shape))).reshape(shape + (1,) * claim.d.axes)
    if comparison.p0.value == -inf:  # the origin itself is impossible, and the state's own value is not
        comparison = Comparison(comparison.subject, comparison.target, claim, origin := claim.get(claim.values))
    suspects = np.unique(np.broadcast_to(number, origin.shape)[(x != origin) if (x != origin).any() else claim.free])
    while len(suspects) > 1:
        half = suspects[: len(suspects) // 2]
        try:
            wrong = bool(comparison.gap(np.where(np.isin(number, half), x, origin)))
        except (Mismatch, *BAD_LUCK):
            wrong = True
        suspects = half if wrong else suspects[len(half) :]
    return tuple(int(i) for i in np.unravel_index(suspects[0], shape))
