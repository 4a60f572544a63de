import numpy as np
import pytest
import scipy
from helpers import assert_means, grid_means, model_of, one_chain
from scipy import special

import gibbs
from gibbs import (
    Auto,
    Bernoulli,
    Binomial,
    Block,
    Carry,
    Conditional,
    Dirichlet,
    Exponential,
    Gamma,
    GibbsError,
    Joint,
    Metropolis,
    Newton,
    Normal,
    Poisson,
    Slice,
    Stretch,
    Uniform,
)

RNG = np.random.default_rng(0)
YEAR, GROUP, NOISE = np.arange(1990.0, 2014), np.arange(24) % 8, RNG.normal(size=24)


def vague(size=None):
    return Normal(mean=0, sd=100, size=size)


def line(steps=None):
    joint = Joint(
        a=lambda: vague(),
        b=lambda: vague(),
        tau=lambda: Gamma(shape=1, rate=1),
        y=lambda a, b, tau, year: Normal(mean=a + b * year, precision=tau),
    )
    return model_of(joint, steps, y=NOISE, year=YEAR)


def counts(steps=None):
    joint = Joint(b=lambda: vague(2), y=lambda b, year: Poisson(np.exp(b[0] + b[1] * year)))
    return model_of(joint, steps, y=20 + GROUP, year=YEAR)


def groups(steps=None):
    """The groups hardly differ, so their spread has mass near zero."""
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=2),
        sd=lambda: Exponential(rate=1),
        u=lambda mu, sd: Normal(mean=mu, sd=sd, size=8),
        y=lambda u: Binomial(10, special.expit(u)),
    )
    return model_of(joint, steps, y=np.array([4, 5, 5, 6, 4, 5, 3, 6]))


def decay(steps=None):
    joint = Joint(
        height=lambda: Uniform(0, 100),
        rate=lambda: Exponential(rate=1),
        y=lambda height, rate, t: Normal(mean=height * np.exp(-rate * t), sd=1),
    )
    return model_of(joint, steps, y=20 * np.exp(-0.3 * GROUP) + NOISE, t=1.0 * GROUP)


def probit(steps=None):
    joint = Joint(b=lambda: vague(), z=lambda b, x: Normal(mean=b * x, sd=1), y=lambda z: Bernoulli(z > 0))
    return model_of(joint, steps, x=NOISE, y=(NOISE > 0).astype(int))


def shares(steps=None):
    joint = Joint(p=lambda: Dirichlet(np.ones(3)), y=lambda p: Normal(mean=p, sd=0.2))
    return model_of(joint, steps, y=np.array([0.1, 0.3, 0.7]))


def truncated(steps=None):
    joint = Joint(
        mu=lambda: vague(),
        sd=lambda: Uniform(0, 10),
        y=lambda mu, sd: gibbs.Truncated(Normal(mean=mu, sd=sd), lower=0),
    )
    return model_of(joint, steps, y=np.abs(NOISE))


PLANS = {
    line: ['Newton(("a", "b"))', 'Conditional("tau")'],
    counts: ['Newton("b")'],
    groups: ['Newton(("mu", "u"))', 'Carry("sd", effects=("mu", "u"))'],
    decay: ['Block(("height", "rate"))'],
    probit: ['Stretch(("b", "z"))', 'Conditional("b")', 'Conditional("z")'],
    truncated: ['Block(("mu", "sd"))'],
    shares: ['Block("p")'],
}


@pytest.mark.parametrize("model", PLANS)
def test_the_plan_is_shown_and_can_be_pasted(model):
    derivation = gibbs.derive(model())
    assert [planned.step for planned in derivation.plan] == PLANS[model]
    for planned in derivation.plan:
        assert f"{planned.step}\n    {planned.why}" in repr(derivation) and f"# {planned.why}" in derivation.python
    exec(derivation.python, scope := vars(gibbs) | {"np": np, "scipy": scipy})
    start = {name: x[0, 0] for name, x in one_chain(model(), 1, burn=0).run.draws.items()}
    planned, pasted = (one_chain(one, 5, burn=5, start=start) for one in (model(), model(scope["conditionals"])))
    assert list(derivation) == list(planned)  # every full conditional is still there
    for name in planned:
        np.testing.assert_allclose(pasted[name], planned[name], rtol=1e-6)


@pytest.mark.slow
def test_a_small_table_of_effects_is_carried_and_not_put_in_a_block():
    joint = Joint(
        mu=lambda: vague(2),
        sd=lambda: Exponential(rate=1, size=2),
        z=lambda: Normal(mean=0, sd=1, size=(8, 2)),
        b=lambda mu, sd, z: mu + sd * z,
        y=lambda b, group, x: Normal(mean=b[group, 0] + b[group, 1] * x, sd=1),
    )
    plan = gibbs.derive(model_of(joint, y=3.0 * GROUP + NOISE, group=GROUP, x=YEAR - 2000)).plan
    assert [planned.step for planned in plan] == ['Carry("sd", effects=("mu", "z"))']


def test_a_plain_sweep_is_kept_where_it_mixes():
    model = line().replace(year=YEAR - YEAR.mean())
    assert [planned.step for planned in gibbs.derive(model).plan] == [f'Conditional("{n}")' for n in ("a", "b", "tau")]


def test_asking_for_one_conditional_gives_no_plan():
    derivation = gibbs.derive(line(), "tau")
    assert not derivation.plan and "Newton" not in derivation.python and 'Conditional("tau"' in derivation.python


def test_a_hand_written_list_runs_exactly_as_written():
    tau = Conditional("tau", lambda a, b, y, year: Gamma(shape=13, rate=1 + np.sum((y - a - b * year) ** 2) / 2))
    steps = [tau, Metropolis("b"), Slice("a"), Block(("b", "tau")), tau]
    updates = one_chain(line(steps), 1, burn=0).run.plan.updates
    assert [(type(update.step), update.variables) for update in updates] == [(type(s), s.variables) for s in steps]


def test_auto_joins_only_the_names_that_it_is_given_together():
    apart = one_chain(line([Auto("a"), Auto("b"), Slice("tau")]), 1, burn=0)
    together = one_chain(line([Slice("tau"), Auto(("a", "b"))]), 1, burn=0)
    assert apart.updates == {"a": "derived Normal", "b": "derived Normal", "tau": "Slice"}
    assert list(together.updates.items()) == [("tau", "Slice"), ("a, b", "Newton")]


@pytest.mark.slow
def test_a_planned_run_resumes_as_if_it_had_not_stopped(tmp_path):
    one_chain(groups(), 5, burn=25).save(tmp_path / "run.nc")
    resumed = gibbs.sample(groups(), resume=gibbs.load(tmp_path / "run.nc"), draws=5, compile=False)
    np.testing.assert_array_equal(resumed["u"], one_chain(groups(), 10, burn=25)["u"])


def test_an_error_names_no_step_that_the_user_did_not_write(monkeypatch):
    chain = gibbs.sweeps(counts(), rng=1)
    monkeypatch.setattr("gibbs.steps.newton.usable", lambda weights: 1 / 0)
    with pytest.raises(GibbsError, match="The step for `b` failed") as error:
        next(chain)
    assert "Newton" not in str(error.value) and "_given" not in str(error.value) and "memory" not in str(error.value)


def small(steps):
    """Its priors are tight enough to simulate from."""
    joint = Joint(
        rate=lambda: Gamma(shape=1.5, rate=1),
        sd=lambda: Gamma(shape=4, rate=4),
        u=lambda sd: Normal(mean=0, sd=sd, size=6),
        y=lambda u: Binomial(4, logit=u),
    )
    return model_of(joint, [*steps, Slice(("rate", "sd", "u"))], y=np.array([0, 1, 2, 4, 3, 1]))


def without_log_volume(*arguments):
    return gibbs.steps.groups.orthonormal(*arguments)[0], 0.0


def without_jacobian(*arguments):
    size, points, to_values = gibbs.steps.charts.coordinates(*arguments)
    return size, points, lambda point: (to_values(point)[0], 0.0)


def with_drift(eta, directions, distances, *groups):
    return gibbs.steps.groups.along(eta, directions, distances + 1, *groups)


def scaling_only_the_first(count):
    return lambda values, c: (c * values[0], *values[1:])


SLIPS = {  # a step, and what to replace in order to break it
    "Newton": (Newton("u"), "gibbs.steps.newton.along", with_drift),
    "Block": (Block(("rate", "sd")), "gibbs.steps.block.coordinates", without_jacobian),
    "Carry": (Carry("sd", effects="u"), "gibbs.steps.carry.orthonormal", without_log_volume),
    "Stretch": (Stretch(("sd", "u")), "gibbs.steps.stretch._scaler", scaling_only_the_first),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", SLIPS)
def test_check_passes_each_step_and_fails_a_broken_one(kind, monkeypatch):
    step, target, slip = SLIPS[kind]
    assert gibbs.check(small([step]), rng=1).ok
    monkeypatch.setattr(target, slip)
    (failure,) = gibbs.check(small([step]), rng=1).failures
    assert failure.step.startswith(kind) and "Started from exact draws" in failure.message


def test_a_start_far_out_in_a_tail_does_not_wreck_the_blocks():
    """Five logistic growth curves, started well off them, with an error that is 40 times too small."""
    age, rng = np.array([118.0, 484, 664, 1004, 1231, 1372, 1582]), np.random.default_rng(0)

    def curves(theta):
        return np.exp(theta[:, :1]) / (1 + (np.exp(theta[:, 1:2]) - 1) * np.exp(-np.exp(theta[:, 2:]) * age))

    joint = Joint(
        mu=lambda: Normal(mean=0, sd=100, size=3),
        tau=lambda: Gamma(shape=0.001, rate=0.001, size=3),
        theta=lambda mu, tau: Normal(mean=mu, precision=tau, size=(5, 3)),
        exactness=lambda: Gamma(shape=0.001, rate=0.001),
        y=lambda theta, exactness: Normal(mean=curves(theta), precision=exactness),
    )
    model = model_of(joint, y=rng.normal(curves(rng.normal([5.3, 2.2, -5.9], [0.2, 0.1, 0.1], (5, 3))), 8))
    start = {"mu": [5, 2, -6], "tau": [20] * 3, "theta": [[5, 2, -6]] * 5, "exactness": 20}
    posterior = one_chain(model, 100, burn=200, chains=3, start=start)
    assert np.all(np.abs(np.median(posterior["exactness"], axis=1) ** -0.5 - 8) < 4)


def test_a_factor_of_a_familys_density_and_a_needless_clamp_are_seen_through():
    joint = Joint(
        b=lambda: gibbs.Flat(size=4),
        smooth=lambda b: gibbs.Factor(Normal(mean=2 * b[1:-1] - b[:-2], sd=0.5).log_density(b[2:])),
        y=lambda b: Binomial(50, np.maximum(0, np.minimum(1, special.expit(b)))),
    )
    y = np.array([12, 30, 24, 41])
    posterior = one_chain(model_of(joint, y=y), 1500)
    assert "Newton" in posterior.updates["b"]

    grid = np.linspace(-2.2, 2.6, 41)

    def log_density(**b):
        b = list(b.values())
        fit = sum(k * x - 50 * np.logaddexp(0, x) for k, x in zip(y, b, strict=True))
        return fit - 2 * sum((b[i + 2] - 2 * b[i + 1] + b[i]) ** 2 for i in (0, 1))

    mean_of = grid_means(log_density, **dict.fromkeys("pqrs", grid))
    assert_means(posterior["b"][0], [mean_of(lambda k=k, **b: b[k]) for k in "pqrs"], least_ess=400)


def test_a_bounded_density_in_a_factor_keeps_its_bounds():
    joint = Joint(x=lambda: Normal(mean=0, sd=1), inside=lambda x: gibbs.Factor(Uniform(-9, 2.5).log_density(x)))
    assert gibbs.derive(model_of(joint))["x"].family != "Normal"


def test_a_trial_that_runs_out_of_evaluations_keeps_every_move(monkeypatch):
    joint = Joint(
        tau=lambda: Gamma(shape=2, rate=2),
        u=lambda tau: Normal(mean=0, precision=tau, size=10),
        y=lambda u: Poisson(1000 * np.exp(u)),
    )
    model = model_of(joint, y=np.arange(1, 11) * 300)
    assert "Carry" not in str(gibbs.derive(model).plan)  # the data pin the effects
    monkeypatch.setattr("gibbs.planning.trial.MOST_EVALUATIONS", 0)
    assert "Carry" in str(gibbs.derive(model).plan)
