"""A user's list of steps."""

from gibbs.engine.update import Step
from gibbs.errors import GibbsError, show
from gibbs.steps.general import General


def as_steps(steps: object) -> list[Step]:
    """The list, once it is known to hold steps. A general step for several names becomes one for each."""
    if not isinstance(steps, list | tuple):
        remedy = f" Write class {type(steps).__name__}(gibbs.Model)." * hasattr(steps, "joint")
        raise GibbsError(f"Expected a model, such as Store(), or a list of steps, but got {show(steps)}.{remedy}")
    for step in steps:
        if not (hasattr(step, "bind") and isinstance(getattr(step, "variables", None), tuple | list)):
            raise GibbsError(
                f"{show(step)} is not a step. Use Conditional, Draw, Slice or Metropolis, or an object that "
                "has `variables` (a tuple of names) and `bind`."
            )
    return [one for step in steps for one in (step.split() if isinstance(step, General) else [step])]
