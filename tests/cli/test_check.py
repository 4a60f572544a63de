import json
import subprocess
import sys
from pathlib import Path

import pytest


def test_new_then_check(command):
    assert command("new", "rain_days")[0] == 0
    assert command("check", "rain_days.py", "--seed", "1")[0] == 0
    assert (
        subprocess.run([sys.executable, "-m", "pytest", "-q", "test_rain_days.py"], capture_output=True).returncode == 0
    )

    model = Path("rain_days.py")
    edited = model.read_text().replace("1 + a, rate", "a, rate")
    model.write_text(edited)
    status, out, _ = command("check", "rain_days.py", "--seed", "1", "--json")
    report = json.loads(out)
    assert status == 1 and not report["ok"] and [failure["variable"] for failure in report["failures"]] == ["b"]
    assert "Check the shape parameter." in command("check", "rain_days.py", "--hints-only")[1]

    status, _, err = command("new", "rain_days")
    assert status == 2 and "already exists" in err and model.read_text() == edited


def test_new_writes_nothing_if_only_the_test_exists(command):
    Path("test_rain.py").write_text("mine")
    assert command("new", "rain")[0] == 2 and not Path("rain.py").exists()


@pytest.mark.parametrize("name", ["../up", "class", "random", "gibbs", "2fast", "gamma", "a'b"])
def test_new_refuses_names_that_would_not_work(command, name):
    assert command("new", name)[0] == 2 and not list(Path().iterdir())


def test_derive(command):
    assert "Gamma(shape=a + 1, rate=b + θ)" in command("derive", "visitors", "lam")[1]
    assert "\\begin{document}" in command("derive", "visitors", "--latex")[1]
    assert 'Block(("alpha", "beta"))' in command("derive", "pumps", "--python")[1]
    assert command("derive", "visitors", "lamb")[0] == 2
