"""Exercises that mark themselves."""

from gibbs.course.catalogue import exercises, mark
from gibbs.course.kinds import Compute, FindTheBug, Marks, WriteConditionals, WriteRule

__all__ = ["Compute", "FindTheBug", "Marks", "WriteConditionals", "WriteRule", "exercises", "mark"]
