import matplotlib
import numpy as np
import pytest
from gibbs_models import Pumps, Visitors
from helpers import bivariate
from matplotlib.figure import Figure

import gibbs
from gibbs import plots

pytestmark = pytest.mark.filterwarnings("ignore::gibbs.ConvergenceWarning")


@pytest.fixture(scope="module")
def store():
    return gibbs.sample(Visitors(), draws=1000, keep_burn=True, rng=1)


@pytest.mark.parametrize(
    "plot", [plots.trace, plots.running_mean, plots.autocorrelation, plots.rank, plots.marginal, plots.risk]
)
@pytest.mark.parametrize(
    ("target", "shown"), [("lam", "λ"), ("next_week", "next_week"), (lambda theta: 7 * theta, "value")]
)
def test_a_plot_draws_on_its_axes_and_changes_no_setting(store, plot, target, shown):
    ax, before = Figure().subplots(), dict(matplotlib.rcParams.copy())
    assert plot(store, target, ax=ax) is ax and ax.has_data()
    assert shown in ax.get_xlabel() + ax.get_ylabel() and dict(matplotlib.rcParams.copy()) == before


def test_the_curves_are_densities(store):
    for name, curve in [("theta", "exact"), ("lam", "Rao-Blackwellised")]:
        lines = {line.get_label(): line.get_data() for line in plots.marginal(store, name, Figure().subplots()).lines}
        assert np.trapezoid(*lines[curve][::-1]) == pytest.approx(1, abs=0.02)
    x, y = lines["prior"]
    np.testing.assert_allclose(y, 16 * x * np.exp(-4 * x))


def test_the_path_moves_one_coordinate_at_a_time(tmp_path):
    posterior = bivariate(draws=50)
    moves = np.diff(plots.path(posterior, "y", "x", Figure().subplots(), sweeps=5).lines[-1].get_xydata(), axis=0)
    assert np.all(moves[::2, 0] == 0) and np.all(moves[1::2, 1] == 0)
    plots.animate_path(posterior, "x", "y", Figure().subplots(), sweeps=1).save(tmp_path / "path.gif", writer="pillow")
    assert (tmp_path / "path.gif").stat().st_size


def test_arrays():
    posterior = gibbs.sample(Pumps(), draws=30, burn=0, rng=1, compile=False)
    assert plots.intervals(posterior, "theta", Figure().subplots()).get_xticklabels()[9].get_text() == "θ[9]"
    assert len(plots.pairs(posterior, ["alpha", "theta[0]"], Figure()).axes) == 3
    assert len(plots.predictive(posterior, "failures", ax=Figure().subplots()).lines) == 41
    assert {"α", "β"} <= {text.get_text() for text in plots.graph(Pumps(), Figure().subplots()).texts}
    with pytest.raises(gibbs.GibbsError, match=r"theta\[0\]"):
        plots.trace(posterior, "theta")
