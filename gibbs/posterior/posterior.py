"""`Posterior`: summaries and Bayes estimates."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gibbs.decision import diagnostics, rules
from gibbs.decision.losses import find_loss
from gibbs.distributions import Truncated
from gibbs.distributions.frozen import as_distribution
from gibbs.errors import GibbsError, show
from gibbs.model.graph import Values
from gibbs.posterior.draws import Draws, Target
from gibbs.posterior.evaluate import one_by_one
from gibbs.posterior.results import Estimate, Interval
from gibbs.sampling.steps import as_names

SMALL = 25  # variables with at most this many elements are diagnosed for every estimate, and displayed


class Posterior(Draws):
    """The draws of a run. A *target* is a variable's name, or a function whose parameters are names."""

    @property
    def seed(self) -> int | None:
        """Passing this as `rng=` repeats the run. None if the run was given a generator."""
        return self.settings.seed

    @property
    def compiled(self) -> bool:
        """Whether the sweep ran as compiled code."""
        return self.run.compiled

    @property
    def acceptance(self) -> dict[str, float]:
        """For each Slice or Metropolis variable, the share of its moves after burn-in that changed its value."""
        return {
            ", ".join(move.variables): float(np.mean([rate(c.state[move.memory]) for c in self.run.chains]))
            for move in (self.run.plan.moves if self.run.plan else [])
            if move.memory and (rate := move.update.acceptance)
        }

    def estimate(
        self,
        target: Target,
        loss: str | Callable[..., Any] = "squared",
        *,
        rao_blackwell: bool = False,
        **parameters: Any,
    ) -> Estimate:
        """The decision that minimises the posterior expected loss, with that risk and its Monte Carlo error.

        `rao_blackwell=True` averages a variable's conditional mean in place of its draws, for the squared and
        weighted losses. The result's `rao_blackwell` says whether that was possible.
        """
        rule = find_loss(loss)
        rule.check(parameters)
        x, weighed_by = self._finite(target), []

        def evaluate(weight: Target) -> Any:
            weighed_by.extend(self._variables_in(weight))
            return self.evaluate(weight)

        logs = np.zeros(x.shape[:2])
        if rule.log_weights:
            logs = rule.log_weights(evaluate, **parameters)
            if logs.shape not in (x.shape, x.shape[:2]):
                raise GibbsError(f"The weight has shape {logs.shape[2:]}. It must be one number, or fit the target.")
        linear = rao_blackwell and (rule.log_weights or rule.name == "squared")
        moments = self._conditional_moments(target, weighed_by) if linear else None

        def decide(draws: Any, means: Any, logs: Any) -> tuple[float, ...]:
            value, error = rule.decide(means, logs, parameters)
            return value, error, rule.risk(draws, value, logs, parameters)

        logs = np.broadcast_to(logs.reshape(logs.shape + (1,) * (x.ndim - logs.ndim)), x.shape)
        value, error, risk = _each_element(decide, x, moments[0] if moments else x, logs)
        return Estimate(value, error, risk, moments is not None)

    def mean(self, target: Target, *, rao_blackwell: bool = False) -> Estimate:
        """The posterior mean."""
        x = self._finite(target)
        moments = self._conditional_moments(target) if rao_blackwell else None
        value, error = _each_element(rules.mean, moments[0] if moments else x)
        return Estimate(value, error, rao_blackwell=moments is not None)

    def variance(self, target: Target, *, rao_blackwell: bool = False) -> Estimate:
        """The posterior variance. Rao-Blackwellised, it is E[Var(x | rest)] + Var(E[x | rest])."""
        x = self._finite(target)
        moments = self._conditional_moments(target) if rao_blackwell else None
        means, variances = moments or (x, 0)
        value, error = _each_element(rules.mean, variances + (means - means.mean(axis=(0, 1))) ** 2)
        return Estimate(value, error, rao_blackwell=moments is not None)

    def probability(self, event: Target) -> Estimate:
        """The posterior probability of an event, such as `lambda theta: theta > 70`."""
        x = self._finite(event)
        if np.any((x != 0) & (x != 1)):
            raise GibbsError(
                "An event must be true or false, as in `lambda theta: theta > 70`. For a number, use mean."
            )
        return Estimate(*_each_element(rules.mean, x))

    def interval(self, target: Target, level: float = 0.95, kind: str = "equal-tailed") -> Interval:
        """A credible interval: "equal-tailed", or "hdi" for the shortest."""
        ends = _interval_rule(level, kind)
        return Interval(*_each_element(ends, self._finite(target)))

    def summary(self, names: str | Sequence[str] | None = None, level: float = 0.95, kind: str = "equal-tailed") -> Any:
        """A DataFrame with a row for each element: mean, sd, interval (lower, upper), mcse, ess and rhat."""
        import pandas as pd

        rows = self.summary_rows(names, level, kind)
        self._warn_about(self.variables if names is None else as_names(names, "summary"))
        return pd.DataFrame.from_dict(rows, orient="index")

    def summary_rows(
        self, names: str | Sequence[str] | None = None, level: float = 0.95, kind: str = "equal-tailed"
    ) -> dict[str, Values]:
        """The summary as plain dicts, with no warnings."""
        ends, rows = _interval_rule(level, kind), {}
        for name in self.variables if names is None else as_names(names, "summary"):
            health = self.health([name])
            for label, draws in self.series(name).items():
                x = np.ascontiguousarray(draws, float)
                (mean, error), (lower, upper), (ess, rhat, stuck) = rules.mean(x), ends(x), health[label]
                rows[label] = {"mean": mean, "sd": diagnostics.sd(x), "lower": lower, "upper": upper}
                rows[label] |= {"mcse": np.nan if stuck else error, "ess": ess, "rhat": rhat}
        return rows

    def describe(self) -> str:
        """How the run was made, in one line."""
        s = self.settings
        parts = [f"{s.chains} chain{'s' * (s.chains > 1)} of {s.draws:,} draws", f"burn-in {s.burn:,}"]
        parts += [f"thinned by {s.thin}"] * (s.thin > 1) + ["random scan"] * (s.scan == "random")
        parts += [f"seed {s.seed}"] * (s.seed is not None) + ["compiled" if self.compiled else "in Python"]
        return ", ".join(parts)

    def __repr__(self) -> str:
        small = self._small()
        lines = [f"Posterior: {self.describe()}"]
        if small:
            lines.append(self.summary(small).to_string(float_format="{:.5g}".format))
        lines += [f"{name}: see summary({name!r})" for name in self.variables if name not in small]
        lines += [f"Acceptance rate of {name}: {rate:.2f}" for name, rate in self.acceptance.items()]
        return "\n".join(lines)

    def _small(self) -> list[str]:
        return [name for name, draws in self.run.draws.items() if draws[0, 0].size <= SMALL]

    def _warn_about(self, names: Sequence[str]) -> None:
        self.warn(dict.fromkeys(names))

    def _variables_in(self, target: Target) -> list[str]:
        reads = [re.sub(r"\[.*", "", target)] if isinstance(target, str) else self.formula(target).reads
        return [name for name in (self.graph.parents(reads) if self.graph else reads) if self.is_random(name)]

    def _finite(self, target: Target) -> Any:
        """A target's draws as floats, after any warning about the run."""
        x = self.evaluate(target).astype(float, copy=False)
        if not np.isfinite(x).all():
            raise GibbsError(f"The target is NaN or infinite at {np.sum(~np.isfinite(x)):,} draws. Check its formula.")
        self.warn(dict.fromkeys([*(n for n in self._variables_in(target) if n in self.run.draws), *self._small()]))
        return x

    def _conditional_moments(self, target: Target, weighed_by: Sequence[str] = ()) -> tuple[Any, Any] | None:
        """A variable's conditional mean and variance at each draw, if they can stand in for its draws."""
        for move in self.run.plan.moves if self.run.plan and self.graph else []:
            conditional = move.update.conditional
            if move.variables != (target,) or not conditional or target in self.missing:
                continue
            assert self.graph
            reads = [name for name in self.graph.parents(conditional.reads) if self.is_random(name)]
            if {target, *move.update.integrates_out} & {*weighed_by, *reads} or not set(reads) <= set(self.variables):
                continue
            example = as_distribution(conditional.at(self.graph.complete(self.run.chains[0].state)))
            if isinstance(example, Truncated):  # its moments take a quadrature each
                continue
            shape, zero = (self.settings.chains, self.settings.draws), np.zeros(example.draw_shape)[()]

            def moments(result: Any, zero: Any = zero) -> Any:
                distribution = as_distribution(result)
                return distribution.mean + zero, distribution.variance + zero

            flat = {n: self[n].reshape(-1, *self[n].shape[2:]) for n in conditional.reads if self.is_random(n)}
            both = one_by_one(conditional, flat, self.data, range(shape[0] * shape[1]), moments)
            if np.isfinite(both).all():
                return both[:, 0].reshape(*shape, *zero.shape), both[:, 1].reshape(*shape, *zero.shape)
        return None


def _each_element(rule: Callable[..., tuple[float, ...]], *arrays: Any) -> list[Any]:
    """Apply a rule for (chains, draws) arrays to each element. Gives numbers, or arrays of the target's shape."""
    shape = arrays[0].shape[2:]
    results = [rule(*(np.ascontiguousarray(a[:, :, *index]) for a in arrays)) for index in np.ndindex(shape)]
    return [np.reshape(column, shape) if shape else column[0] for column in zip(*results, strict=True)]


def _interval_rule(level: float, kind: str) -> Callable[[Any], tuple[float, float]]:
    if not (isinstance(level, float) and 0 < level < 1):
        raise GibbsError(f"`level` must be between 0 and 1, such as 0.95, not {show(level)}.")
    if kind not in ("equal-tailed", "hdi"):
        raise GibbsError(f'`kind` must be "equal-tailed" or "hdi", not {show(kind)}.')

    def ends(x: Any) -> tuple[float, float]:
        if kind == "hdi":
            ordered, span = np.sort(x, axis=None), int(level * x.size)
            first = np.argmin(ordered[span:] - ordered[: x.size - span])
            lower, upper = ordered[first], ordered[first + span]
        else:
            lower, upper = np.quantile(x, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf")
        return float(lower), float(upper)

    return ends
