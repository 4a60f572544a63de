"""A model's functions as formulas. It needs SymPy, which is slow to import, so others import it at first use."""
