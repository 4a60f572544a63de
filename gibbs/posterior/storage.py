"""Saved runs: netCDF in ArviZ's layout, with no code and no pickles in it."""

import hashlib
import io
import json
import mmap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gibbs.engine.chain import Chain
from gibbs.engine.run import Run, Settings
from gibbs.errors import GibbsError
from gibbs.files import replacing
from gibbs.model.fields import as_data
from gibbs.posterior.draws import Draws
from gibbs.types import Values

if TYPE_CHECKING:  # slow to import
    from xarray import Dataset, DataTree

FORMAT = 2
SEAL = b"gibbs sha256 "  # with a digest of all before it, this ends the file. HDF5 ignores what follows its data
GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def _group(arrays: Values, leading: tuple[str, ...]) -> "Dataset":
    """A dataset. A name that netCDF or ArviZ can't take is kept in an attribute."""
    import xarray as xr

    variables = {}
    for position, (name, array) in enumerate(arrays.items()):
        key = name if name.isidentifier() and name not in ("chain", "draw") else f"variable_{position}"
        dims = (*leading, *(f"{key}_dim_{i}" for i in range(np.ndim(array) - len(leading))))
        variables[key] = xr.Variable(dims, array, {"name": name} if key != name else None)
    dataset = xr.Dataset(variables, attrs={"inference_library": "gibbs"})
    return dataset.assign_coords({dim: np.arange(size) for dim, size in dataset.sizes.items() if dim in leading})


def to_tree(draws: Draws, whole: bool) -> "DataTree":
    """The groups that ArviZ reads. Unless `whole`, data with gaps has only its imputed entries among the draws."""
    import xarray as xr

    run = draws.run
    plain = {n: v for n, v in run.data.items() if isinstance(v, np.ndarray | int | float)}
    data = {name: value for name, value in plain.items() if np.asarray(value).dtype.kind in "bif"}
    observed = run.observed
    groups = {
        "posterior": _group({name: draws[name] for name in draws} if whole else run.draws, ("chain", "draw")),
        "warmup_posterior": _group(draws.burn if whole else run.burn, ("chain", "draw")),
        "observed_data": _group({name: value for name, value in data.items() if name in observed}, ()),
        "constant_data": _group({name: value for name, value in data.items() if name not in observed}, ()),
    }
    return xr.DataTree.from_dict({name: group for name, group in groups.items() if group.data_vars})


def save(draws: Draws, path: Path) -> None:
    """Write the draws, and all that is needed to resume."""
    run, tree = draws.run, to_tree(draws, whole=False)
    states = {name: np.array([chain.values[name] for chain in run.chains]) for name in run.chains[0].values}
    tree["sampler_state"] = _group(states, ("chain",))
    names = ("identity", "behaviour", "exact", "acceptance", "updates", "prior", "compiled", "interrupted")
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
        chains, sweeps = [], record.pop("sweeps")
        for i, state in enumerate(record.pop("generators")):
            generator = getattr(np.random, GENERATORS[GENERATORS.index(state["bit_generator"])])()
            generator.state = state
            values = {name: array[i] for name, array in groups["sampler_state"].items()}
            chains.append(Chain(i + 1, np.random.Generator(generator), values, sweeps))
        observed = groups.get("observed_data", {})
        data = {name: as_data(value) for name, value in (observed | groups.get("constant_data", {})).items()}
        stored = groups["posterior"], groups.get("warmup_posterior", {})
        return Run(Settings(**record.pop("settings")), *stored, None, chains, data, observed=list(observed), **record)
    except GibbsError:
        raise
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise GibbsError(f"{path} is not a run saved by gibbs, or it is damaged ({error}).") from error
