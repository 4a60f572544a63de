"""What the built-in steps share."""

from collections.abc import Sequence

from gibbs.engine.plan import label
from gibbs.engine.update import Step
from gibbs.errors import GibbsError, show
from gibbs.model.formula import Function

Names = str | Sequence[str]


class NamedStep(Step):
    """A step that is given one name, or a tuple of them."""

    variables: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()  # unknowns that no data depend on, which a planned sweep draws last

    def __init__(self, name: Names) -> None:
        self.variables = as_names(name, type(self).__name__)
        if not self.variables or len(set(self.variables)) < len(self.variables):
            raise GibbsError(f"{type(self).__name__} needs a name, or a tuple of different names.")

    def __repr__(self) -> str:
        return label(self)


class JointStep(NamedStep):
    """A step that needs only the joint, and tunes itself during the burn-in."""


def as_names(names: Names, owner: str) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    result = tuple(names) if isinstance(names, list | tuple | set) else (names,)
    if not all(isinstance(name, str) for name in result):
        raise GibbsError(f'{owner} takes names in quotes, such as "theta", not {show(names)}.')
    return result


def as_result(count: int) -> Function:
    """From a tuple of this many new values to what an update returns: the tuple, or its only item."""
    return (lambda values: values) if count > 1 else lambda values: values[0]
