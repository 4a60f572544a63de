"""Where compiled code can't match Python, Python runs the sweep, however late that is first met."""

import _thread
import math
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import scipy.linalg
from helpers import bivariate

import gibbs
from gibbs import CompileError, Draw
from gibbs.compiler.sweep import CompiledSweep

GAPPY = np.array([1.0, np.nan, 3.0, 0.0, 7.0])
LOPSIDED = np.array([[2.0, 1.0], [0.0, 3.0]])


def late(n, case):
    """One case in the 50th sweep, and nothing odd in any other."""
    if n != 50:
        return 0.0
    if case == 0:
        return 1.0 * np.isnan(np.median(GAPPY * n))
    if case == 1:
        return float((np.full(2, 100, np.int8) + int(n))[0])
    if case == 2:
        return round(2.675 * (n / 50), 2)
    if case == 3:
        return scipy.linalg.solve(LOPSIDED, np.ones(2), assume_a="pos")[0]
    if case == 4:
        return 1.0 * np.isnan(max(math.nan * n, 1.0)) + np.searchsorted(GAPPY, 2.0)
    if case == 5:
        return float(pow(2, 49 - int(n)))
    if case == 6:
        return min(math.exp(16 * n), 1.0)
    if case == 7:
        return min((n * 1e200) ** 2, 1.0)
    if case == 8:
        return 1.0 * np.isnan(math.acos(n))
    if case < 9:
        centre = 1.0
    return centre


@pytest.mark.replays
@pytest.mark.parametrize("case", range(10))
def test_a_late_difference_gets_pythons_value_or_error(case):
    def run():
        steps = [Draw("n", lambda n: n + 1), Draw("x", late)]
        return gibbs.sample(steps, data={"case": case}, start={"n": 0.0}, draws=60, burn=0, chains=1, compile=True)

    try:
        expected = late(50.0, case)
    except Exception as error:
        with pytest.raises(gibbs.SamplingError, match=f"iteration 50. {type(error).__name__}"):
            run()
    else:
        assert run()["x"][0, 49] == expected


def test_a_variable_that_is_assigned_on_every_path_taken_stays_compiled():
    def step(y):
        for value in y:
            if value > 0:
                last = value
        return last + value

    assert gibbs.sample([Draw("x", step)], data={"y": [2.0, -1.5]}, draws=5, compile=True)["x"].max() == 0.5


def test_an_early_exception_does_not_skip_the_comparison():
    def step(n):
        return np.argsort(np.array([1.0, n]))[0] + float(len(str(np.sqrt(n * n))) == 3)  # a tie at first

    with pytest.raises(CompileError, match=r"compiled, but . in Python"):
        gibbs.sample([Draw("n", lambda n: n + 1), Draw("x", step)], start={"n": 0.0}, compile=True)


def test_the_tests_notice_a_repeated_sweep(monkeypatch):
    run = CompiledSweep._run
    monkeypatch.setattr(CompiledSweep, "_run", lambda *args: run(*args) if not args[4] else 1 / 0)
    with pytest.raises(pytest.fail.Exception, match="repeated in Python"):
        bivariate(draws=5, compile=True)


def test_the_users_own_numba_is_left_as_it_was():
    script = """
import numba, numpy as np, gibbs

def accepted():
    functions = [lambda x: float(x[0] > 0), lambda x: abs(x), lambda x: x + [1.0, 2.0], lambda x: x[[0, 1]]]
    found = []
    for function in functions:
        try:
            found.append(numba.njit(function)(np.ones(2)) is not None)
        except Exception:
            found.append(False)
    return found

before = accepted()
step = gibbs.Draw("z", lambda x: abs(x + [1.0, 2.0])[[0, 1]] * float(x[0] > 0))
assert gibbs.sample([step], data={"x": [1.0, 1.0]}, draws=1, compile=True)["z"].max() == 3
assert accepted() == before and not all(before)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_ctrl_c_stops_a_compiled_run_of_arrays(monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    timer, advance = threading.Timer(0.02, _thread.interrupt_main), CompiledSweep.__call__

    def press_once_some_draws_are_kept(self, chain, store, span, *others):
        if span.start > 4000 and not timer.ident:
            timer.start()
        advance(self, chain, store, span, *others)

    monkeypatch.setattr(CompiledSweep, "__call__", press_once_some_draws_are_kept)
    steps, start = [Draw("x", lambda x: x + 1), Draw("y", lambda x: -x)], {"x": np.zeros(500)}
    with pytest.warns(UserWarning, match="Interrupted"):
        cut = gibbs.sample(steps, start=start, draws=10_000, thin=2000, burn=0, chains=1, keep="x", compile=True)
    assert cut.interrupted and cut["x"][0, -1, 0] == 2000 * cut.settings.draws
