"""The kinds of step, one to a file."""
