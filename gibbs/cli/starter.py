"""`gibbs new`: a small working model and its test, to edit."""

import importlib.util
import keyword
import re
from pathlib import Path

from gibbs.errors import GibbsError

MODEL = '''"""A starting point. Try `gibbs check {name}.py`, `gibbs run {name}.py` and `pytest test_{name}.py`."""

from pydantic import Field

import gibbs
from gibbs import Conditional, Gamma, Joint, Poisson


class {title}(gibbs.Model):
    """Counts with one unknown rate, whose prior has an unknown rate of its own."""

    # Data and hyperparameters.
    y: gibbs.Counts = [3, 1, 4, 1, 5]
    a: float = Field(default=2, gt=0)

    # How everything is generated. Each function's parameters name that variable's parents.
    joint = Joint(
        b=lambda: Gamma(shape=1, rate=1),
        rate=lambda a, b: Gamma(shape=a, rate=b),
        y=lambda rate: Poisson(rate),
    )

    # The full conditional of each unknown, as derived on paper.
    conditionals = [
        Conditional("rate", lambda y, a, b: Gamma(shape=a + y.sum(), rate=b + len(y))),
        Conditional("b", lambda rate, a: Gamma(shape=1 + a, rate=1 + rate)),
    ]
'''
TEST = """from hypothesis import strategies as st

import gibbs.testing
from {name} import {title}


def test_the_conditionals_match_the_joint():
    gibbs.testing.assert_correct({title}, strategies={{"y": st.lists(st.just(0), min_size=1, max_size=8)}})
"""


def write_new(files: dict[Path, str]) -> None:
    """Write these files, unless any of them exists."""
    for path in files:
        if path.exists() or path.is_symlink():
            raise GibbsError(f"{path} already exists, so nothing was written. Choose another name.")
    try:
        for path, text in files.items():
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise GibbsError(f"Can't write {error.filename}: {error.strerror}.") from error


def new_model(name: str) -> list[Path]:
    """Write NAME.py and test_NAME.py here."""
    name = name.removesuffix(".py")
    title = "".join(part[:1].upper() + part[1:] for part in name.split("_"))
    taken = title in ("Conditional", "Field", "Gamma", "Joint", "Poisson") or keyword.iskeyword(title)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or keyword.iskeyword(name) or taken:
        raise GibbsError(f"`{name}` can't name a model. Use letters, digits and underscores, as in rain_days.")
    files = {Path(f"{name}.py"): MODEL, Path(f"test_{name}.py"): TEST}
    if not Path(f"{name}.py").exists() and importlib.util.find_spec(name):
        raise GibbsError(f"{name}.py would hide the Python module of that name. Choose another, such as my_{name}.")
    write_new({path: text.format(name=name, title=title) for path, text in files.items()})
    return list(files)
