"""Where chains start. `start.py` is the way in."""
