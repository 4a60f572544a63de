import os
import subprocess
import sys
from types import ModuleType

import gibbs_models
import numpy as np
import pytest

import gibbs
from gibbs.compiler import sweep
from gibbs.compiler.core import build, cache
from gibbs.compiler.core.fingerprint import fingerprint


def value_of(function, **data):
    return gibbs.sample([gibbs.Draw("x", function)], data=data, draws=1, burn=0, chains=1, compile=True)["x"].item()


NOTEBOOK = """
import numpy as np
RATE, TABLE, PRIOR = 1.0, np.array([1.0]), {"a": 1.0}
class Settings: scale = 1.0
def inner(): return RATE
def helper(extra=1.0): return inner() + extra
def make(closed): return lambda: closed
closure = make(1.0)
def step(): return helper() + TABLE[0] + PRIOR["a"] + Settings.scale + closure() + tools.factor() + 1.0
"""
EDITS = [
    "RATE = 2.0",
    "TABLE[0] = 2.0",
    "PRIOR['a'] = 2.0",
    "Settings.scale = 2.0",
    "closure = make(2.0)",
    "helper.__defaults__ = (2.0,)",
    "def inner(): return RATE + 1",
    "tools.LEVEL = 2.0",
]


def test_no_edit_in_a_live_session_gets_stale_code():
    tools = ModuleType("tools")
    exec("LEVEL = 1.0\ndef factor(): return LEVEL", vars(tools))
    cells = {"tools": tools}
    exec(NOTEBOOK, cells)
    assert value_of(cells["step"]) == 8
    for count, edit in enumerate(EDITS, start=1):
        exec(edit, cells)
        assert value_of(cells["step"]) == 8 + count, edit


def test_what_cannot_be_seen_into_never_matches():
    opaque = object()
    assert fingerprint(lambda: opaque) != fingerprint(lambda: opaque)
    assert fingerprint(lambda x: np.exp(x)) == fingerprint(lambda x: np.exp(x)) != fingerprint(lambda x: np.log(x))


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """Counts real compilations, with an empty cache."""
    monkeypatch.setenv("GIBBS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(build, "_built", {})
    calls, original = [], build._compile
    monkeypatch.setattr(build, "_compile", lambda *args: calls.append(1) or original(*args))
    return calls


def total(y):
    return y[0] + len(y)


def test_other_data_and_a_new_process_do_not_recompile(compilations):
    assert value_of(total, y=[1.0]) == 2 and value_of(total, y=[5.0, 0.0]) == 7
    build._built.clear()
    assert value_of(total, y=[2.0]) == 3 and len(compilations) == 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:999] + bytes(50) + b[1049:]])
def test_a_damaged_entry_costs_only_time(compilations, damage):
    value_of(total, y=[1.0])
    (entry,) = cache.folder().iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    build._built.clear()
    assert value_of(total, y=[1.0]) == 2 and len(compilations) == 2


def test_an_unwritable_folder_costs_only_time(compilations):
    cache.folder().write_text("a file where the folder should be")
    assert value_of(total, y=[1.0]) == 2


def test_two_processes_at_once_and_an_edited_file(tmp_path):
    def run(count):
        environment = os.environ | {"GIBBS_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "text": True}
        processes = [subprocess.Popen([sys.executable, "main.py"], **options) for _ in range(count)]
        return [process.communicate()[0].strip() for process in processes]

    (tmp_path / "main.py").write_text(
        "import gibbs, tools\n"
        "print(gibbs.sample([gibbs.Draw('x', lambda: tools.level())], draws=1, compile=True)['x'].max())"
    )
    (tmp_path / "tools.py").write_text("from scipy.special import gamma\nN = 3\ndef level(): return gamma(N)")
    assert run(2) == ["2.0", "2.0"]
    (entry,) = (tmp_path / "cache").iterdir()
    written = entry.stat().st_mtime_ns
    assert run(1) == ["2.0"] and entry.stat().st_mtime_ns == written
    (tmp_path / "tools.py").write_text("from scipy.special import gamma\nN = 4\ndef level(): return gamma(N)")
    assert run(1) == ["6.0"]


@pytest.mark.slow
def test_every_gallery_model_has_a_key_that_lasts(monkeypatch):
    def refuse(function, signature, tuned):
        keys.append(fingerprint((function, str(signature))))
        raise gibbs.GibbsError("enough")

    monkeypatch.setattr(sweep, "build", refuse)
    for name in gibbs_models.__all__:
        keys = []
        for _ in range(2):
            with pytest.raises(gibbs.GibbsError, match="enough"):
                gibbs.sample(getattr(gibbs_models, name)(), draws=1, chains=1, compile=True)
        assert keys[0] == keys[1], name
