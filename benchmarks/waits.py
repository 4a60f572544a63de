"""Time everything else that a user waits for:  python benchmarks/waits.py [SECTION ...]"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import cases  # noqa: F401 (it limits BLAS to one thread)
import gibbs_models as gallery
import numpy as np
import scipy

import gibbs

RNG = np.random.default_rng(0)


def best(action, repeats=3):
    """The least wall time."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)


def python(*args):
    return subprocess.run([sys.executable, *args], check=True, capture_output=True, text=True).stdout


def run(model, draws, **settings):
    return gibbs.sample(model, **{"draws": draws, "chains": 1, "compile": True, "rng": 1} | settings)


def grouped(n, groups):
    group = np.arange(n) % groups
    return gallery.Hierarchical(y=RNG.normal(5, 1, groups)[group] + RNG.normal(0, 2, n), group=group)


def python_path():
    store = gallery.Visitors(scheme="collapsed")
    yield "Python path, visitors", f"{best(lambda: run(store, 100_000, compile=False)) * 10:.1f} µs a sweep"


def cores():
    one, two = (best(lambda n=n: run(gallery.Probit(), 100_000, chains=2, n_jobs=n)) for n in (1, 2))
    yield "Two chains on two cores", f"{one / two:.2f}× one core"


def start_up():
    commands = {
        "import scipy.stats": ["-c", "import scipy.stats"],
        "import gibbs": ["-c", "import gibbs"],
        "gibbs --help": ["-m", "gibbs", "--help"],
        "gibbs run visitors": ["-m", "gibbs", "run", "visitors"],
        "gibbs check visitors": ["-m", "gibbs", "check", "visitors"],
        "gibbs run hierarchical": ["-m", "gibbs", "run", "hierarchical"],
    }
    for label, args in commands.items():
        yield f"`{label}`, whole process", f"{best(lambda args=args: python(*args)):.2f} s"


def compiling():
    code = "import time, gibbs, gibbs_models; m = gibbs_models.{}(); t = time.perf_counter()"
    code += "; gibbs.sample(m, draws=9, burn=0, compile=True); print(time.perf_counter() - t)"
    with tempfile.TemporaryDirectory() as os.environ["GIBBS_CACHE_DIR"]:
        for label in ("First compile", "From the disk cache"):
            times = {name: float(python("-c", code.format(name))) for name in gallery.__all__}
            slowest = ", ".join(f"{name} {times[name]:.1f} s" for name in sorted(times, key=times.get)[-4:])
            yield (
                f"{label}, gallery, importing Numba included",
                f"median {np.median([*times.values()]):.1f} s; {slowest}",
            )
    del os.environ["GIBBS_CACHE_DIR"]


def starting():
    def search(model):
        return best(lambda: gibbs.sample(model, draws=1, burn=0, compile=False, rng=1), 2)

    times = {name: search(getattr(gallery, name)()) for name in gallery.__all__}
    slowest = ", ".join(f"{name} {times[name]:.2f} s" for name in sorted(times, key=times.get)[-2:])
    yield "Finding starts, gallery", f"median {np.median([*times.values()]):.2f} s; {slowest}"
    seconds = "; ".join(f"{search(grouped(n, n // 10)):.2f} s" for n in (1000, 10_000, 100_000))
    yield "Finding starts: 1,000; 10,000; 100,000 rows in groups of ten", seconds


def planning():
    def seconds(count):
        links = "".join(f"x{i}=lambda x{i - 1}: gibbs.Normal(mean=x{i - 1}, sd={count}), " for i in range(1, count))
        chain = eval(f"gibbs.Joint(x0=lambda: gibbs.Normal(mean=0, sd=1), {links})")
        return best(lambda: gibbs.derive(type("Chain", (gibbs.Model,), {"joint": chain})()), 1)

    seconds(2)
    yield "`derive`, joints of 20 and 200 entries", f"{seconds(20):.1f} s; {seconds(200):.1f} s"


def scaling():
    sizes = [(20_000, 200, 2000), (200_000, 200, 2000), (200_000, 2000, 2000), (20_000, 200, 20_000)]
    times = [best(lambda m=grouped(n, groups), d=draws: run(m, d, burn=0)) for n, groups, draws in sizes]  # noqa: B008
    yield (
        "Ten times the data; data and groups; draws",
        "{:.1f}×; {:.1f}×; {:.1f}×".format(*np.divide(times[1:], times[0])),
    )
    tracemalloc.start()
    kept = run(gallery.Hierarchical(), 100_000)["theta"].nbytes
    yield "Peak memory ÷ the kept draws", f"{tracemalloc.get_traced_memory()[1] / kept:.2f}×"
    tracemalloc.stop()


def planned_scaling():
    def sweep(likelihood, draw, n, groups):
        group, x = RNG.integers(groups, size=n), RNG.normal(50, 10, n)
        y = draw(-2 + 0.04 * x + RNG.normal(0, 1, groups)[group])

        class Mixed(gibbs.Model):
            y: gibbs.Vector
            x: gibbs.Vector
            group: gibbs.Counts

            joint = gibbs.Joint(
                b=lambda: gibbs.Normal(mean=0, sd=100, size=2),
                sd=lambda: gibbs.HalfCauchy(5),
                u=lambda sd: gibbs.Normal(mean=0, sd=sd, size=groups),
                y=lambda b, u, x, group: likelihood(b[0] + b[1] * x + u[group]),
            )

        start = run(model := Mixed(y=y, x=x, group=group), 1, burn=200, keep="sd")
        draws = 10**8 // n
        extended = (best(lambda d=d: gibbs.sample(model, draws=d, resume=start), 2) for d in (1, draws))
        return np.ptp([*extended]) / draws

    kinds = {
        "normal": (lambda eta: gibbs.Normal(mean=eta, sd=1), RNG.normal),
        "logistic": (lambda eta: gibbs.Bernoulli(logit=eta), lambda eta: RNG.logistic(eta) > 0),
    }
    for name, kind in kinds.items():
        times = [sweep(*kind, n, groups) for n, groups in [(10_000, 500), (100_000, 500), (100_000, 5000)]]
        yield (
            f"A planned {name} mixed model, 10,000 rows in 500 groups; ten times the rows; and the groups",
            "{:.0f} µs a sweep; {:.1f}×; {:.1f}×".format(1e6 * times[0], *np.divide(times[1:], times[0])),
        )


def sequences():
    def normal(first, step):
        return gibbs.Markov(first=lambda: gibbs.Normal(mean=0, sd=first), step=step, length="n")

    level = gibbs.Joint(
        s=lambda: gibbs.HalfCauchy(1),
        noise=lambda: gibbs.HalfCauchy(1),
        x=normal(10, lambda previous, s: gibbs.Normal(mean=previous, sd=s)),
        y=lambda x, noise: gibbs.Normal(mean=x, sd=noise),
    )
    counts = gibbs.Joint(
        s=lambda: gibbs.HalfCauchy(1),
        phi=lambda: gibbs.Uniform(-1, 1),
        x=normal(1, lambda previous, phi, s: gibbs.Normal(mean=phi * previous, sd=s)),
        y=lambda x: gibbs.Poisson(np.exp(1 + x)),
    )
    states = gibbs.Joint(
        P=lambda: gibbs.Dirichlet(np.ones((2, 2))),
        rate=lambda: gibbs.Gamma(shape=2, rate=0.5, size=2),
        z=gibbs.Markov(
            first=lambda: gibbs.Categorical(p=np.ones(2)),
            step=lambda previous, P: gibbs.Categorical(p=P[previous]),
            length="n",
        ),
        y=lambda z, rate: gibbs.Poisson(rate[z]),
    )
    kinds = {
        "hidden Markov model": (states, "P", lambda n: RNG.poisson(2 + 4 * (np.cumsum(RNG.random(n) < 0.05) % 2))),
        "local level": (level, "s", lambda n: RNG.normal(np.cumsum(RNG.normal(0, 0.1, n)))),
        "autoregression under counts": (
            counts,
            "s",
            lambda n: RNG.poisson(np.exp(1 + scipy.signal.lfilter([0.3], [1, -0.9], RNG.normal(size=n)))),
        ),
    }

    def measure(kind, keep, simulate, n):
        class Series(gibbs.Model):
            y: gibbs.Vector
            n: int

            joint = kind

        model, draws = Series(y=simulate(n), n=n), 5 * 10**7 // n
        starting = best(lambda: gibbs.sweeps(model, rng=1), 1)
        start = run(model, 1, burn=200, keep=keep)
        extended = (best(lambda d=d: gibbs.sample(model, draws=d, resume=start), 2) for d in (1, draws))
        return starting, np.ptp([*extended]) / draws

    for name, kind in kinds.items():
        (_, short), (starting, long) = (measure(*kind, n) for n in (10_000, 100_000))
        yield (
            f"A planned {name} of 100,000: planning and starts; a sweep; ÷ one of 10,000",
            f"{starting:.1f} s; {1e3 * long:.1f} ms; {long / short:.1f}×",
        )


def results():
    def lopsided(value, decision):
        return np.where(value > decision, 3, -1) * (value - decision)

    for draws in (10_000, 250_000):
        posterior = run(gallery.Visitors(), draws, chains=4)
        actions = [
            posterior.summary,
            lambda p=posterior: p.estimate("theta", lopsided),
            lambda p=posterior: p.estimate("next_week", rao_blackwell=True),
        ]
        seconds = "; ".join(f"{best(action, 1):.2f} s" for action in actions)
        yield f"{4 * draws:,} draws: summary; your own loss; Rao-Blackwell", seconds
    for n in (1000, 100_000):
        yield f"`check`, {n:,} observations", f"{best(lambda n=n: gibbs.check(grouped(n, n // 10), rng=1), 1):.1f} s"
    with tempfile.TemporaryDirectory() as folder:
        for n in (100_000, 1_000_000):
            path = Path(folder, "data.csv")
            path.write_text("group,y\n" + "".join(f"g{i % 99},{y:.5f}\n" for i, y in enumerate(RNG.normal(size=n))))
            yield (
                f"Reading {n:,} rows",
                f"{best(lambda path=path: gibbs.from_file(gallery.Hierarchical, path), 1):.2f} s",
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", gibbs.ConvergenceWarning)
    print("| Measure | Result |\n|---|---|")
    sections = python_path, cores, start_up, compiling, starting, planning, scaling, planned_scaling, sequences, results
    for section in sections:
        for measure, result in section() if section.__name__ in (sys.argv[1:] or [section.__name__]) else ():
            print(f"| {measure} | {result} |", flush=True)
