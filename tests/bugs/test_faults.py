"""A faulty file gets the line, the element and the remedy; and no file gets a traceback."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gibbs import GibbsError
from gibbs.bugs.data import from_text
from gibbs.bugs.syntax import parse
from gibbs.bugs.translating import translate

LOOP = "for (i in 1:3) {\n %s \n}\n m ~ dnorm(0, 1)"  # its inside is line 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOOP % "y[i] ~ dnorm(mm, 1)", "line 3: `mm` is not defined. Give it in the data.*Did you mean `m`"),
        (LOOP % "y[i] ~ dnorm(a[i], 1); a[i + 1] <- m", r"line 3: `a\[1\]` is not defined. Check the ranges"),
        (LOOP % "y[i] ~ dnorm(m * x[i], 1)", r"line 3: `x\[2\]` is NA in the data"),
        (LOOP % "a ~ dnorm(0, 1)", "line 3: `a` is defined in more than one pass"),
        (LOOP % "a[i] ~ dnorm(0, 1)" + "\n a[2] <- 0", r"line 6: `a\[2\]` is defined twice: here, and on line 3"),
        (LOOP % "y[i] <- m", r"line 3: `y\[1\]` is defined twice: here with <-, and in the data"),
        (LOOP % "y[i + 1] ~ dnorm(m, 1)", r"line 3: `y\[4\]` is out of range, since `y` has 3 values"),
        (LOOP % "a[i] ~ dnorm(y[i - 1], 1)", r"line 3: `y\[0\]` is out of range when i = 1"),
        (LOOP % "z[i] ~ dbern(0.5); a[i] <- y[z[i]]", r"line 3: `y\[0\]` is out of range, and `z` can take"),
        (LOOP % "a[i] <- y[i, 1]", "line 3: `y` has 1 dimension, but 2 here"),
        (LOOP % "a[i] <- y[i / 2]", "line 3: an index must be a whole number, but it is 0.5"),
        (LOOP % "a[i] ~ dnorm(b[i], 1)\n b[i] <- a[i]", r"line 3: `a\[1\]` depends on itself, through `b\[1\]`"),
        (LOOP % "y[i] ~ dpois(exp(m))", r"line 3: `y\[2\]` is 2.5, but `dpois` allows only whole numbers from 0"),
        (LOOP % "y[i] ~ dnorm(m, 1) T(, 3)", r"line 3: `y\[3\]` is 4, but `dnorm` allows only finite numbers up to 3"),
        (
            LOOP % "y[i] ~ dnorm(m, -i)",
            r"line 3: argument 2 of `dnorm` must be positive and finite, but it is -1 for `y\[1\]`",
        ),
        (LOOP % "c[i] ~ dgamma(exp(m), 1)", r"line 3: `c\[2\]` is 0, where `dgamma` has no finite density"),
        (LOOP % "c[i] ~ dbeta(1, 2)", r"line 3: `c\[1\]` is 1, where `dbeta` has no finite density"),
        (
            LOOP % "c[i] ~ dinterval(x[i], 1.5); x[i] ~ dnorm(m, 1)",
            r"line 3: `c\[1\]` is 1, but the data put its value in interval 0",
        ),
        (LOOP % "log(y[i]) ~ dnorm(m, 1)", "line 3: `~`.*Only a variable has a distribution"),
        (LOOP % "y[i] ~ dnrom(m, 1)", "line 3: the distribution `dnrom` is not supported. Did you mean `dnorm`"),
        (LOOP % "y[i] ~ dsum(m, m)", "line 3: the distribution `dsum` is not supported"),
        (LOOP % "y[i] ~ dnorm(cut(m), 1)", "line 3: the function `cut` is not supported"),
        (LOOP % "y[i] ~ dnorm(m)", "line 3: `dnorm` takes 2 arguments, not 1"),
        (LOOP % "y[i] ~ dnorm(m * y, 1)", "line 3: argument 1 of `dnorm` must be one number"),
        (LOOP % "sqrt(a[i]) <- m", "line 3: `sqrt` is not a link function"),
        (LOOP % "y[i] ~ dnorm(m, 1", "line 4: `}`, at column 1, is not expected"),
        (LOOP % "a[i] <- __import__('os')", "line 3: `__import__`"),
        (LOOP % "a[i] <- sum(y[2:i-1])", "line 3: JAGS and WinBUGS read this range differently"),
        ("k ~ dpois(2)\n for (i in 1:k) { a[i] <- 1 }", "line 3: a loop's bound must be fixed, but `k` is random"),
        ("for (i in 1:N) { a[i] ~ dbern(0.5) }", "line 2: `N` is not defined"),
        ("data { a ~ dbern(0.5) } model { a ~ dbern(b); b ~ dunif(0, 1) }", "line 1: random values in a data block"),
        ("data { a ~ dbern(0.5) } model { b ~ dbern(a) }", "line 1: random values in a data block"),
        ("for (i in 1:1.0E12) { a[i] ~ dbern(0.5) }", "line 2: its loops are over the limit"),
        ("a[1.0E9, 1.0E9] ~ dbern(0.5)", "over the limit"),
        pytest.param("a <- " + "(" * 5000 + "1" + ")" * 5000, "over the limit of 150 levels", id="deep"),
        pytest.param("{" * 3000 + "}" * 3000, "8 nested loops", id="nested"),
        pytest.param("# " + "x" * 300_000, "200,000 characters", id="long"),
    ],
)
def test_a_fault_is_explained(translated, text, message):
    with pytest.raises(GibbsError, match=f"example.bug: .*{message}"):
        translated(text, y=[1, 2.5, 4], x=[1, np.nan, 2], c=[1, 0, 1])


def test_a_start_outside_its_support_is_explained(translated):
    with pytest.raises(GibbsError, match=r"line 2: `z\[2\]` starts at 0, but `dcat` allows only whole numbers from 1"):
        translated("for (i in 1:2) { z[i] ~ dcat(p) }", {"z": [1, 0]}, p=[0.5, 0.5])


def test_a_computed_index_below_one_never_counts_from_the_end(at):
    with pytest.raises(GibbsError, match="IndexError"):
        at("z ~ dbern(0.5); y ~ dnorm(x[2 * z], 1)", {"z": 0}, x=[1, 2], y=0)


MODEL = """var b[3];
data { for (i in 1:N) { w[i] <- log(x[i]) } }
model {
  b[1] <- 0; s[1] ~ dnorm(0, 1) I(0, ); p[1:3] ~ ddirch(x[1:3])
  for (j in 2:3) { b[j] ~ dt(0, 1, 4) T(, 9); s[j] ~ dnorm(s[j - 1], 1); e[j] <- e[j - 1] + sum(b[1:j]) }
  for (i in 1:N) { z[i] ~ dcat(p[]); logit(q[i]) <- b[z[i]] + inprod(m[g[i], ], s[1:2]) * w[i]; y[i] ~ dbin(q[i], 5) }
  e[1] <- max(s) / pow(2, N); v[1:2] ~ dmnorm(m[1, ] %*% m, inverse(m)); c1 ~ dinterval(s[3], x[])
}"""
DATA = {"N": 4, "x": [1, 2, 3, 4], "y": [1, np.nan, 0, 5], "g": [1, 2, 2, 1], "m": [[2, 1], [1, 2]], "c1": 1}
FILES = [
    'list(N = 4, y = c(1, NA, 2.5E-1), m = structure(.Data = c(1, 2, 3, 4), .Dim = c(2, 2)), .RNG.name = "x")',
    '"N" <- 4L\n`y` <- c(1:3, TRUE)\nm <- structure(c(1, 2, 3, 4), .Dim = as.integer(c(2, 2)))',
    "n[] y[,1] y[,2]\n1 2 3\n4 NA 6\nEND",
]


@st.composite
def mutated(draw, texts):
    """A good file with a few of its words dropped, repeated or swapped for others, mostly of the same kind."""
    words = re.findall(r"[\w.]+|<-|%\*%|\s+|.", draw(st.sampled_from(texts)))
    names = [word for word in words if word[0].isalnum()] + [
        "0",
        "1e300",
        "0.5",
        "rep",
        "dim",
        "t",
        "dwish",
        "sum",
        "c",
    ]
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.sampled_from([i for i, word in enumerate(words) if word.strip()]))
        like = names if words[at][0].isalnum() else ["+", ":", ",", "^", "~", "<-", "%*%", "[", ")"]
        words[at] = draw(st.one_of(*[st.sampled_from(like)] * 5, st.just(" "), st.text(min_size=1, max_size=2)))
    return "".join(words)


@settings(max_examples=300)
@given(mutated([MODEL]))
def test_any_model_file_gives_source_or_a_message(text):
    with contextlib.suppress(GibbsError):
        module = translate(parse(text), {name: np.array(x, float) for name, x in DATA.items()}, {})
        assert compile(module.text("Example"), "example", "exec")


def test_the_model_that_is_mutated_is_sound(translated):
    assert "z_from0" in translated(MODEL, **DATA).joint.entries


@settings(max_examples=400)
@given(mutated(FILES) | st.text(max_size=30))
def test_any_data_file_gives_arrays_or_a_message(text):
    with contextlib.suppress(GibbsError):
        assert all(x.dtype == float for x in from_text(text).values())
