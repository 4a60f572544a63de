"""Saved runs: netCDF in ArviZ's layout, with no code and no pickles in it."""

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import io
import json
import math
import mmap
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gibbs.engine.chain import Chain
from gibbs.engine.run import Run, Settings
from gibbs.errors import ConvergenceWarning, GibbsError
from gibbs.files import replacing
from gibbs.model.fields import as_data
from gibbs.model.naming import AxisNames
from gibbs.posterior.predictive import Predictor
from gibbs.posterior.scores import LOG_LIKELIHOOD, PLACES, Scores
from gibbs.scoring.observations import with_data
from gibbs.types import Arrays, Values

if TYPE_CHECKING:  # slow to import
    from xarray import Dataset, DataTree

FORMAT = 2
DRAWN = ("chain", "draw")
MOST_SCORED = 40_000_000  # values of the log likelihood
SEAL = b"gibbs sha256 "  # with a digest of all before it, this ends the file. HDF5 ignores what follows its data
GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def _group(arrays: Values, leading: tuple[str, ...], names: Mapping[str, AxisNames] = {}) -> Dataset:
    """A dataset. A name that netCDF or ArviZ can't take is kept in an attribute."""
    import xarray as xr

    variables, coordinates = {}, dict[str, list[str]]()
    for position, (name, array) in enumerate(arrays.items()):
        key = name if name.isidentifier() and name not in ("chain", "draw") else f"variable_{position}"
        dims = (*leading, *(f"{key}_dim_{i}" for i in range(np.ndim(array) - len(leading))))
        variables[key] = xr.Variable(dims, array, {"name": name} if key != name else None)
        coordinates |= {dim: axis for dim, axis in zip(dims[len(leading) :], names.get(name, ()), strict=False) if axis}
    dataset = xr.Dataset(variables, coordinates, attrs={"inference_library": "gibbs"})
    return dataset.assign_coords({dim: np.arange(size) for dim, size in dataset.sizes.items() if dim in leading})


def to_tree(draws: Scores, scored: Arrays, whole: bool) -> DataTree:
    """The groups that ArviZ reads. Unless `whole`, data with gaps has only its imputed entries among the draws."""
    import xarray as xr

    run = draws.run
    plain = {n: v for n, v in run.data.items() if isinstance(v, np.ndarray | int | float)}
    data = {name: value for name, value in plain.items() if np.asarray(value).dtype.kind in "bif"}
    gaps: dict[str, AxisNames] = {
        n: [[label[len(n) + 1 : -1] for label in draws.places(n)]] for n in draws.missing if n in run.draws
    }
    observed, names = run.observed, draws.names if whole else {**draws.names, **gaps}
    groups = {
        "posterior": _group({name: draws[name] for name in draws} if whole else run.draws, DRAWN, names),
        "warmup_posterior": _group(draws.burn if whole else run.burn, DRAWN, names),
        "posterior_predictive": _group({name: x for name, x in scored.items() if name in observed}, DRAWN),
        "log_likelihood": _log_likelihood(draws, scored),
        "observed_data": _group({name: value for name, value in data.items() if name in observed}, ()),
        "constant_data": _group({name: value for name, value in data.items() if name not in observed}, ()),
    }
    return xr.DataTree.from_dict({name: group for name, group in groups.items() if group.data_vars})


def _log_likelihood(draws: Scores, scored: Arrays) -> Dataset:
    """One array, so that ArviZ needs no name. Its coordinate gives each observation's place in the data."""
    if LOG_LIKELIHOOD not in scored:
        return _group({}, ())
    first, *others = draws.observations().sources
    name = "observations" if others else first.name
    group = _group({name: scored[LOG_LIKELIHOOD]}, DRAWN)
    return group.assign_coords({list(group.dims)[-1]: np.concatenate([one.places for one in (first, *others)])})


def _scored(draws: Scores, budget: float, kind: type) -> Arrays:
    """The log likelihood and replicates, of as many draws as fit in a budget of values. It adds to the run's notes."""
    run, found = draws.run, {}
    if not draws.graph:
        return run.scored

    def each(size: int) -> int:
        return math.ceil(max(budget / size, min(2000, MOST_SCORED / size)) / run.settings.chains)

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        try:
            observations = draws.observations()
            if MOST_SCORED / len(observations) < 200:
                raise GibbsError("It has too many observations.")
            count = min(each(len(observations)), each(draws.likelihood().cost // 10 + 1))
            found[LOG_LIKELIHOOD] = draws.log_likelihood(draws=count, dtype=kind)
            dic = draws.dic(draws=count)
        except GibbsError as why:
            run.notes["unscored"] = str(why)
        else:
            sources = [(name, shape, len(places)) for name, shape, places in observations.sources]
            run.notes["observations"] = vars(observations) | {"sources": sources}
            run.notes["dic"] = {
                n: getattr(dic, n) for n in ("method", "value", "effective_parameters", "draws", "remark")
            }
    for name in with_data(draws.graph):
        with contextlib.suppress(GibbsError):
            count = math.ceil(max(budget / 10 / np.size(run.data[name]), 40) / run.settings.chains)
            replicates = Predictor(draws, name).replicates(count, None)
            found[name] = replicates.astype(float) if name in draws.missing else replicates  # as the data are
    return found


def to_arviz(draws: Scores) -> DataTree:
    """See `Posterior.to_arviz`."""
    tree = to_tree(draws, _scored(draws, MOST_SCORED, float), whole=True)
    if importlib.util.find_spec("arviz") and importlib.metadata.version("arviz").startswith("0."):
        return importlib.import_module("arviz").from_datatree(tree)
    return tree


def save(draws: Scores, path: Path) -> None:
    """Write the draws, and all that is needed to resume."""
    run, tree = draws.run, to_tree(draws, _scored(draws, MOST_SCORED / 10, np.float32), whole=False)
    if run.aside:
        tree["sampler_aside"] = _group(run.aside, DRAWN)
    states = {name: np.array([chain.values[name] for chain in run.chains]) for name in run.chains[0].values}
    tree["sampler_state"] = _group(states, ("chain",))
    names = ("identity", "behaviour", "exact", "acceptance", "updates", "prior", "compiled", "interrupted", "notes")
    record = {name: getattr(run, name) for name in names}
    record |= {"settings": asdict(run.settings), "sweeps": run.chains[0].sweeps}
    record["generators"] = [chain.rng.bit_generator.state for chain in run.chains]
    tree.attrs |= {"gibbs_format": FORMAT, "gibbs_run": json.dumps(record, default=np.ndarray.tolist)}
    content = io.BytesIO()  # HDF5 crashes the process if one of its own writes fails
    tree.to_netcdf(content, engine="h5netcdf")
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content.getbuffer())
        file.write(SEAL + hashlib.sha256(content.getbuffer()).digest())


def _is_sealed(path: Path) -> bool:
    """Whether a file ends with a digest. A wrong one is an error, raised before HDF5 can hang on the damage."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        end = len(content) - len(SEAL) - 32
        if content[end:-32] != SEAL:
            return False
        if hashlib.sha256(memoryview(content)[:end]).digest() != content[-32:]:
            raise ValueError("its checksum does not match")
    return True


def load(path: Path) -> Run:
    """Read a saved run, whole, and close the file."""
    import xarray as xr

    if not path.is_file():
        raise GibbsError(f"There is no file {path}.")
    try:
        sealed = _is_sealed(path)
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            if tree.attrs["gibbs_format"] > FORMAT:
                raise GibbsError(f"{path} was saved by a later version of gibbs. Upgrade to open it.")
            if tree.attrs["gibbs_format"] > 1 and not sealed:
                raise ValueError("its checksum is missing")
            record = json.loads(tree.attrs["gibbs_run"])
            groups = {
                name: {array.attrs.get("name", key): array.values for key, array in group.data_vars.items()}
                for name, group in tree.children.items()
            }
            scored = groups.get("posterior_predictive", {})
            for array in tree["log_likelihood"].data_vars.values() if "log_likelihood" in groups else ():
                scored = scored | {LOG_LIKELIHOOD: array.values, PLACES: array[array.dims[-1]].values}
        chains, sweeps = [], record.pop("sweeps")
        for i, state in enumerate(record.pop("generators")):
            generator = getattr(np.random, GENERATORS[GENERATORS.index(state["bit_generator"])])()
            generator.state = state
            values = {name: array[i] for name, array in groups["sampler_state"].items()}
            chains.append(Chain(i + 1, np.random.Generator(generator), values, sweeps))
        observed = groups.get("observed_data", {})
        data = {name: as_data(value) for name, value in (observed | groups.get("constant_data", {})).items()}
        record |= {"aside": groups.get("sampler_aside", {}), "scored": scored}
        stored = groups["posterior"], groups.get("warmup_posterior", {})
        return Run(Settings(**record.pop("settings")), *stored, None, chains, data, observed=list(observed), **record)
    except GibbsError:
        raise
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise GibbsError(f"{path} is not a run saved by gibbs, or it is damaged ({error}).") from error
