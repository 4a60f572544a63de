"""Counting a Markov chain's moves."""

import numpy as np

import gibbs
from gibbs import Categorical, Conditional, Dirichlet, Joint, Markov
from gibbs.course import FindTheBug


class Moves(gibbs.Model):
    z: gibbs.Counts = [0, 1, 2, 0, 1, 2, 0, 0, 1, 2, 2, 0]

    joint = Joint(
        P=lambda: Dirichlet(np.ones((3, 3))),
        z=Markov(
            first=lambda: Categorical(p=[1, 1, 1]), step=lambda previous, P: Categorical(p=P[previous]), length=12
        ),
    )
    conditionals = [
        Conditional("P", lambda z: Dirichlet(1 + np.bincount(3 * z[:-1] + z[1:], minlength=9).reshape(3, 3))),
    ]


exercise = FindTheBug(
    "The chain seems to run backwards.\nRow i of P holds the chances of moving on from state i. Fix the bug.",
    level=2,
    model=Moves,
    vary=lambda rng: {"z": np.cumsum(rng.permutation([0] * 4 + [1] * 8)) % 3},
    bugs={"3 * z[:-1] + z[1:]": "z[:-1] + 3 * z[1:]"},
)
