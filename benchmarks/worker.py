"""What the Python peers share. Each is run as:  python SCRIPT PEER MODEL DRAWS REPEATS FOLDER VARIABLE ..."""

import json
import os
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

peer, name, draws, repeats = *sys.argv[1:3], *map(int, sys.argv[3:5])
folder, keep = Path(sys.argv[5]), sys.argv[6:]
data = {path.stem: np.loadtxt(path, ndmin=1) for path in folder.glob("*.txt")}
if not all(map(find_spec, {"nutpie": ["nutpie", "pymc"], "NumPyro": ["numpyro"]}[peer])):
    sys.exit(3)


def cpu():
    return sum(os.times()[:4])


def run_nutpie(define, **settings):
    """Yield the seconds to set up the PyMC model that `define` declares, then each repeat's seconds and draws."""
    import nutpie
    import pymc as pm

    began = cpu()
    with pm.Model() as model:
        define()
    sample = partial(nutpie.sample, nutpie.compile_pymc_model(model, **settings), tune=1000, chains=1)
    sample = partial(sample, cores=1, progress_bar=False, save_warmup=False)
    sample(draws=1, seed=0)
    yield cpu() - began
    for seed in range(repeats):  # it can't resume, so the time to tune is measured apart and taken off
        began = cpu()
        sample(draws=1, seed=seed)
        tuned = cpu()
        trace = sample(draws=draws, seed=seed).posterior
        yield cpu() - 2 * tuned + began, {key: trace[key].values[0] for key in trace}


def report(results, columns):
    """Leave the times and the draws in the folder. `columns` picks the parameters from one repeat's draws."""
    setup, *runs = results
    np.array([np.column_stack(columns(samples)) for _, samples in runs], float).tofile(folder / "draws.bin")
    (folder / "seconds.json").write_text(json.dumps([setup, *(seconds for seconds, _ in runs)]))
