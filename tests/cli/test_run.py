import json
import subprocess
import sys
from pathlib import Path

import pytest

COIN = """
import gibbs
from gibbs import Beta, Binomial, Conditional, Joint

class Coin(gibbs.Model):
    heads: int = 7
    joint = Joint(p=lambda: Beta(1, 1), heads=lambda p: Binomial(10, p))
    conditionals = [Conditional("p", lambda heads: Beta(1 + heads, 11 - heads))]
"""


def test_visitors_fits_one_screen(command):
    status, out, err = command("run", "visitors", "--seed", "1")
    assert (status, err) == (0, "")
    assert len(out.splitlines()) <= 24 and max(map(len, out.splitlines())) <= 80
    for text in (
        "1.",
        "Gamma(shape=500 + next_week + 1",
        "exact 498.16",
        "exact 501.16",
        "Monte Carlo:",
        "exact 0.4642",
    ):
        assert text in out


def test_json(command):
    result = json.loads(command("run", "visitors", "--seed", "1", "--json")[1])
    assert list(result["summary"]) == ["theta", "lam", "next_week"] and len(result["answers"]) == 8
    answer = result["answers"]["mean_squared"]
    assert abs(answer["value"] - 498.159935) < 4.5 * answer["mcse"] and answer["mcse"] < 0.21


def test_settings(command):
    args = (
        "--set scheme=collapsed --set visitors=[5,null] --chains 1 --burn 9 --draws 3 --thin 2 --start lam=0.5 --json"
    )
    status, out, err = command("run", "visitors", *args.split())
    result = json.loads(out, parse_constant=pytest.fail)
    assert status == 0 and "can't be judged" in err and "visitors[1]" in result["summary"]
    assert [result["settings"][key] for key in ("chains", "burn", "draws", "thin")] == [1, 9, 3, 2]


def test_list(command):
    assert "visitors" in command("list")[1]


def test_a_model_in_a_file(command):
    Path("coin.py").write_text(COIN)
    result = json.loads(command("run", "coin.py", "--set", "heads=2", "--draws", "500", "--seed", "1", "--json")[1])
    assert abs(result["summary"]["p"]["mean"] - 0.25) < 4.5 * result["summary"]["p"]["mcse"]
    Path("coin.py").write_text(COIN + "class Bad(Coin):\n conditionals = [Conditional('p', lambda p: Beta(-p, 1))]")
    assert "Choose one, as in coin.py:Coin" in command("run", "coin.py")[2]
    status, _, err = command("run", "coin.py:Bad")
    assert status == 1 and 'Conditional("p") failed in chain 1' in err
    Path("coin.py").write_text(COIN + "oops")
    assert "coin.py, line 9: NameError" in command("run", "coin.py")[2]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("visitors --set visitors=[-1]", "can't be negative"),
        ("visitors --set visitors=[1.5]", "whole numbers"),
        ("visitors --set visitors=[]", "at least one weekly total"),
        ("visitors --set visitors=1,200", "no commas"),
        ("visitors --set visitors=[bold]", "[bold]"),
        ("visitors --set b=0", "b: Input should be greater than 0"),
        ("visitors --set b=NaN", "b: "),
        ("visitors --set visitor=5", "Did you mean `visitors`"),
        ("visitors --set scheme=fast", "'augmented' or 'collapsed'"),
        ("visitors --set a", "NAME=VALUE"),
        ("visitors --thin 0", "`thin` must be"),
        ("visitors --draws 100000000000", "GB of memory"),
        ("visitors --seed -1", "seed"),
        ("visiter", "Did you mean `visitors`"),
        ("nothing.py", "no file nothing.py"),
    ],
)
def test_bad_input(command, args, message):
    status, out, err = command("run", *args.split())
    assert (status, out) == (2, "") and message in err


def test_importing_is_light():
    heavy = ["numba", "pandas", "scipy.stats", "scipy.special", "arviz_stats", "matplotlib", "sympy", "hypothesis"]
    code = f"import sys, gibbs.cli, gibbs_models; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_data_from_a_file(command):
    Path("farms.csv").write_text("farm,kg\nSouth,4.5\nNorth,6\nSouth,5\n")
    args = ["hierarchical", "--data", "farms.csv", "--column", "y=kg", "--column", "group=farm"]
    status, out, _ = command("run", *args, "--draws", "50", "--burn", "0")
    assert status == 0 and "0 = North, 1 = South" in out and "theta[South]" in out
    assert command("check", *args, "--seed", "1")[0] == 0
    assert command("run", "visitors", "--data", "none.csv")[0] == 2
