"""NumPy and SciPy that Numba lacks, or gets wrong. Importing this fills the table in `table.py`."""

from gibbs.compiler.support import arrays, generator, groups, linalg, lists, reductions, sequences, special, weights

__all__ = ["arrays", "generator", "groups", "linalg", "lists", "reductions", "sequences", "special", "weights"]
