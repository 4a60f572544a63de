"""What `gibbs.derive` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Line(NamedTuple):
    """A formula as text and as LaTeX, after any words that introduce it."""

    note: str
    text: str
    latex: str


@dataclass
class Derived:
    """One variable's conditional. `family` is None where there is no closed form."""

    name: str
    family: str | None
    lines: list[Line]
    python: str  # the step, ready to paste

    @property
    def latex(self) -> str:
        """The working, as a LaTeX fragment that needs amsmath."""
        paragraphs = [
            (line.note.replace("_", r"\_") + "\n") * bool(line.note) + rf"\[ {line.latex} \]" * bool(line.latex)
            for line in self.lines
        ]
        return "\n".join(paragraphs)

    def __repr__(self) -> str:
        lines = [
            text
            for line in self.lines
            for text in (line.note and f"  {line.note}", line.text and f"    {line.text}")
            if text
        ]
        return "\n".join([self.name, *lines])

    def _repr_markdown_(self) -> str:
        return f"**`{self.name}`**\n\n" + "\n\n".join(
            f"{line.note}\n\n" + f"$${line.latex}$$" * bool(line.latex) for line in self.lines
        )


class Planned(NamedTuple):
    """A step of the plan: in short, why it is there, and ready to paste."""

    step: str
    why: str
    python: str


class Derivation(dict[str, Derived]):
    """Each unknown's derivation, by name; and the `plan`, the steps that a model with no `conditionals` takes."""

    plan: Sequence[Planned] = ()

    @property
    def latex(self) -> str:
        """A whole LaTeX document."""
        sections = [r"\section*{" + name.replace("_", r"\_") + "}\n" + derived.latex for name, derived in self.items()]
        opening = [r"\documentclass{article}", r"\usepackage[landscape,margin=2cm]{geometry}", r"\usepackage{amsmath}"]
        return "\n".join([*opening, r"\begin{document}", *sections, r"\end{document}"])

    @property
    def python(self) -> str:
        """The plan as a list to edit; or the conditionals, if only some were asked for. It may use `np` and `scipy`."""
        lines = [f"    # {step.why}\n    {step.python}," for step in self.plan]
        return "\n".join(["conditionals = [", *(lines or (f"    {one.python}," for one in self.values())), "]"])

    def __repr__(self) -> str:
        plan = "".join(f"\n  {step.step}\n    {step.why}" for step in self.plan)
        return "\n\n".join([*map(repr, self.values()), *[f"The plan for a sweep{plan}"] * bool(plan)])

    def _repr_markdown_(self) -> str:
        plan = "".join(f"\n1. `{step.step}`: {step.why}" for step in self.plan)
        working = (derived._repr_markdown_() for derived in self.values())
        return "\n\n".join([*working, *[f"**The plan for a sweep**\n{plan}"] * bool(plan)])
