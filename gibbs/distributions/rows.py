"""Array operations on a vector or matrix, or on a stack of them.

Numba lacks these or is slow at them, so `gibbs.compiler.rows` supplies each as a loop over one item.
"""

from typing import Any

import numpy as np


def relative_weights(logits: Any) -> Any:
    """exp(logits), scaled so that the largest in each row is 1."""
    with np.errstate(invalid="ignore"):
        return np.exp(logits - logits.max(axis=-1, keepdims=True))


def stored_by_columns(weights: Any) -> Any:
    """The same weights. Compiled code lays out a table of them column by column."""
    return weights


def total_weight(weights: Any) -> Any:
    """The sum of each row."""
    return weights.sum(axis=-1)


def choose(weights: Any, u: Any) -> Any:
    """The index at which the running total of the weights first passes the share `u` of their sum."""
    totals = weights.cumsum(axis=-1)
    return (totals[..., :-1] <= (u * totals[..., -1])[..., None]).sum(axis=-1)


def log_weight(weights: Any, logits: Any, x: Any) -> Any:
    """log weights[x], taken from the logits if there are any."""
    logs = np.log(weights) if logits is None else logits - logits.max(axis=-1, keepdims=True)
    return np.where(np.arange(logs.shape[-1]) == np.asarray(x)[..., None], logs, 0).sum(axis=-1)


def split_weight(weights: Any, x: Any) -> tuple[Any, Any]:
    """The total weight up to index `x`, and beyond it."""
    left = np.arange(weights.shape[-1]) <= np.asarray(x)[..., None]
    return (weights * left).sum(axis=-1), (weights * ~left).sum(axis=-1)


def cholesky(a: Any) -> Any:
    """The lower Cholesky factor; NaN unless `a` is symmetric (to rounding) and positive definite."""
    scale = np.sqrt(np.abs(np.diagonal(a, axis1=-2, axis2=-1)))
    if np.all(np.abs(a - a.mT) <= 1e-6 * scale[..., None] * scale[..., None, :]):
        try:
            return np.linalg.cholesky(a)
        except np.linalg.LinAlgError:
            pass
    return np.full(a.shape, np.nan) if a.ndim == 2 else np.array([cholesky(item) for item in a])


def cholesky_from_root(root: Any) -> Any:
    """The Cholesky factor of root @ root.T. If that is `root` itself, no digits are lost to the product."""
    ready = not np.triu(root, 1).any() and np.all(np.diagonal(root, axis1=-2, axis2=-1) > 0)
    return root if ready else cholesky(root @ root.mT)


def invert_lower(lower: Any) -> Any:
    """The inverse of a lower triangular matrix."""
    return np.linalg.inv(lower.mT).mT  # the transpose needs no row swaps, so zeros stay zeros


def times(lower: Any, x: Any, transposed: bool) -> Any:
    """L @ x, or L.T @ x, for a lower triangular L."""
    return np.matvec(lower.mT if transposed else lower, x)


def solve(lower: Any, x: Any, transposed: bool) -> Any:
    """The y for which L @ y = x, or L.T @ y = x."""
    return times(invert_lower(lower), x, transposed)


def log_determinant(triangle: Any) -> Any:
    """The log determinant of a triangular matrix."""
    return np.log(np.diagonal(triangle, axis1=-2, axis2=-1)).sum(axis=-1)
