"""Studies over a grid: risk curves, and sensitivity to the prior."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from gibbs import inference
from gibbs.errors import GibbsError
from gibbs.model.model import Model
from gibbs.posterior.draws import Target
from gibbs.studies.study import Losses, named_losses, study

if TYPE_CHECKING:  # slow to import
    from pandas import DataFrame


def _grid(over: Mapping[str, Iterable[object]]) -> tuple[str, list[object]]:
    if not isinstance(over, Mapping) or len(over) != 1:
        raise GibbsError('`over` must give one name and its values, as in {"theta": [60, 70, 80]}.')
    ((name, values),) = over.items()
    return name, list(values)


def risk_curve(
    model: Model, target: Target, losses: Losses = ("squared",), *, over: Mapping[str, Iterable[object]], **options: Any
) -> DataFrame:
    """`gibbs.study`'s table at each true value of one variable: a DataFrame indexed by that value and the loss."""
    import pandas as pd

    (name, values), truth = _grid(over), options.pop("truth", None) or {}
    options["rng"] = int(inference.seeded(options.get("rng"))[0].integers(2**53))  # shared, for a smoother curve
    tables = [study(model, target, losses, truth=truth | {name: value}, **options).table for value in values]
    return pd.concat(tables, keys=values, names=[name, "loss"])


def sensitivity(
    model: Model, target: Target, losses: Losses = ("squared",), *, over: Mapping[str, Iterable[object]], **options: Any
) -> DataFrame:
    """The estimate from the real data at each value of one field. `options` go to `gibbs.sample`."""
    import pandas as pd

    (name, values), rows = _grid(over), []
    for value in values:
        posterior = inference.sample(model.replace(**{name: value}), **options)
        lower, upper = posterior.interval(target)
        for label, (loss, parameters) in named_losses(losses).items():
            estimate = posterior.estimate(target, loss, **parameters)
            key = tuple(value) if isinstance(value, list) else value
            rows.append({name: key, "loss": label, "estimate": estimate.value, "mcse": estimate.mcse})
            rows[-1] |= {"lower": lower, "upper": upper}
    return pd.DataFrame(rows).set_index([name, "loss"])
