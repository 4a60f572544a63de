"""nutpie and NumPyro, for compare.py. worker.py gives the arguments.

Neither can sample a discrete unknown. The change point and the mixture's labels are summed out by hand, and the
change point and next week's count are drawn afterwards, untimed.
"""

from functools import partial

import numpy as np
from worker import cpu, data, draws, name, peer, repeats, report, run_nutpie

y, x = data["y"], data.get("x")
START = {"m": np.array([50.0, 80.0])} if name == "mixture" else {}


def by_change_point(early, late, log):
    """The log likelihood of each k."""
    k, total = np.arange(1, len(y)), y.cumsum()[:-1]
    return total * log(early) + (y.sum() - total) * log(late) - k * early - (len(y) - k) * late


def define(normal, gamma, poisson, simplex, factor, ops):
    """The model, in whichever library supplies these pieces."""
    if name == "visitors":
        poisson("y", 7 * gamma("theta", 1, gamma("lam", 2, 4)), y)
    elif name == "pumps":
        poisson("y", gamma("r", gamma("a", 1, 1), gamma("b", 0.1, 1), len(y)) * data["t"], y)
    elif name == "changepoint":
        rates = gamma("r", 0.5, 0.5, 2)
        factor(ops["logsumexp"](by_change_point(rates[0], rates[1], ops["log"])))
    elif name == "mixture":
        w, m, p = simplex("w"), normal("m", 70, 20, 2), gamma("p", 2, 50, 2)
        first, second = (ops["log"](w[j] * p[j] ** 0.5) - p[j] / 2 * (y - m[j]) ** 2 for j in (0, 1))
        factor(ops["logaddexp"](first, second).sum())
    elif name == "regression":
        normal("y", ops["dot"](x, normal("b", 0, 10, x.shape[1])), gamma("p", 1, 1) ** -0.5, observed=y)
    elif name == "probit":
        factor(ops["log_ndtr"]((2 * y - 1) * ops["dot"](x, normal("b", 0, 5, x.shape[1]))).sum())
    else:
        group = data["g"].astype(int) - 1
        m = normal("m", normal("mu", 0, 100), gamma("between", 1, 1) ** -0.5, int(group.max()) + 1)
        normal("y", m[group], gamma("within", 1, 1) ** -0.5, observed=y)


def nutpie():
    import pymc as pm
    import pytensor.tensor as pt

    def model():
        define(
            lambda key, mean, sd, size=None, observed=None: pm.Normal(key, mean, sd, size=size, observed=observed),
            lambda key, shape, rate, size=None: pm.Gamma(key, shape, rate, size=size),
            lambda key, mean, observed: pm.Poisson(key, mean, observed=observed),
            lambda key: pm.Dirichlet(key, np.ones(2)),
            partial(pm.Potential, "factor"),
            vars(pt) | {"logsumexp": pt.logsumexp, "log_ndtr": lambda z: pt.log(pt.erfc(-z / 2**0.5) / 2)},
        )

    return run_nutpie(model, initial_points=START)


def numpyro():
    import jax
    import numpyro
    from numpyro import distributions as d
    from numpyro.infer import NUTS, init_to_value

    def site(key, distribution, size=None, observed=None):
        return numpyro.sample(key, distribution.expand([size]) if size else distribution, obs=observed)

    def model():
        define(
            lambda key, mean, sd, size=None, observed=None: site(key, d.Normal(mean, sd), size, observed),
            lambda key, shape, rate, size=None: site(key, d.Gamma(shape, rate), size),
            lambda key, mean, observed: site(key, d.Poisson(mean), None, observed),
            lambda key: site(key, d.Dirichlet(np.ones(2))),
            partial(numpyro.factor, "factor"),
            {key: getattr(jax.numpy, key) for key in ("log", "dot", "logaddexp")} | vars(jax.scipy.special),
        )

    numpyro.enable_x64()
    began, kernel = cpu(), NUTS(model, init_strategy=init_to_value(values=START))
    state = kernel.init(jax.random.key(0), 1000, model_args=(), model_kwargs={})
    state = jax.tree.map(lambda leaf: jax.numpy.asarray(leaf, jax.numpy.asarray(leaf).dtype), state)

    def step(state, _):
        return (new := kernel.sample(state, (), {})), new.z

    run = jax.jit(lambda state: jax.lax.scan(step, state, length=draws)).lower(state).compile()
    yield cpu() - began
    state, _ = jax.block_until_ready(run(state))  # it tunes during this run
    for _ in range(repeats):
        began = cpu()
        state, free = jax.block_until_ready(run(state))
        yield cpu() - began, jax.tree.map(np.asarray, jax.vmap(kernel.postprocess_fn((), {}))(free))


def columns(s, rng):
    """The parameters in the order of cases.py."""
    if name == "visitors":
        return [s["theta"], s["lam"], rng.poisson(7 * s["theta"])]
    if name == "changepoint":
        logs = by_change_point(s["r"][:, :1], s["r"][:, 1:], np.log)
        return [s["r"], 1 + np.argmax(logs + rng.gumbel(size=logs.shape), axis=1)]
    if name == "mixture":
        return [np.take_along_axis(v, s["m"].argsort(axis=1), 1) for v in (s["m"], s["p"] ** -0.5, s["w"])]
    keys = {"pumps": "a b", "regression": "b p", "probit": "b", "hierarchical": "mu between within"}
    return [s[key] for key in keys[name].split()]


report(nutpie() if peer == "nutpie" else numpyro(), partial(columns, rng=np.random.default_rng(0)))
