"""BUGS and JAGS files, translated into the source of an ordinary model."""

from gibbs.bugs.loading import from_bugs
from gibbs.bugs.pieces import places

__all__ = ["from_bugs", "places"]
