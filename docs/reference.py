"""Write reference.md from the docstrings:  python docs/reference.py"""

import inspect
from pathlib import Path

import gibbs
import gibbs.course
import gibbs.plots
import gibbs.testing
from gibbs.types import signature

OPENING = """# Reference

Each public name, with the opening of its docstring; `help(name)` gives the rest. `docs/reference.py` writes this
page."""


def call(name, thing):
    """As it is typed, with no types."""
    if isinstance(thing, type) and not getattr(thing.__init__, "__module__", "").startswith("gibbs"):
        return name
    if not (inspect.isfunction(thing) or isinstance(thing, type)):
        return name
    plain = [one.replace(annotation=one.empty) for one in signature(thing).parameters.values() if one.name != "self"]
    return name + str(inspect.Signature(plain))


def table(title, things):
    rows = [f"## {title}", "", "| Name | What it is |", "|---|---|"]
    for name, thing in sorted(things.items()):
        if isinstance(thing, type) or inspect.isfunction(thing) or isinstance(thing, property):
            about = " ".join(inspect.getdoc(thing).split("\n\n")[0].split())
            is_family = isinstance(thing, type) and issubclass(thing, gibbs.Distribution)
            cells = f"`{name if is_family else call(name, thing)}`", about
            rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


def page():
    public = {name: getattr(gibbs, name) for name in gibbs.__all__}
    families = {n: x for n, x in public.items() if isinstance(x, type) and issubclass(x, gibbs.Distribution)}
    classes = {n: x for n, x in public.items() if isinstance(x, type) and n not in families}
    methods = {n: x for n, x in inspect.getmembers(gibbs.Posterior) if n[0] != "_" and n not in dir(dict)}
    parts = {
        "Functions": {n: x for n, x in public.items() if not isinstance(x, type)},
        "Models, steps, results and errors": classes,
        "A posterior's methods": methods,
        "Distributions": families,
        **{f"`{m.__name__}`": {n: getattr(m, n) for n in m.__all__} for m in (gibbs.plots, gibbs.course)},
        "`gibbs.testing`": {"assert_correct": gibbs.testing.assert_correct},
    }
    return "\n\n".join([OPENING, *(table(title, things) for title, things in parts.items())]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), encoding="utf-8")
