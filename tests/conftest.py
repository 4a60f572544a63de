import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # the tests already use every core
    os.environ.setdefault(variable, "1")
os.environ["MPLBACKEND"] = "agg"

settings.register_profile(
    "gibbs", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("gibbs")


HAS_NUMBA = importlib.util.find_spec("numba") is not None
collect_ignore = [] if HAS_NUMBA else ["compiler"]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Compile from scratch, and leave the user's cache alone."""
    os.environ["GIBBS_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def no_replays(request, monkeypatch):
    """Python repeats a sweep that fails when compiled, so a test of compiled code could pass without running any."""

    def refuse(*_):
        pytest.fail("a compiled sweep was repeated in Python; if that is meant, mark the test with `replays`")

    if HAS_NUMBA and not request.node.get_closest_marker("replays"):
        monkeypatch.setattr("gibbs.compiler.sweep.CompiledSweep._replay", refuse)


@pytest.fixture(autouse=True)
def python_path_only(monkeypatch):
    """Without Numba, a test is skipped once it asks for compiled code."""
    for name in () if HAS_NUMBA else ("is_available", "compiled"):
        monkeypatch.setattr(f"gibbs.compiler.{name}", lambda *_: pytest.skip("it needs Numba"))


@pytest.fixture(params=[False, True], ids=["python", "compiled"])
def compile(request):
    return request.param
