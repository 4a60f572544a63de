"""Image denoising, after Geman and Geman (1984). Data: a drawn letter, with some pixels flipped."""

import math
from typing import Any

import numpy as np
from pydantic import Field, field_validator

import gibbs
from gibbs import Bernoulli, Draw, Factor, Joint

PICTURE = """
............
..########.#
.####.#####.
.###....###.
.###..#.....
.#.#........
.###..#####.
####..##.##.
.###....###.
.##########.
..#####.##..
.#..........
"""


def agreements(x: Any) -> Any:
    """The number of neighbouring pairs with the same colour."""
    return np.sum(x[1:] == x[:-1]) + np.sum(x[:, 1:] == x[:, :-1])


def each_pixel_in_turn(x: Any, image: Any, coupling: float, noise: float, rng: np.random.Generator) -> Any:
    new = x.copy()
    rows, columns = new.shape
    evidence = math.log((1 - noise) / noise)
    for i in range(rows):
        for j in range(columns):
            log_odds = evidence * (2 * image[i, j] - 1)
            for m, n in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
                if 0 <= m < rows and 0 <= n < columns:
                    log_odds += coupling * (2 * new[m, n] - 1)
            new[i, j] = rng.random() < 1 / (1 + math.exp(-log_odds))
    return new


class Ising(gibbs.Model):
    """A noisy black-and-white image: a step of your own, written with loops.

    The true image x has the prior p(x) ∝ exp(coupling × agreements), and each pixel is seen flipped with
    probability `noise`. Only its four neighbours and its own observation involve a given pixel, so its log
    odds of being 1 are coupling × (neighbours at 1 − neighbours at 0) ± log((1 − noise) / noise). The pixels
    depend on one another, so each must see the new values of those before it.
    """

    image: gibbs.Matrix = [[pixel == "#" for pixel in row] for row in PICTURE.split()]
    coupling: float = Field(default=1.0, ge=-10, le=10)
    noise: float = Field(default=0.15, gt=0, lt=1)

    same_length = ["image"]
    joint = Joint(
        x=lambda shape: Bernoulli(0.5, size=shape),
        smoothness=lambda x, coupling: Factor(coupling * agreements(x)),
        image=lambda x, noise: Bernoulli(np.where(x == 1, 1 - noise, noise)),
        flipped=lambda x, image: np.sum(x != image),
    )
    conditionals = [Draw("x", each_pixel_in_turn)]

    @field_validator("image")
    @classmethod
    def _black_or_white(cls, image: Any) -> Any:
        return gibbs.refuse_entries(image, (image != 0) & (image != 1) & ~np.isnan(image), "pixels must be 0 or 1")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.image.shape)

    def answers(self, posterior: gibbs.Posterior) -> list[gibbs.Answer | str]:
        """The noisy image beside the likelier colour of each pixel, which is the Bayes rule for 0-1 loss."""
        restored = posterior["x"].mean(axis=(0, 1)) > 0.5
        rows = [
            ["".join(".#"[int(p == 1)] for p in row) for row in pair] for pair in zip(self.image, restored, strict=True)
        ]
        return ["Observed, and restored", *(f"   {seen}   {best}" for seen, best in rows)]
