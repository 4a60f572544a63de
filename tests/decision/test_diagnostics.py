import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gibbs.decision import diagnostics
from gibbs.posterior.health import late_arrival


@given(
    seed=st.integers(0, 1000),
    rho=st.floats(-0.5, 0.95),
    chains=st.integers(2, 4),
    draws=st.integers(300, 900),
    drift=st.sampled_from([0, 0.1]),
    whole=st.booleans(),
)
def test_diagnostics_match_arviz(seed, rho, chains, draws, drift, whole):
    x = signal.lfilter([1], [1, -rho], np.random.default_rng(seed).standard_t(5, size=(chains, draws)))
    x += drift * np.arange(chains)[:, None]
    x, axes = np.round(x) if whole else x, {"chain_axis": 0, "draw_axis": 1}
    ess, rhat = diagnostics.ess_and_rhat(x)
    assert ess == pytest.approx(array_stats.ess(x, method="bulk", **axes), rel=0.01)
    assert rhat == pytest.approx(array_stats.rhat(x, **axes), abs=1e-4)
    assert diagnostics.mcse(x) == pytest.approx(array_stats.mcse(x, **axes), rel=0.01)


def test_one_drifting_chain_has_a_high_rhat():
    assert diagnostics.ess_and_rhat(np.arange(100.0)[None])[1] > 1.5


def test_tiny_and_huge_values():
    x = np.random.default_rng(0).normal(size=(2, 200))
    assert diagnostics.mcse(1e-200 * x) * 1e200 == pytest.approx(diagnostics.mcse(1e200 * x) / 1e200)


def test_a_label_may_begin_in_a_rare_state():
    x = np.zeros((4, 2000))
    x[0, :16] = x[1, 1500] = 1
    assert not late_arrival(x) and late_arrival(x + np.random.default_rng(0).normal(0, 0.01, x.shape))
