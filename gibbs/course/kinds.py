"""The four kinds of exercise. Each writes a starter and a solution for a student, and marks what comes back."""

import hashlib
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from gibbs.comparison.exact import check_exactly
from gibbs.comparison.report import Fault, NotChecked
from gibbs.comparison.subject import Subject
from gibbs.course.starters import source_of
from gibbs.engine.plan import Plan
from gibbs.errors import GibbsError
from gibbs.model.building import graph_of
from gibbs.model.density import log_density
from gibbs.model.graph import Graph
from gibbs.model.model import Model
from gibbs.model.simulation import draw_start
from gibbs.starts.guesses import Guesser
from gibbs.steps.conditional import Conditional
from gibbs.steps.lists import as_steps
from gibbs.types import Values

Vary = Callable[[np.random.Generator], Values]


@dataclass
class Marks:
    """A share of full marks, from 0 to 1, and hints that don't give the answer."""

    score: float | None  # None for work that was not marked
    hints: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether these are full marks."""
        return self.score == 1

    def __repr__(self) -> str:
        return "\n".join(["Not marked" if self.score is None else f"Marks: {self.score:.0%}", *self.hints])


def generator_for(student: str, variant: int = 0) -> np.random.Generator:
    """The same numbers for the same student, on any machine."""
    return np.random.default_rng([variant, *hashlib.sha256(student.encode(errors="replace")).digest()])


@dataclass
class Exercise:
    """`problem` is the text that a student reads; `level` runs from 1 to 3."""

    problem: str
    level: int
    kind: ClassVar[str]

    def code(self, student: str, solved: bool) -> str:
        """The starter's code, or the solution's."""
        raise NotImplementedError

    def mark(self, work: Values, student: str) -> Marks:
        """Mark the names that a student's file defines."""
        raise NotImplementedError


@dataclass
class WriteConditionals(Exercise):
    """Write a model's conditionals. `model` holds the right ones, and `vary(rng)` gives a student's fields."""

    model: type[Model]
    vary: Vary
    kind = "write the conditionals"

    def code(self, student: str, solved: bool) -> str:
        return source_of(self.model, self.vary(generator_for(student)), None if solved else self.unsolved)

    def unsolved(self, conditionals: str) -> str:
        """The starter's list of conditionals."""
        steps = [f'        Conditional("{s.variables[0]}", lambda: ...),' for s in self.model.conditionals]
        return "\n".join(["    conditionals = [", *steps, "    ]"])

    def mark(self, work: Values, student: str) -> Marks:
        models = {name: type(x) if isinstance(x, Model) else x for name, x in work.items()}
        models = {n: x for n, x in models.items() if isinstance(x, type) and issubclass(x, Model) and x is not Model}
        title = self.model.__name__
        others = ", ".join(sorted({x.__name__ for x in models.values()} - {title}))
        aside = [f"Only `{title}` is marked, and not {others}. Give your work that name."] * bool(others)
        if (theirs := models.get(title)) is None:
            return Marks(0, [f"The model `{title}` is missing.", *aside])
        hints: dict[str, str] = {}
        for variant in range(4):  # the student's own data, and then others, so that only a formula passes
            fields = self.vary(rng := generator_for(student, variant))
            ours = graph_of(self.model(**fields))
            try:
                graph = graph_of(model := theirs(**fields))
                states = [Guesser(ours, rng).satisfy(draw_start(ours, rng, {}, 2)) for _ in range(8)]
                drawn = [{name: state[name] for name in ours.unknowns} for state in states]
                same = np.allclose([log_density(graph, s) for s in drawn], [log_density(ours, s) for s in drawn], 1e-12)
            except ValueError, KeyError:
                same = False
            if not (same and graph.unknowns == ours.unknowns):
                return Marks(0, ["The joint or its fields have been edited. Put them back as they were."])
            for name in set(ours.unknowns) - set(hints):
                if hint := _hint(graph, name, model.conditionals, rng):
                    hints[name] = (
                        "It is right for your data, but not as a formula. Use the fields." if variant else hint
                    )
        told = [f"{name}: {hints[name]}" for name in sorted(hints)]
        return Marks(self.score(ours.unknowns, set(hints)), told + aside * bool(told))

    def score(self, names: Collection[str], wrong: set[str]) -> float:
        """An equal share for each conditional."""
        return 1 - len(wrong) / len(names)


def _hint(graph: Graph, name: str, conditionals: object, rng: np.random.Generator) -> str:
    """What is wrong with one variable's conditional; nothing if it is right. The test is exact."""
    try:
        steps = [step for step in as_steps(conditionals or []) if step.variables == (name,)]
        if len(steps) != 1 or type(steps[0]) is not Conditional or steps[0].integrates_out:
            return "Give it one Conditional, which is its full conditional."
        subject = Subject(Plan.of(graph, steps), rng)
        with np.errstate(all="ignore"):
            check_exactly(subject, subject.plan.updates[0], [], simulated=0)
    except Fault as fault:
        return "It has not been written yet." if "Ellipsis" in fault.hint else fault.hint.replace("\n", " ")
    except (NotChecked, GibbsError) as error:
        return str(error)
    return ""


@dataclass
class FindTheBug(WriteConditionals):
    """The starter has the conditionals, with each key of `bugs` replaced by its value."""

    bugs: dict[str, str]
    kind = "find the bug"

    def unsolved(self, conditionals: str) -> str:
        for right, wrong in self.bugs.items():
            if right not in conditionals:
                raise GibbsError(f"The exercise's conditionals don't contain `{right}`.")
            conditionals = conditionals.replace(right, wrong)
        return conditionals

    def score(self, names: Collection[str], wrong: set[str]) -> float:
        """An equal share for each bug; the steps that were right already earn nothing."""
        return max(0, 1 - len(wrong) / len(self.bugs))


@dataclass
class Compute(Exercise):
    """Compute numbers from a model. `answers(model)` gives each one's exact value and its tolerance."""

    model: type[Model]
    vary: Vary
    answers: Callable[[Any], dict[str, tuple[float, float]]]
    kind = "compute"

    def code(self, student: str, solved: bool) -> str:
        fields, name = self.vary(generator_for(student)), self.model.__name__
        arguments = ", ".join(f"{key}={np.asarray(value).tolist()!r}" for key, value in fields.items())
        lines = ["import gibbs", f"from {self.model.__module__} import {name}", "", f"model = {name}({arguments})", ""]
        if self.model.__module__.startswith("gibbs_file_"):  # it is in the instructor's own file
            lines = [source_of(self.model, fields, None), "", f"model = {name}()", ""]
        answers = self.answers(self.model(**fields))
        return (
            "\n".join(lines + [f"{key} = {float(value) if solved else '...'}" for key, (value, _) in answers.items()])
            + "\n"
        )

    def mark(self, work: Values, student: str) -> Marks:
        answers, hints = self.answers(self.model(**self.vary(generator_for(student)))), []
        for name, (value, tolerance) in answers.items():
            try:
                close = abs(float(work[name]) - value) <= tolerance
            except KeyError, TypeError, ValueError:
                hints.append(f"{name}: set it to a number or an estimate.")
            else:
                hints += [f"{name}: this is too far off. Check the quantity, and use a default run's draws."] * (
                    not close
                )
        return Marks(1 - len(hints) / len(answers), hints)


@dataclass
class WriteRule(Exercise):
    """Write the Bayes rule for `loss(value, decision)`, as a function of positive draws. `solution` is its code."""

    loss: Callable[[Any, float], Any]
    solution: str
    kind = "implement a loss rule"

    def code(self, student: str, solved: bool) -> str:
        body, about = self.solution if solved else "...", "The decision, from a vector of draws."
        return f'import numpy as np\n\n\ndef rule(draws):\n    """{about}"""\n    return {body}\n'

    def mark(self, work: Values, student: str) -> Marks:
        reference: Values = {}
        exec(self.code(student, solved=True), reference)
        rng, right = generator_for(student), 0
        for shape in (2.5, 4, 9, 20):
            draws = rng.gamma(shape, rng.uniform(0.3, 1), 4000)
            try:
                risk = float(np.mean(self.loss(draws, float(work["rule"](draws.copy())))))
            except Exception as error:
                return Marks(0, [f"`rule` must take a vector and return a number ({type(error).__name__})."])
            right += math.isclose(risk, np.mean(self.loss(draws, reference["rule"](draws))), rel_tol=1e-4)
        hints = ["Another decision has a lower risk. Set the risk's derivative to 0."] * (right < 4)
        return Marks(right / 4, hints)
