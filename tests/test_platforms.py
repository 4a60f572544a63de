"""Machines unlike this one: no Numba or a broken one, and Windows' code pages and permissions."""

import os
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import bivariate
from packaging.requirements import Requirement

from gibbs import compiler

LONG_RUNS = """
import warnings, gibbs, gibbs_models, gibbs.inference
gibbs.inference.WORTH_COMPILING = 0
warnings.simplefilter("always")
for _ in range(2):
    assert not gibbs.sample(gibbs_models.Pumps(), draws=5, burn=0).compiled
gibbs.study(gibbs_models.Visitors(), "theta", truth={"theta": 70}, replicates=2, draws=100, burn=0)
try:
    gibbs.sample(gibbs_models.Visitors(), compile=True)
except gibbs.CompileError as error:
    print(error)
"""
NUMBAS = {
    "missing": ("raise ModuleNotFoundError(\"No module named 'numba'\")", "No module named 'numba'"),
    "broken": ("raise OSError('llvmlite.dll could not be loaded')", "llvmlite.dll"),
    "old": ("__version__ = '0.60.0'", "Numba 0.60.0 is installed"),
    "incomplete": (f"__version__ = '{compiler.NUMBA}.0'", "Error"),
}


@pytest.mark.parametrize("kind", NUMBAS)
def test_without_a_working_numba_runs_stay_in_python_and_say_why_once(kind, tmp_path):
    source, why = NUMBAS[kind]
    (tmp_path / "numba.py").write_text(source)
    done = subprocess.run([sys.executable, "-c", LONG_RUNS], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("CompileWarning") == 1 and why in done.stderr and why in done.stdout


def test_an_intel_mac_installs_without_numba():
    listed = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    needs = {one.name: one for one in map(Requirement, listed)}
    for system, machine, wanted in (("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)):
        environment = {"sys_platform": system, "platform_machine": machine}
        assert [needs[name].marker.evaluate(environment) for name in ("numba", "llvmlite")] == [wanted] * 2
    assert f"{compiler.NUMBA}.0" in needs["numba"].specifier


def test_redirected_output_keeps_its_greek():
    command = [sys.executable, "-m", "gibbs", "derive", "visitors"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode("utf-8")
    assert "θ" in printed and "?" not in printed


@pytest.mark.skipif(os.name != "posix", reason="it reads POSIX modes")
def test_a_draft_has_ordinary_permissions_and_a_replaced_file_keeps_its_own(tmp_path, monkeypatch):
    modes, make = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: modes.append(mode) or make(path, mode))
    posterior, path = bivariate(draws=5, burn=0), tmp_path / "run.nc"
    posterior.save(path)
    assert modes and 0o700 not in modes  # the one mode that Windows turns into an owner-only list of permissions
    path.chmod(0o600)
    posterior.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
