"""`gibbs.compare`."""

import hashlib
import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from gibbs.errors import GibbsError, show
from gibbs.evidence.result import Evidence
from gibbs.posterior.scores import Scores
from gibbs.scoring.criteria import Score, error_of_sum
from gibbs.steps.named import Names, as_names

if TYPE_CHECKING:  # slow to import
    from pandas import DataFrame

METHODS = ("loo", "waic", "dic", "evidence")


def compare(runs: Mapping[str, Scores], by: str = "loo", *, given: Names = (), rows: bool = False) -> DataFrame:
    """A row for each model, best first, by "loo", "waic", "dic" or "evidence".

    `difference` is from the best, and `difference_se` its standard error. `bayes_factor` is against the model with the
    most evidence. `attrs["notes"]` says what was scored, what is unreliable, and why any evidence is missing.
    """
    import pandas as pd

    if not (isinstance(runs, Mapping) and runs and all(isinstance(run, Scores) for run in runs.values())):
        raise GibbsError('compare takes runs by name, as in {"line": gibbs.sample(a), "curve": gibbs.sample(b)}.')
    if by not in METHODS:
        raise GibbsError(f"`by` must be one of {', '.join(METHODS)}, not {show(by)}.")
    _refuse_other_data({name: _digest(run) for name, run in runs.items()})
    scores = {} if by == "evidence" else _scores(runs, by, as_names(given, "given"), rows)
    notes = [
        f"{name}: {text}" for name, s in scores.items() for text in (s.observations.about, s.remark, s.warning) if text
    ]
    evidences: dict[str, Evidence] = {}
    for name, run in runs.items():
        try:
            evidences[name] = run.evidence()
        except GibbsError as why:
            if by == "evidence":
                raise GibbsError(f"{name}: {why}") from why
            notes.append(f"{name}: {why}")
    columns = _score_columns(scores) | _evidence_columns(evidences)
    order = sorted(runs, key=lambda name: (scores or evidences)[name].value * (1 if by == "dic" else -1))
    table = pd.DataFrame(
        {key: [column.get(name, math.nan) for name in order] for key, column in columns.items()}, order
    )
    table.attrs = {"by": by, "notes": notes}
    return table


def comparison_cells(table: DataFrame) -> list[list[str]]:
    """That table as text: a line of headings, and then one for each model."""
    formats = {"bayes_factor": ".3g", "log_evidence_mcse": ".2g", "unreliable": ",.0f"}
    return [["", *(table.attrs.get("by", key) if key == "value" else key for key in table)]] + [
        [str(name), *(f"{x:{formats.get(key, '.2f')}}".replace("nan", "") for key, x in row.items())]
        for name, row in table.iterrows()
    ]


def _scores(runs: Mapping[str, Scores], by: str, given: tuple[str, ...], rows: bool) -> dict[str, Score]:
    """`given` applies to the models that have those variables. If one model is scored by rows, all are."""
    own = {name: [n for n in given if n in run.run.exact] for name, run in runs.items()}
    for absent in set(given).difference(*own.values()):
        raise GibbsError(f"`given` lists `{absent}`, which none of the models has.")
    name, scores = "", {}
    try:
        rows = rows or any([runs[name := key].observations(own[key]).by_rows for key in runs])  # noqa: C419
        digests = {key: runs[name := key].observations(own[key], rows).digest for key in runs}
    except GibbsError as why:
        raise GibbsError(f"{name}: {why}") from why
    _refuse_other_data(digests)
    for name, run in runs.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            scores[name] = getattr(run, by)(given=own[name], rows=rows)
        for warning in caught or ():
            warnings.warn(f"{name}: {warning.message}", warning.category, stacklevel=3)
    return scores


def _digest(run: Scores) -> str:
    """The observed values, whatever their names. An array of ones may be a constraint, so it is left out."""
    arrays = [np.ravel(np.asarray(run.data[name], float)) for name in run.run.observed]
    values = np.concatenate([np.zeros(0), *(x for x in arrays if not np.all(x == 1))])
    return hashlib.sha256((np.sort(values[~np.isnan(values)]) + 0.0).tobytes()).hexdigest()


def _refuse_other_data(digests: Mapping[str, str]) -> None:
    first, *others = digests
    for other in (other for other in others if digests[other] != digests[first]):
        raise GibbsError(
            f"`{first}` and `{other}` were fitted to different observations, so their scores can't be compared. Use "
            "the same values, in the same order and units, with the same gaps. To compare a model of log(y) with one "
            "of y, write it for y, as LogNormal does."
        )


def _score_columns(scores: dict[str, Score]) -> dict[str, dict[str, float]]:
    if not scores:
        return {}
    deviance = next(iter(scores.values())).method == "DIC"
    best = (min if deviance else max)(scores.values(), key=float)
    columns: dict[str, dict[str, float]] = {
        "value": {name: s.value for name, s in scores.items()},
        "se": {name: s.se for name, s in scores.items()},
        "effective_parameters": {name: s.effective_parameters for name, s in scores.items()},
        "difference": {name: s.value - best.value for name, s in scores.items()},
        "difference_se": {name: error_of_sum(s.pointwise - best.pointwise) for name, s in scores.items()},
        "unreliable": {name: len(s.doubtful) for name, s in scores.items()},
    }
    return {key: x for key, x in columns.items() if not (deviance and key in ("se", "difference_se", "unreliable"))}


def _evidence_columns(found: dict[str, Evidence]) -> dict[str, dict[str, float]]:
    most = max(map(float, found.values()), default=0)
    columns = {
        "log_evidence": {name: one.value for name, one in found.items()},
        "log_evidence_mcse": {name: one.mcse for name, one in found.items()},
        "bayes_factor": {name: float(np.exp(one.value - most)) for name, one in found.items()},
    }
    return columns if found else {}
