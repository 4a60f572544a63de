"""What `gibbs.derive` returns."""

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


class Derivation(dict[str, Derived]):
    """Each unknown's derivation, by name."""

    @property
    def latex(self) -> str:
        """A whole LaTeX document."""
        sections = [r"\section*{" + name.replace("_", r"\_") + "}\n" + derived.latex for name, derived in self.items()]
        opening = [r"\documentclass{article}", r"\usepackage[landscape,margin=2cm]{geometry}", r"\usepackage{amsmath}"]
        return "\n".join([*opening, r"\begin{document}", *sections, r"\end{document}"])

    @property
    def python(self) -> str:
        """The list of conditionals. It may use `np` and `scipy`."""
        return "\n".join(["conditionals = [", *(f"    {derived.python}," for derived in self.values()), "]"])

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.values()))

    def _repr_markdown_(self) -> str:
        return "\n\n".join(derived._repr_markdown_() for derived in self.values())
