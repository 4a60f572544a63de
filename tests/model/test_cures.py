"""A beginner's slips, and what each is told."""

import pytest

import gibbs
from gibbs.files import run_file

PUMPS = """import numpy as np
import gibbs
from gibbs import *
class M(gibbs.Model):
    y: gibbs.Counts = [5, 1, 5, 14, 3, 19, 1, 1, 4, 22]
    t: gibbs.Vector = [94, 16, 63, 126, 5, 31, 1, 1, 2, 10]
    alpha: float = 1.8
    joint = Joint(
        beta=lambda: Gamma(shape=0.1, rate=1),
        theta=lambda alpha, beta: Gamma(shape=alpha, rate=beta, size=10),
        y=lambda theta, t: Poisson(theta * t),
    )
    conditionals = [
        Conditional("theta", lambda y, t, alpha, beta: Gamma(shape=alpha + y, rate=beta + t)),
        Conditional("beta", lambda theta, alpha: Gamma(shape=0.1 + 10 * alpha, rate=1 + theta.sum())),
    ]
"""
CIRCLE = (
    "lambda alpha, beta: Gamma(shape=alpha, rate=beta, size=10)",
    "lambda alpha, beta, y: Gamma(shape=alpha, rate=beta, size=len(y))",
)


def built(tmp_path, *edits):
    text = PUMPS
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "work.py").write_text(text)
    return run_file(tmp_path / "work.py").M()


@pytest.mark.parametrize(
    ("old", "new", "cure"),
    [
        ("y, t, alpha, beta:", "y, t, beta:", "Add `alpha` to the parameters"),
        ("lambda alpha, beta:", "lambda beta:", "Add `alpha` to the parameters"),
        ("alpha + y, rate=beta + t", "alpha + y.sum(), rate=beta + t.sum()", "one value, but `theta` has 10"),
        ("theta.sum()", "theta", "10 values, but `beta` is one number"),
        (", size=10", "", "give its entry in the joint size=10"),
        ("theta.sum()", "theta.summ()", "Did you mean `sum`? See line 15 of work.py: `Conditional("),
        ("Gamma(shape=alpha + y", "Gama(shape=alpha + y", "Did you mean `Gamma`?"),
        ("beta + t)", "betta + t)", "Did you mean `beta`?"),
        (*CIRCLE, "def n(self):\n        return len(self.y)"),
        (CIRCLE[0], CIRCLE[1].replace("len(y)", "y.size"), "reads `y` for its length"),
        (CIRCLE[0], CIRCLE[1].replace("rate=beta", "rate=y"), "goes in a circle"),
        ("theta.sum()", "theta.sum", "needs its brackets"),
        ("10 * alpha", "10 * self.alpha", "has no `self`"),
        ("10 * alpha", "n * alpha", "write len(y)"),
        ("10 * alpha", "alpha(10)", "To multiply"),
        ("10 * alpha", "len(alpha)", "That is one number"),
        ("theta.sum()", "theta[10]", "count from 0"),
        ("theta.sum()", "log(theta)", "Write np.log"),
        ("theta.sum()", "float(theta)", "take one number"),
        ("alpha + y,", "y if y > 0 else 1,", "np.where"),
        ("theta * t", "theta[i] * t[i]", "There is no loop"),
        ("1, 1, 2, 10]", "1, 1, 2]", "different lengths"),
        ('Conditional("beta"', "Conditional(beta", 'in quotes: Conditional("beta"'),
        ("alpha: float = 1.8", "alpha = 1.8", "write `alpha: float = ...`"),
        ("conditionals = [", "conditional = [", "Call it `conditionals`"),
        ("joint = ", "model = ", "Call it `joint`"),
        ("(gibbs.Model)", "", "Write class M(gibbs.Model)"),
        ("Gamma(shape=alpha + y, rate=beta + t)", "Gamma", "Give it its parameters"),
    ],
)
def test_the_message_gives_the_cure(tmp_path, old, new, cure):
    with pytest.raises(gibbs.GibbsError) as caught:
        gibbs.sample(built(tmp_path, (old, new)), draws=2, burn=0, rng=1)
    assert cure in str(caught.value)


def test_the_cure_for_a_length_works(tmp_path):
    cured = CIRCLE[0], "lambda alpha, beta, n: Gamma(shape=alpha, rate=beta, size=n)"
    model = built(tmp_path, cured, ("    ]\n", "    ]\n    @property\n    def n(self):\n        return len(self.y)\n"))
    assert gibbs.sample(model, draws=2, burn=0, rng=1)["theta"].shape == (4, 2, 10)


def test_check_gives_a_typo_and_its_line(tmp_path):
    (failure,) = gibbs.check(built(tmp_path, ("theta.sum()", "theta.summ()")), rng=1, hints_only=True).failures
    assert "no attribute 'summ'" in failure.message and "line 15" in failure.message
