"""The innermost parts of the steps for sequences, as loops. In Python each is one call of NumPy or LAPACK."""

import math

import numpy as np

from gibbs.compiler.support.table import FUNCTIONS, helper, inlined
from gibbs.steps import band, forward_backward
from gibbs.types import Floats, Ints


@inlined
def add_product(logs: Floats, vector: Floats, matrix: Floats) -> None:
    for j in range(len(logs)):
        best, top, rest = 0, vector[0] + matrix[0, j], 0.0
        for i in range(1, len(vector)):
            if vector[i] + matrix[i, j] > top:
                best, top = i, vector[i] + matrix[i, j]
        for i in range(len(vector)):
            gap = vector[i] + matrix[i, j] - top
            if i != best and gap > -37:  # below that it is lost in rounding
                rest += math.exp(gap)
        logs[j] += top + math.log(1 + rest)


@inlined
def largest_sum(a: Floats, b: Floats) -> int:
    best = 0
    for i in range(1, len(a)):
        best = i if a[i] + b[i] > a[best] + b[best] else best
    return best


@helper
def cross_products(design: Floats, weights: Floats, positions: Ints, size: int) -> Floats:
    out = np.zeros((size, len(design)))
    for r in range(len(weights)):
        for a in range(len(design) if weights[r] else 0):
            for b in range(a + 1 if design[a, r] else 0):
                i, j = positions[a, r], positions[b, r]
                out[np.uint64(min(i, j)), np.uint64(abs(i - j))] += weights[r] * design[a, r] * design[b, r]
    return out


@helper
def totals(design: Floats, slopes: Floats, positions: Ints, size: int) -> Floats:
    out = np.zeros(size)
    for r in range(len(slopes)):
        for a in range(len(design) if slopes[r] else 0):
            out[np.uint64(positions[a, r])] += design[a, r] * slopes[r]
    return out


@helper
def cholesky(matrix: Floats) -> Floats:
    lower, (size, width) = matrix.copy(), matrix.shape
    for i in range(size):
        pivot, reach = lower[i, 0], min(width, size - i)
        for j in range(1, reach):
            for k in range(j, reach):
                lower[i + j, k - j] -= lower[i, j] * lower[i, k] / pivot
        for k in range(reach):
            lower[i, k] /= np.sqrt(pivot)
    return lower


@helper
def solve_forward(lower: Floats, x: Floats) -> Floats:
    out = x.copy()
    for i in range(len(x)):
        out[i] *= 1 / lower[i, 0]
        for k in range(1, min(lower.shape[1], len(x) - i)):
            out[i + k] -= lower[i, k] * out[i]
    return out


@helper
def solve_backward(lower: Floats, x: Floats) -> Floats:
    out = x.copy()
    for i in range(len(x) - 1, -1, -1):
        for k in range(1, min(lower.shape[1], len(x) - i)):
            out[i] -= lower[i, k] * out[i + k]
        out[i] *= 1 / lower[i, 0]
    return out


FUNCTIONS.update({forward_backward.add_product: add_product, forward_backward.largest_sum: largest_sum})
FUNCTIONS.update({band.cholesky: cholesky, band.solve_forward: solve_forward, band.solve_backward: solve_backward})
FUNCTIONS.update({band.cross_products: cross_products, band.totals: totals})
