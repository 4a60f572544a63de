"""Latent Dirichlet allocation, by the collapsed sampler. Data: Reuters news stories; see data/README.md."""

from collections.abc import Callable
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

import gibbs
from gibbs import Categorical, Conditional, Counts, Dirichlet, Draw, Joint, Matrix

from .common import Complete, Positive, shipped


def table(rows: Counts, columns: Counts, height: int, width: int) -> Matrix:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def each_token_in_turn(
    z: Counts, document: Counts, word: Counts, by_document: Matrix, by_word: Matrix, rng: np.random.Generator
) -> Counts:
    z, by_document, by_word, totals = z.copy(), by_document.copy(), by_word.copy(), by_word.sum(axis=1)
    running = np.empty(len(totals))
    for i in range(len(z)):
        d, w, k = document[i], word[i], z[i]
        by_document[d, k], by_word[k, w], totals[k] = by_document[d, k] - 1, by_word[k, w] - 1, totals[k] - 1
        total = 0.0
        for k in range(len(totals)):
            total += by_document[d, k] * by_word[k, w] / totals[k]
            running[k] = total
        k, mark = 0, total * rng.random()
        while running[k] < mark:
            k += 1
        z[i] = k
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
    count: Annotated[Counts, Complete] | None = None  # a row is one token, unless this says how many
    topics: int = Field(default=2, ge=2, le=100)
    vocabulary: int = 25
    alpha: Positive = 1
    eta: Positive = 0.5

    same_length = ["document", "word"]
    joint = Joint(
        theta=lambda alpha, topics, documents: Dirichlet(np.full(topics, alpha), size=documents),
        phi=lambda eta, vocabulary, topics: Dirichlet(np.full(vocabulary, eta), size=topics),
        z=lambda theta, document: Categorical(p=theta[document]),
        word=lambda phi, z: Categorical(p=phi[z]),
        by_document=lambda alpha, document, z, documents, topics: alpha + table(document, z, documents, topics),
        by_word=lambda eta, z, word, topics, vocabulary: eta + table(z, word, topics, vocabulary),
        sizes=lambda z, topics: np.sort(np.bincount(z, minlength=topics)) / len(z),
        alike=lambda theta: theta @ theta[0],
        related=lambda phi, z, commonest: phi[z[commonest]],
    )
    conditionals = [
        Draw("z", each_token_in_turn, integrates_out=("theta", "phi")),
        Conditional("theta", lambda by_document: Dirichlet(by_document)),
        Conditional("phi", lambda by_word: Dirichlet(by_word)),
    ]
    keep = ["sizes", "alike", "related"]

    def default_priors(self) -> dict[str, int]:
        """For other data: the vocabulary is the words that occur."""
        return {"vocabulary": int(self.word.max()) + 1}

    def answers(self, posterior: gibbs.Posterior) -> list[gibbs.Answer | str]:
        """The likeliest words in the topic of the commonest one."""
        if "related" not in posterior:
            return []
        names = self.word.names
        likeliest = np.argsort(-posterior["related"].mean(axis=(0, 1))[: len(names)])[:8]
        found = [gibbs.Answer(f"related[{w}]", str(names[w]), posterior.mean(f"related[{w}]")) for w in likeliest]
        return [f"The likeliest words in the topic of `{names[self.word[self.commonest]]}`", *found]

    @model_validator(mode="wrap")
    @classmethod
    def _a_row_for_each_token(cls, given: dict[str, object], build: Callable[[object], Self]) -> Self:
        model = build(given)
        if (count := model.count) is not None:
            if len(count) != len(model.word) or not 1 <= count.sum(dtype=float) <= 1e7:
                raise ValueError("count needs a number for each row, and a total from 1 to ten million")
            rows = {name: getattr(model, name) for name in cls.same_length}
            model = build(given | {"count": None} | {k: np.repeat(np.take(v.names, v), count) for k, v in rows.items()})
        if not 1 <= model.word.max() < model.vocabulary:
            raise ValueError("there must be at least two different words, and no more than `vocabulary`")
        return model

    @property
    def documents(self) -> int:
        return int(self.document.max()) + 1

    @property
    def commonest(self) -> int:
        """The first token of the commonest word."""
        return int(np.argmax(self.word == np.bincount(self.word).argmax()))
