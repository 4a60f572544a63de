"""The `gibbs` command."""

from gibbs.cli.commands import main

__all__ = ["main"]
