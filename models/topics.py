"""Latent Dirichlet allocation, by the collapsed sampler. Data: Reuters news stories; see data/README.md."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

import gibbs
from gibbs import Categorical, Conditional, Counts, Dirichlet, Draw, Joint, Matrix

from .common import Complete, Positive, optional_columns, read, shipped


def table(rows: Counts, columns: Counts, height: int, width: int) -> Matrix:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def each_token_in_turn(
    z: Counts, tokens: Counts, home: Counts, by_document: Matrix, by_word: Matrix, rng: np.random.Generator
) -> Counts:
    z, by_document, by_word, totals = z.copy(), by_document.copy(), by_word.copy(), by_word.sum(axis=1)
    weights = np.empty(len(totals))
    for i in range(len(z)):
        d, w, k = home[i], tokens[i], z[i]
        by_document[d, k], by_word[k, w], totals[k] = by_document[d, k] - 1, by_word[k, w] - 1, totals[k] - 1
        for k in range(len(weights)):
            weights[k] = by_document[d, k] * by_word[k, w] / totals[k]
        z[i] = k = Categorical(p=weights).draw(rng)
        by_document[d, k], by_word[k, w], totals[k] = by_document[d, k] + 1, by_word[k, w] + 1, totals[k] + 1
    return z


class Topics(gibbs.Model):
    """News of oil and of takeovers: a collapsed sampler, and answers that need no labels.

    A document has shares θ ~ Dirichlet(alpha) of the topics, and a topic has chances φ ~ Dirichlet(eta) of the V
    words. Each token takes a topic z from its document's θ, and then a word from that φ. Given z, both are
    Dirichlet with the counts added. Integrate them out, and a token of word w in document d has

        P(z = k) ∝ (alpha + n[d, k]) (eta + n[k, w]) / (V eta + n[k])

    where n counts the other tokens. Each must see the new topics of those before it.

    Renumbering the topics changes nothing, so the run keeps what is the same under any numbering. `sizes` are
    the topics' shares of the tokens, in order. `alike` is the chance that a token of each document has the same
    topic as one of the first. `related` is each word's chance in the topic of a token of the commonest word.
    """

    document: gibbs.Labels = shipped("topics.csv", 0, str)
    word: gibbs.Labels = shipped("topics.csv", 1, str)
    count: Annotated[Counts, Complete] = 1  # of that word in that document
    topics: int = Field(default=2, ge=2, le=100)
    alpha: Positive = 0.5
    eta: Positive = 0.5

    same_length = ["document", "word"]
    _counts = optional_columns(lambda: {"count": read("topics.csv", 2)})
    joint = Joint(
        theta=lambda alpha, topics, documents: Dirichlet(np.full(topics, alpha), size=documents),
        phi=lambda eta, words, topics: Dirichlet(np.full(words, eta), size=topics),
        z=lambda theta, home: Categorical(p=theta[home]),
        tokens=lambda phi, z: Categorical(p=phi[z]),
        by_document=lambda alpha, home, z, documents, topics: alpha + table(home, z, documents, topics),
        by_word=lambda eta, z, tokens, topics, words: eta + table(z, tokens, topics, words),
        sizes=lambda z, topics: np.sort(np.bincount(z, minlength=topics)) / len(z),
        alike=lambda theta: theta @ theta[0],
        related=lambda phi, z, first: phi[z[first]],
    )
    conditionals = [
        Draw("z", each_token_in_turn, integrates_out=("theta", "phi")),
        Conditional("theta", lambda by_document: Dirichlet(by_document)),
        Conditional("phi", lambda by_word: Dirichlet(by_word)),
    ]
    keep = ["sizes", "alike", "related"]

    def answers(self, posterior: gibbs.Posterior) -> list[gibbs.Answer | str]:
        """The likeliest words in the topic of the commonest one."""
        if "related" not in posterior:
            return []
        names, likeliest = self.word.names, np.argsort(-posterior["related"].mean(axis=(0, 1)))[:8]
        found = [gibbs.Answer(f"related[{w}]", str(names[w]), posterior.mean(f"related[{w}]")) for w in likeliest]
        return [f"The likeliest words in the topic of `{names[self.tokens[self.first]]}`", *found]

    @model_validator(mode="after")
    def _counts_are_usable(self) -> Self:
        if len(self.count) not in (1, len(self.word)):
            raise ValueError(f"count must be one number, or one for each of the {len(self.word)} rows")
        if self.words < 2 or not 2 <= np.broadcast_to(self.count, len(self.word)).sum(dtype=float) <= 1e7:
            raise ValueError("the corpus needs at least two different words, and from 2 to ten million tokens")
        return self

    @property
    def tokens(self) -> Counts:
        return np.repeat(self.word, self.count)

    @property
    def home(self) -> Counts:
        """Each token's document."""
        return np.repeat(self.document, self.count)

    @property
    def first(self) -> int:
        """The first token of the commonest word."""
        return int(np.argmax(self.tokens == np.bincount(self.tokens).argmax()))

    @property
    def documents(self) -> int:
        return int(self.document.max()) + 1

    @property
    def words(self) -> int:
        return int(self.word.max()) + 1
