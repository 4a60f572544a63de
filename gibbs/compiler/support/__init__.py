"""NumPy and SciPy that Numba lacks, or gets wrong. Importing this fills the table in `table.py`."""

from gibbs.compiler.support import arrays, generator, linalg, lists, reductions, special

__all__ = ["arrays", "generator", "linalg", "lists", "reductions", "special"]
