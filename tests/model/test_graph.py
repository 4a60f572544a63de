"""The graph never changes, and the work on it grows with its size and no faster."""

import copy
import dataclasses

import numpy as np
import pytest
from gibbs_models import Logistic, Pumps
from helpers import Store, model_of
from scipy import stats

import gibbs
from gibbs import Joint, Normal
from gibbs.engine.plan import Plan
from gibbs.model.building import graph_of


@pytest.mark.parametrize("model", [Logistic(centred=True), Pumps(failures=[5, None, 3], time=[9, 2, 4])], ids=type)
def test_binding_steps_leaves_the_graph_as_it_was(model):
    graph = graph_of(model)
    before = {field.name: copy.copy(getattr(graph, field.name)) for field in dataclasses.fields(graph)}
    Plan.of(graph, [*model.conditionals, *map(gibbs.Auto, graph.unknowns)])
    for name, value in before.items():
        assert name == "model" or list(value) == list(getattr(graph, name)), name
    with pytest.raises(TypeError, match="can't be changed"):
        graph.data["extra"] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        graph.unknowns = ()


def test_a_posterior_can_be_copied():
    posterior = gibbs.sample(Store(), draws=5, burn=0, rng=1)
    np.testing.assert_array_equal(copy.deepcopy(posterior).predictive("week1"), posterior.predictive("week1"))


@pytest.mark.parametrize("names", [("lam", "theta"), ["lam", "theta"], {"theta", "lam"}])
def test_the_density_of_several_variables_counts_each_term_once(names):
    graph = graph_of(Store())
    log_density, given = gibbs.conditional_density(graph, names)
    values = tuple({"week1": 500, "week2": 480}[name] for name in given)
    expected = stats.gamma.logpdf(0.1, 2, scale=1 / 4) + stats.expon.logpdf(70, scale=10)
    assert log_density((0.1, 70.0), values) == pytest.approx(expected + stats.poisson.logpmf([500, 480], 490).sum())
    assert log_density(np.array([-0.1, 70.0]), values) == -np.inf


@pytest.mark.parametrize(("names", "message"), [("thetta", "mean `theta`"), ((), "a name"), (["lam"] * 2, "different")])
def test_a_density_of_something_else_is_refused(names, message):
    with pytest.raises(gibbs.GibbsError, match=message):
        gibbs.conditional_density(graph_of(Store()), names)


def counted(entries, **fields):
    """A model from the source of its entries, and a list that grows whenever one of them is called."""
    calls, scope = [], {"Normal": Normal, "np": np}
    scope["count"] = lambda result: calls.append(1) or result
    functions = {name: eval(f"lambda {reads}: count({body})", scope) for name, (reads, body) in entries.items()}
    return model_of(Joint(**functions), **fields), calls


def test_planning_is_linear_in_the_entries():
    def work(size):
        links = {f"x{i}": (f"x{i - 1}", f"Normal(mean=x{i - 1}, sd={size})") for i in range(1, size)}
        model, calls = counted({"x0": ("", "Normal(mean=0, sd=1)")} | links)
        assert {one.family for one in gibbs.derive(model).values()} == {"Normal"}
        gibbs.sample(model, draws=1, burn=0, rng=1, compile=False)
        return len(calls)

    assert work(60) < 12 * work(6)


@pytest.mark.parametrize(("body", "family"), [("({0} + {1}) / 2", "Normal"), ("np.tanh({0}) + {1} / 2", None)])
def test_derived_quantities_that_each_read_the_two_before(body, family):
    entries = dict.fromkeys(["d0", "d1"], ("", "Normal(mean=0, sd=1)"))
    entries |= {f"d{i}": (f"d{i - 1}, d{i - 2}", body.format(f"d{i - 1}", f"d{i - 2}")) for i in range(2, 40)}
    model, calls = counted(entries | {"y": ("d39", "Normal(mean=d39, sd=1)")}, y=1.0)
    assert gibbs.derive(model)["d0"].family == family
    posterior = gibbs.sample(model, draws=5, burn=0, keep=["d0", "d1"], rng=1, compile=False)
    a, b = posterior["d0"], posterior["d1"]
    for _ in range(38):
        a, b = b, eval(body.format("b", "a"), {"np": np, "a": a, "b": b})
    np.testing.assert_allclose(posterior["d39"], b)
    assert len(calls) < 1e6  # following every path back from d39 once would take 2e8


def test_a_derivation_is_not_reused_after_an_edit():
    scope = {"Normal": Normal, "SD": 1.0}
    joint = eval("dict(x=lambda: Normal(mean=0, sd=SD), y=lambda x: Normal(mean=x, sd=1))", scope)
    for scope["SD"] in (1.0, 3.0):
        posterior = gibbs.sample(model_of(Joint(**joint), y=2.0), draws=20, burn=0, rng=1)
        with pytest.warns(gibbs.ConvergenceWarning):
            assert posterior.mean("x", rao_blackwell=True).value == pytest.approx(2 / (1 + scope["SD"] ** -2))
