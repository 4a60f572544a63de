"""The engine: a loop over a list of updates, and what it takes to run chains of it. Start with `sweep.py`."""
