"""Linear algebra for the kernels. Each function takes one matrix, or a stack of them."""

import numpy as np

from gibbs.types import Floats, Value

ROUNDING = 1e-6  # how far apart a symmetric matrix's two halves may be, as correlations
transposed = np.matrix_transpose


def factor(a: Floats) -> Floats:
    """NumPy's lower Cholesky factor; but where that would raise, NaN."""
    try:
        return np.asarray(np.linalg.cholesky(a), float)
    except np.linalg.LinAlgError:
        return np.full(a.shape, np.nan) if a.ndim == 2 else np.array([factor(item) for item in a])


def invert_lower(lower: Floats) -> Floats:
    """The inverse of a lower triangular matrix."""
    return transposed(np.linalg.inv(transposed(lower)))  # the transpose needs no row swaps, so zeros stay zeros


def cholesky(a: Floats) -> Floats:
    """The lower Cholesky factor. It ends in NaN unless `a` is symmetric (to rounding) and positive definite."""
    scale = np.sqrt(np.abs(np.linalg.diagonal(a)))
    return factor(np.where(np.abs(a - transposed(a)) <= ROUNDING * scale[..., None] * scale[..., None, :], a, np.nan))


def cholesky_from_root(root: Floats) -> Floats:
    """The Cholesky factor of root @ root.T. If that is `root` itself, no digits are lost to the product."""
    column = np.arange(root.shape[-1])
    row = column[:, None]
    if np.sum(np.where(row == column, root <= 0, (row < column) & (root != 0))) == 0:
        return root.copy()
    return factor(np.vecdot(root[..., None, :], root[..., None, :, :]))


def times(a: Floats, x: Floats) -> Floats:
    """a @ x, for a vector x or a stack of them."""
    return np.vecdot(a, x[..., None, :])


def log_determinant(triangle: Floats) -> Value:
    """The log determinant of a triangular matrix."""
    return np.log(np.linalg.diagonal(triangle)).sum(axis=-1)
