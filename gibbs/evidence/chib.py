"""Chib's (1995) method. Bayes' theorem holds at any point θ*, so

    p(data) = p(data | θ*) p(θ*) / p(θ* | data),    p(θ* | data) = p(θ1* | data) p(θ2* | θ1*, data) ...

Each factor is an average of a full conditional. Chib fixes θ1 at θ1* and runs the sampler again for the second. Here
the run's own draws are weighted by the factors so far, which comes to the same (Ritter and Tanner 1992).
"""

import math
from typing import NamedTuple

import numpy as np

from gibbs.errors import show
from gibbs.evidence.relabelling import Relabelling
from gibbs.evidence.result import Evidence, log_mean, sum_lines, within_budget
from gibbs.model.fields import as_data
from gibbs.model.formula import Formula
from gibbs.model.many import Many, Sample
from gibbs.scoring.likelihood import Likelihood
from gibbs.symbols import symbol
from gibbs.types import Arrays, Floats, Rng


class Known(NamedTuple):
    """A full conditional, of one variable or of a block."""

    variables: tuple[str, ...]
    law: Formula


def chib(
    likelihood: Likelihood, sample: Sample, blocks: list[Known], redrawn: list[Known], labels: Relabelling, rng: Rng
) -> Evidence:
    """`blocks` cover the parameters. `redrawn` are for the latent arrays that they read, but that weren't stored."""
    graph = sample.graph
    blocks = sorted(blocks, key=lambda block: graph.size_of(block.variables))  # the last needs no average
    exact = set(graph.parents(blocks[-1].law.names)) & set(graph.unknowns) <= set(likelihood.parameters)
    star = _central(labels.folded(sample.thinned(2500).flat(likelihood.parameters)), blocks[: -exact or None] or blocks)

    def ordinates(many: Many) -> Floats:
        """The log of the product of the conditionals so far, after each block."""
        for (name,), law in redrawn:
            many = many.having({name: many.draw(law, np.shape(sample.last[name]), rng)})
        products = []
        for point in labels.copies(star):
            at, logs = many, []
            for variables, law in blocks:
                x = [point[name] for name in variables]
                logs.append(at.density(law, np.hstack([a.reshape(1, -1) for a in x]) if x[1:] else x[0]).sum(axis=1))
                at = at | {name: as_data(point[name][0]) for name in variables}
            products.append(np.cumsum(logs, axis=0).T)
        return np.logaddexp.reduce(products) - math.log(len(products))

    reads = {name for block in (*blocks, *redrawn) for name in graph.parents(block.law.names)}
    ordinates(trial := next(sample.thinned(2).blocks(stored := reads & sample.draws.keys(), 1)))
    slow = sum(not law.at(graph.state(sample.last)).vectorised for _, law in redrawn)
    cost = (likelihood.width * (len(blocks) + 20 * slow) + trial.overhead) * len(labels.orders)
    logs = within_budget(sample, cost).gathered(ordinates, stored, likelihood.width)
    means = [log_mean(logs[:, :, j]) for j in range(len(blocks))]
    at = likelihood.last.having(star)
    rows = [("log likelihood", float(likelihood.total(at)[0])), ("+ log prior", float(likelihood.log_prior(at)[0]))]
    earlier = ""
    for block, factor in zip(blocks, np.diff([0, *(mean for mean, _ in means)]), strict=True):
        own = "".join(f"{symbol(name)}*, " for name in block.variables)
        rows.append((f"− log p({own[:-2]} | {earlier}data)", factor))
        earlier += own
    point = ", ".join(f"{symbol(name)}* = {show(x[0], 4)}" for name, x in star.items())
    working = [
        f"By Chib's method, at the point {point}.",
        *sum_lines(rows),
        f"Each posterior density is a full conditional, averaged over {logs[:, :, 0].size:,} draws"
        + (f" and the {len(labels.orders)} numberings of the components." if labels.roles else "."),
    ]
    return Evidence(rows[0][1] + rows[1][1] - means[-1][0], means[-1][1], "chib", working)


def _central(draws: Arrays, blocks: list[Known]) -> Arrays:
    """The draw at which these blocks are nearest to their medians. Many draws have conditionals that reach it."""
    x = np.hstack([draws[name].reshape(len(draws[name]), -1) for block in blocks for name in block.variables])
    distances = np.abs(x - np.median(x, axis=0))
    best = np.argmin(np.sum((distances / (distances.mean(axis=0) + 1e-300)) ** 2, axis=1))
    return {name: x[best : best + 1] for name, x in draws.items()}
