"""A limit on work, in evaluations of the joint's entries. Unlike a clock, it gives the same result every time."""

from contextvars import ContextVar


class Exhausted(BaseException):
    """An allowance has run out. Nothing that handles a step's errors may catch this."""


class Allowance:
    """Within `with CURRENT.set(allowance):`, this many entries may be evaluated."""

    def __init__(self, left: int) -> None:
        self.left = left

    def spend(self) -> None:
        """Count one evaluation."""
        self.left -= 1
        if self.left < 0:
            raise Exhausted


CURRENT = ContextVar[Allowance | None]("allowance", default=None)
