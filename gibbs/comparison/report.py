"""What a check found."""

import textwrap
from dataclasses import dataclass, field
from html import escape
from typing import Literal

from gibbs.types import Values

LAYERS = {"exact": "against the joint", "moments": "draws and moments", "invariance": "invariance"}
SWEEP = "The whole sweep"


class Fault(Exception):
    """A step is wrong. `hint` says the same as `message`, without giving any value away."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.hint = message, hint or message


class NotChecked(Exception):
    """A layer can't run, for this reason."""


@dataclass(frozen=True)
class Result:
    """One layer's verdict on one step. `variable` is a name, a tuple for a block, or None for the whole sweep."""

    step: str
    variable: str | tuple[str, ...] | None
    layer: str
    status: Literal["passed", "failed", "not checked"]
    message: str = ""

    def __str__(self) -> str:
        return f"{self.step}, {LAYERS[self.layer]}: {self.status}. {self.message}".strip()


@dataclass
class Report:
    """The results of `gibbs.check`. It prints as feedback."""

    title: str
    results: list[Result] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)  # the steps that no layer compared with the joint
    seed: int | None = None

    @property
    def failures(self) -> list[Result]:
        """The results that are failures: at most one for each step."""
        return [result for result in self.results if result.status == "failed"]

    @property
    def ok(self) -> bool:
        """Whether every step was compared with the joint, and nothing failed."""
        return not self.failures and not self.untested

    def __bool__(self) -> bool:
        return self.ok

    @property
    def verdict(self) -> str:
        """The outcome in a sentence."""
        if self.failures:
            return f"Wrong: {', '.join(failure.step for failure in self.failures)}."
        if self.untested:
            return f"Not confirmed: nothing could test {', '.join(self.untested)}.".replace(" The step", " the step")
        return "Every step agrees with the joint."

    def to_dict(self) -> Values:
        """The report as plain data."""
        lists = {"failures": self.failures, "results": self.results}
        plain = {key: [vars(result) for result in results] for key, results in lists.items()}
        return {"ok": self.ok, "verdict": self.verdict, "untested": self.untested, "seed": self.seed} | plain

    def _repr_html_(self) -> str:
        colours = {"passed": "#00775a", "failed": "#c04a00", "not checked": "#666"}
        rows = "".join(
            f"<tr><td>{escape(r.step)}</td><td>{LAYERS[r.layer]}</td>"
            f'<td style="color:{colours[r.status]}">{r.status}</td>'
            f'<td style="text-align:left;white-space:pre-line">{escape(r.message)}</td></tr>'
            for r in self.results
        )
        return f"<p><b>{escape(self.title)}:</b> {escape(self.verdict)}</p><table>{rows}</table>"

    def __repr__(self) -> str:
        lines = [f"{self.title}: {self.verdict}"]
        for step in dict.fromkeys(result.step for result in self.results):
            lines.append(f"\n{step}")
            for result in (result for result in self.results if result.step == step):
                status = result.status.upper() if result.status == "failed" else result.status
                lines.append(f"  {LAYERS[result.layer]:18} {status}")
                for paragraph in result.message.splitlines():
                    lines.append(textwrap.fill(paragraph, 100, initial_indent="    ", subsequent_indent="    "))
        return "\n".join(lines)
