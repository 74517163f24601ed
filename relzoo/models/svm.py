from collections.abc import Collection, Iterator
from typing import Annotated, Any

import torch
from torch import Tensor

from relzoo.example import Example, Tokens
from relzoo.features import Batch, Featurizer, HashedFeaturizer, Need
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, Range
from relzoo.nn import Dropout, Embedding, FeedForward, WordEmbedding, WordNetEmbedding, mean_pool
from relzoo.objectives import LossName
from relzoo.text.trees import find_shortest_path


class SVM(RelationModel):
    """SVM-style: one linear model over hashed lexical and syntactic features, with a hinge loss.

    After Rink and Harabagiu (2010), https://aclanthology.org/S10-1057. The entities' word vectors
    replace their lexical resources other than WordNet.

    Args:
        buckets: How many weights the features are hashed to, for each label.
        l2: The penalty on the squared weights of an example's features.
        dropout: Dropout on the features and on the entities' vectors.
        loss: The loss on the logits.
        wordnet_size: Dimension of each entity's WordNet features. 0 omits them.
    """

    has_type_features = False  # whether `features` reads the entity types

    def __init__(
        self,
        buckets: Annotated[int, Range(2)] = 2**18,
        l2: float = 1e-3,
        dropout: Fraction = 0.3,
        loss: LossName = "hinge",
        wordnet_size: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(loss=loss, **kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        needs: list[Need] = ["path", "pos", "deprels"]
        return [*needs, "wordnet"] if self.hparams.wordnet_size else needs

    def make_featurizer(self) -> Featurizer:
        return HashedFeaturizer(
            self.features, self.hparams.buckets, self.has_type_features, **self.featurizer_options()
        )

    def features(self, example: Example, tokens: Tokens) -> Iterator[str]:
        """The names of an example's features."""
        assert tokens.heads and tokens.pos and tokens.deprels
        words, pos, deprels = [word.lower() for word in tokens.words], tokens.pos, tokens.deprels
        halves = find_shortest_path(tokens.heads, tokens.subject, tokens.object)
        for role, (start, end), half in zip(("subject", "object"), (tokens.subject, tokens.object), halves):
            yield f"{role}={' '.join(words[start:end])}"
            yield f"{role} head={words[half[0]]}"
            yield from (f"{role} path={words[i]}" for i in half[1:])
            yield from (f"{role} edge={deprels[i]}" for i in half[:-1])

        (start, left), (right, end) = sorted((tokens.subject, tokens.object))
        end = max(left, end)  # one entity may contain the other
        side = ">" if tokens.subject < tokens.object else "<"  # what lies between is read in text order
        for word in words[left:right]:
            yield f"{side} between={word}"
            yield f"{side} prefix={word[:5]}"
        yield f"{side} phrase={' '.join(words[left:right])}"
        yield f"{side} pos={' '.join(tag[:1] for tag in pos[left:right])}"
        yield f"{side} before={' '.join(words[start - 1 : start])}"
        yield f"{side} after={' '.join(words[end : end + 1])}"
        yield f"{side} distance={min(right - left, 15) if left <= right else 'nested'}"

        edges = "|".join(" ".join(deprels[i] for i in half[:-1]) for half in halves)
        yield f"path={edges}"
        yield f"worded path={edges} {'|'.join(' '.join(words[i] for i in half[1:]) for half in halves)}"

    def build(self) -> None:
        hp = self.hparams
        self.weights = Embedding(hp.buckets, self.num_labels, init_range=0.0)
        self.dropout = Dropout(hp.dropout)
        self.embed = WordEmbedding(self.vocab)
        self.wordnet = WordNetEmbedding(self.vocab, hp.wordnet_size) if hp.wordnet_size else None
        self.from_vectors = FeedForward(
            2 * (self.vocab.word_size + hp.wordnet_size), self.num_labels, dropout=hp.dropout
        )

    def forward(self, batch: Batch) -> Tensor:
        present = (batch.features > 0).float()[..., None]  # (B, F, 1)
        weights = self.weights(batch.features) * present  # (B, F, num_labels)
        if self.training:
            self.add_loss("l2", self.hparams.l2 * weights.square().sum() / len(batch))
        words = self.embed(batch.words)
        words = torch.cat([words, self.wordnet(batch)], -1) if self.wordnet else words
        entities = mean_pool(words, torch.stack([batch.subject, batch.object], 1))  # (B, 2, E)
        return (weights * self.dropout(present)).sum(1) + self.from_vectors(entities.flatten(1))
