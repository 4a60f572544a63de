"""The seven models on which the samplers are compared."""

import os
from typing import NamedTuple

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # one core each; peers inherit this
    os.environ[variable] = "1"

import gibbs_models as gallery  # noqa: E402

import gibbs  # noqa: E402


class Case(NamedTuple):
    model: gibbs.Model
    keep: list[str]  # the top-level parameters; every peer gives its columns in this order
    draws: int  # for gibbs
    bugs_draws: int  # for JAGS and NIMBLE

    def data(self) -> dict:
        """The data as the peers take it: y, and any of x, t and g (groups, from 1)."""
        fields = dict(self.model)
        data = {"y": fields.get("y", fields.get("failures", fields.get("visitors")))}
        data |= {"x": self.model.design} if "x" in fields else {}
        data |= {"t": fields["time"]} if "time" in fields else {}
        return data | ({"g": fields["group"] + 1} if "group" in fields else {})


CASES = {
    "visitors": Case(gallery.Visitors(scheme="collapsed"), ["theta", "lam", "next_week"], 2_000_000, 500_000),
    "pumps": Case(gallery.Pumps(), ["alpha", "beta"], 400_000, 50_000),
    "changepoint": Case(gallery.ChangePoint(), ["early", "late", "k"], 800_000, 2_000),
    "mixture": Case(gallery.Mixture(), ["means", "sds", "weights"], 80_000, 6_000),
    "regression": Case(gallery.Regression(intercept=False), ["beta", "tau"], 150_000, 2_000),
    "probit": Case(gallery.Probit(), ["beta"], 150_000, 4_000),
    "hierarchical": Case(gallery.Hierarchical(), ["mu", "tau_between", "tau_within"], 120_000, 10_000),
}
