"""Tuning only adds speed: without it, the draws are the same."""

import os
import subprocess
import sys

import pytest

from gibbs.compiler import sweep, tuning

SCRIPT = """
import numpy as np, gibbs
from gibbs.compiler import sweep

def step(x, k, rng):
    table = np.exp(x[:, None] * rng.standard_normal(2))
    return table.sum(axis=1) + np.bincount(k, x)[k] + (x * 0 + 1) // 0.1 + gibbs.Poisson(rng.gamma(3)).log_density(k)

settings = {"data": {"x": [0.5, 1, 2], "k": [1, 0, 1]}, "draws": 50, "burn": 0, "rng": 1}
runs = [gibbs.sample([gibbs.Draw("z", step)], compile=path, **settings)["z"] for path in (False, True)]
np.testing.assert_allclose(*runs, rtol=1e-12)
print(*sweep.TUNED)
"""


def run(off="", before=""):
    environment = os.environ | {"GIBBS_TUNING_OFF": off}
    done = subprocess.run([sys.executable, "-c", before + SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split()), done.stderr


@pytest.mark.skipif("GIBBS_TUNING_OFF" in os.environ, reason="some tuning is switched off")
def test_every_piece_fits_this_machine():
    assert sweep.TUNED == tuning.PIECES


def test_all_of_it_can_be_switched_off():
    assert run(",".join(tuning.PIECES)) == (set(), "")


@pytest.mark.slow
@pytest.mark.parametrize("piece", tuning.PIECES)
def test_each_piece_can_be_switched_off(piece):
    assert run(piece) == (set(tuning.PIECES) - {piece}, "")


def test_a_false_assumption_or_a_missing_symbol_costs_only_its_own_piece():
    before = "from numba.np.random import _constants as tables\ntables.wi_double = tables.wi_double * 2\n"
    before += "from llvmlite import binding\nimport numba\ndel binding.create_new_module_pass_manager\n"
    installed, warnings = run(before=before)
    assert installed == set(tuning.PIECES) - {"random", "linking"}
    assert "assumes that NumPy draws normals" in warnings and "create_new_module_pass_manager" in warnings
