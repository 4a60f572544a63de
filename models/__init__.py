"""The models that come with gibbs, one a file."""

from .visitors import Visitors

__all__ = ["Visitors"]
