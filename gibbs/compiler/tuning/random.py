"""NumPy's uniform, normal and gamma draws, number for number, but quicker.

NumPy gives a normal draw its sign with a branch, which the processor mispredicts half the time. Here the sign
is part of the table, which makes the draw three times as fast.
"""

import math

import numpy as np
from numba.np.random import _constants as tables

from gibbs.compiler.support import generator
from gibbs.compiler.support.samplers import sampler
from gibbs.compiler.support.table import helper, inlined
from gibbs.compiler.tuning import assume, pcg
from gibbs.compiler.tuning.pcg import next_bits, next_fraction
from gibbs.types import Rng

WIDTHS = np.concatenate([tables.wi_double, -tables.wi_double])  # of each layer: positive, then negative
CORES = tables.ki_double.astype(np.int64)  # how much of each layer lies wholly under the curve
HEIGHTS, TAIL = tables.fi_double, tables.ziggurat_nor_r


_small_gamma = sampler("standard_gamma")


@inlined
def normal(rng: Rng, _: tuple[()]) -> float:
    """Marsaglia and Tsang's (2000) ziggurat: a point in a random layer, nearly always accepted at once."""
    while True:
        bits = next_bits(rng.bit_generator)
        layer, position = bits & 0xFF, (bits >> 9) & 0xFFFFFFFFFFFFF
        x = position * WIDTHS[bits & 0x1FF]
        if position < CORES[layer]:
            return float(x)
        x = _beyond_the_core(rng, layer, position, x)
        if x == x:
            return float(x)


@helper
def _beyond_the_core(rng: Rng, layer: int, position: int, x: float) -> float:
    """The draw, or NaN if it is rejected."""
    if layer > 0:
        height = HEIGHTS[layer] + (HEIGHTS[layer - 1] - HEIGHTS[layer]) * next_fraction(rng.bit_generator)
        return x if height < math.exp(-x * x / 2) else math.nan
    while True:
        excess = -tables.ziggurat_nor_inv_r * math.log1p(-next_fraction(rng.bit_generator))
        if -2 * math.log1p(-next_fraction(rng.bit_generator)) > excess**2:
            return float(-(TAIL + excess) if position & 0x100 else TAIL + excess)


@helper
def gamma(rng: Rng, arguments: tuple[float]) -> float:
    """Marsaglia and Tsang's (2000) method: the cube of a shifted normal, by rejection."""
    (shape,) = arguments
    if shape <= 1:
        return _small_gamma(rng, (shape,))
    centre = shape - 1 / 3
    step = 1 / math.sqrt(9 * centre)
    while True:
        z = normal(rng, ())
        root = 1 + step * z
        if root > 0:
            cube, u = root * root * root, next_fraction(rng.bit_generator)
            if u < 1 - 0.0331 * (z * z) * (z * z) or math.log(u) < z * z / 2 + centre * (1 - cube + math.log(cube)):
                return centre * cube


def install() -> None:
    """Take these in place of NumPy's C functions."""
    pcg.install()
    for seed in range(8):
        bits = int(np.random.PCG64(seed).random_raw())
        position, theirs = (bits >> 9) & 0xFFFFFFFFFFFFF, np.random.default_rng(seed).standard_normal()
        same = position >= CORES[bits & 0xFF] or position * WIDTHS[bits & 0x1FF] == theirs
        assume(same, "NumPy draws normals from the ziggurat whose tables Numba has")
    uniform = inlined(lambda rng, _: next_fraction(rng.bit_generator))
    generator.STANDARD.update(uniform=uniform, normal=normal, gamma=gamma)
