"""The result of a run: draws, summaries, estimates and warnings."""
