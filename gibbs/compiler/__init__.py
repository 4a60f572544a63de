"""The compiled path: Numba runs the same functions as the Python path does. Start with `loop.py`."""
