"""The part of `Posterior` that judges the model: LOO, WAIC, DIC, the evidence, and the prior's influence."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gibbs.engine.run import whole_number
from gibbs.errors import ConvergenceWarning, GibbsError, element, suggest
from gibbs.evidence.choice import evidence
from gibbs.evidence.result import Evidence
from gibbs.model.many import spaced
from gibbs.posterior.conditionals import updates_of
from gibbs.posterior.draws import SMALL, Draws, Target
from gibbs.scoring import criteria, power
from gibbs.scoring.criteria import Score
from gibbs.scoring.likelihood import Likelihood
from gibbs.scoring.observations import Observations, Source
from gibbs.steps.named import Names, as_names
from gibbs.types import Floats, Seed

if TYPE_CHECKING:  # slow to import
    from pandas import DataFrame

MOST_VALUES = 400_000_000  # of the log likelihood: to hold, or by default to work out
USUAL_DRAWS = 4000
LOG_LIKELIHOOD, PLACES = "log likelihood", "its places"  # keys in `Run.scored`


class Scores(Draws):
    """An array with an element for each observation is integrated out, unless it is named in `given`.

    With `rows=True`, one observation is a whole row of the data. `draws` uses only that many from each chain.
    """

    def log_likelihood(
        self,
        name: str | None = None,
        *,
        given: Names = (),
        rows: bool = False,
        draws: int | None = None,
        dtype: type = float,
    ) -> Floats:
        """The log density of each observation, or of one variable's, with shape (chains, draws, observations)."""
        observations, each, blocks = self._pointwise(given, rows, self.settings.draws if draws is None else draws)
        sizes = {source.name: len(source.places) for source in observations.sources}
        if name is not None and name not in sizes:
            raise GibbsError(f"No observation belongs to `{name}`. {suggest(name, sizes)}")
        chosen = np.repeat([name in (None, other) for other in sizes], list(sizes.values()))
        if (size := self.settings.chains * each * int(chosen.sum())) > MOST_VALUES:
            raise GibbsError(f"That would be {size:,} values. Use fewer draws, as with draws=100; or loo(), which can.")
        found, done = np.empty((self.settings.chains * each, chosen.sum()), dtype), 0
        for block in blocks:
            found[done : (done := done + len(block))] = block if name is None else block[:, chosen]
        return found.reshape(self.settings.chains, each, -1)

    def loo(self, *, given: Names = (), rows: bool = False, draws: int | None = None) -> Score:
        """Leave-one-out cross-validation, by Pareto-smoothed importance sampling."""
        return self._criterion(criteria.loo, given, rows, draws)

    def waic(self, *, given: Names = (), rows: bool = False, draws: int | None = None) -> Score:
        """The widely applicable information criterion, on the scale of LOO."""
        return self._criterion(criteria.waic, given, rows, draws)

    def dic(self, *, given: Names = (), rows: bool = False, draws: int | None = None) -> Score:
        """The deviance information criterion. Less is better."""
        observations, each, _ = self._pointwise(given, rows, draws)
        if not self.graph:
            return Score(observations=observations, **self.run.notes["dic"])
        likelihood = self.likelihood(given, rows)
        totals = likelihood.sample.thinned(each).gathered(likelihood.total, likelihood.reads, likelihood.width)
        self._warn_of_the_run()
        return criteria.dic(totals, likelihood.at_the_mean(), observations)

    def evidence(self, method: str | None = None, *, rng: Seed = None) -> Evidence:
        """The log marginal likelihood, log p(data). `method` is "chib" or "bridge"; by default, whichever suits."""
        usual = method is None and rng is None
        self._warn_of_the_run()
        if usual and "evidence" in self.run.notes:
            return Evidence(**self.run.notes["evidence"])
        sample = self.sample("The evidence", " Call evidence() before saving, or give the command --evidence.")
        planned = method == "chib" or getattr(sample.graph.model, "conditionals", None) is None
        unknowns = [name for name in sample.graph.unknowns if planned and name not in sample.graph.missing]
        found = evidence(sample, updates_of(self, unknowns), method, self.generator(rng, 2))
        if usual:
            self.run.notes["evidence"] = asdict(found)
        return found

    def prior_sensitivity(self, *targets: Target) -> DataFrame:
        """How far each number leans on the prior and on the data, by power scaling; and whether those conflict.

        `prior` and `likelihood` are sensitivities, which matter from 0.05. A shift is how far the mean moves if that
        side counts double. By default, the targets are all the stored variables.
        """
        import pandas as pd

        found = self._leanings(targets or self.variables)
        return pd.DataFrame(list(found.values()), list(found), list(power.Leaning._fields))

    def conflicts(self) -> list[str]:
        """A sentence for each small variable about which the prior and the data disagree, if that can be told."""
        small = [name for name, x in self.run.draws.items() if x[0, 0].size <= SMALL]
        if any(one.rhat > 1.1 for one in self.health(small).values()):  # chains that disagree look like a conflict
            return []
        try:
            found = self._leanings(small)
        except GibbsError:
            return []
        return [
            f"The prior and the data conflict about {label}. Doubling the prior's weight would move its mean by about "
            f"{one.prior_shift:+.2g}, and doubling the data's by {one.likelihood_shift:+.2g}."
            for label, one in found.items()
            if one.diagnosis == power.CONFLICT
        ]

    def _leanings(self, targets: Iterable[Target]) -> dict[str, power.Leaning]:
        logs, found = self._log_densities, dict[str, power.Leaning]()
        rows = spaced(self.settings.draws, logs.shape[2])
        for number, target in enumerate(targets, start=1):
            if isinstance(target, str):
                series = self.series(target)
            else:
                x, name = self.evaluate(target), getattr(target, "__name__", "<")
                name = f"target {number}" if "<" in name else name
                series = {element(name, index): x[:, :, *index] for index in np.ndindex(x.shape[2:])}
            found |= {label: power.leaning(x[:, rows].astype(float), logs) for label, x in series.items()}
        return found

    @cached_property
    def _log_densities(self) -> Floats:
        sample = self.sample("Power scaling")
        if sample.chains * sample.length < criteria.LEAST_DRAWS:
            raise GibbsError(f"Power scaling needs at least {criteria.LEAST_DRAWS} draws. Ask for more.")
        wanted = np.clip(1e7 / sample.graph.size_of(sample.graph.nodes.keys() - sample.graph.factors), 1000, 10_000)
        return power.log_densities(sample.thinned(math.ceil(wanted / sample.chains)))

    def likelihood(self, given: Names = (), rows: bool = False) -> Likelihood:
        """The model, made ready for scoring."""
        key = frozenset(as_names(given, "given")), rows
        if key not in self._likelihoods:
            self._likelihoods[key] = Likelihood(self.sample("Scoring"), *key)
        return self._likelihoods[key]

    @cached_property
    def _likelihoods(self) -> dict[tuple[frozenset[str], bool], Likelihood]:
        return {}

    def observations(self, given: Names = (), rows: bool = False) -> Observations:
        """What one observation is, and which there are."""
        if self.graph or given or not (saved := self.run.notes.get("observations")) or rows > saved["by_rows"]:
            if not self.graph and (why := self.run.notes.get("unscored")):
                raise GibbsError(f"This run was saved with no log likelihood. {why}")
            return self.likelihood(given, rows).observations
        places = np.split(self.run.scored[PLACES], np.cumsum([count for *_, count in saved["sources"]])[:-1])
        sources = [
            Source(name, tuple(shape), at) for (name, shape, _), at in zip(saved["sources"], places, strict=True)
        ]
        return Observations(**saved | {"sources": sources})

    def _pointwise(self, given: Names, rows: bool, draws: int | None) -> tuple[Observations, int, Iterator[Floats]]:
        """The observations, the draws used from each chain, and their log likelihood a block at a time."""
        observations, chains = self.observations(given, rows), self.settings.chains
        each = None if draws is None else whole_number("draws", draws, 1)
        if not self.graph:
            saved = self.run.scored[LOG_LIKELIHOOD]
            saved = saved[:, spaced(saved.shape[1], each)]
            pieces = (x for chain in saved for x in np.array_split(chain, min(chain.size // 10**6 + 1, len(chain))))
            return observations, saved.shape[1], (x.astype(float) for x in pieces)
        likelihood = self.likelihood(given, rows)
        sample = likelihood.sample.thinned(
            each or math.ceil(max(MOST_VALUES / 8 / likelihood.cost, USUAL_DRAWS) / chains)
        )
        return observations, sample.length, map(likelihood.pointwise, sample.blocks(likelihood.reads, likelihood.width))

    def _criterion(
        self,
        criterion: Callable[[Iterable[Floats], Observations, int], Score],
        given: Names,
        rows: bool,
        draws: int | None,
    ) -> Score:
        observations, each, blocks = self._pointwise(given, rows, draws)
        score = criterion(blocks, observations, each * self.settings.chains)
        self._warn_of_the_run(stacklevel=5)
        if score.warning:
            warnings.warn(score.warning, ConvergenceWarning, stacklevel=3)
        return score

    def _warn_of_the_run(self, stacklevel: int = 4) -> None:
        self.warn(self.worst_of(self.variables), stacklevel)
