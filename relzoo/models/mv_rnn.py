from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import UNKNOWN, Batch, Need
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import Embedding, FeedForward, FlatTrees, WordEmbedding, WordNetEmbedding, mean_pool


class MVRNN(RelationModel):
    """MV-RNN-style: every phrase is a vector and a matrix that acts on its neighbour's vector.

    After Socher et al. (2012), https://aclanthology.org/D12-1110. A binarised dependency subtree
    replaces their constituency tree.

    Args:
        hidden_size: Dimension of a phrase's vector.
        rank: A word's matrix is a diagonal plus a product of this rank.
        prune: Keep the tokens at most this far below the path between the entities. None keeps all.
        dropout: Dropout on the word vectors.
        wordnet_size: Dimension of each entity's WordNet features, which the classifier reads. 0 omits them.
    """

    def __init__(
        self,
        hidden_size: PositiveInt = 50,
        rank: int = 3,
        prune: int | None = 1,
        dropout: Fraction = 0.3,
        wordnet_size: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        return ["tree", "wordnet"] if self.hparams.wordnet_size else ["tree"]

    def build(self) -> None:
        hp, size = self.hparams, self.hparams.hidden_size
        self.embed = WordEmbedding(self.vocab, hp.dropout)
        self.project = nn.Linear(self.embed.output_size, size)
        self.factors = Embedding(self.vocab.seen, size * (1 + 2 * hp.rank), init_range=0.01)
        self.compose_vectors = nn.Linear(2 * size, size)
        self.compose_matrices = nn.Linear(2 * size, size, bias=False)
        for layer in (self.compose_vectors, self.compose_matrices):  # begin near the mean of both children
            layer.weight.data = 0.1 * layer.weight.data + torch.eye(size).repeat(1, 2) / 2
        self.wordnet = WordNetEmbedding(self.vocab, hp.wordnet_size) if hp.wordnet_size else None
        self.classify = FeedForward(3 * size + 2 * hp.wordnet_size, self.num_labels)

    def forward(self, batch: Batch) -> Tensor:
        trees = FlatTrees(batch, self.hparams.prune)
        words = self.project(self.embed(batch.words)).tanh()  # (B, T, H)
        # A phrase is stored at its head. Row 0 is its vector, and the rest its matrix, transposed.
        phrases = torch.cat([trees.nodes(words)[:, None], self.compute_word_matrices(trees.nodes(batch.word_ids))], 1)
        phrases = phrases.to(words.dtype)  # (M, 1+H, H)
        for dependents in trees.merges():
            heads = trees.parents[dependents]
            pairs = torch.cat([torch.minimum(heads, dependents), torch.maximum(heads, dependents)])
            left, right = phrases.index_select(0, pairs).chunk(2)
            (a, A), (b, B) = (side.split([1, side.shape[2]], 1) for side in (left, right))
            vector = self.compose_vectors(torch.cat([a @ B, b @ A], -1)).tanh()  # tanh(W [Ba; Ab])
            matrix = self.compose_matrices(torch.cat([A, B], -1))  # W_M [A; B]
            phrases = phrases.index_put([heads], torch.cat([vector, matrix], 1))
        lexical = torch.cat([words, self.wordnet(batch)], -1) if self.wordnet else words
        entities = mean_pool(lexical, torch.stack([batch.subject, batch.object], 1)).flatten(1)
        return self.classify(torch.cat([phrases[trees.roots, 0], entities], -1))

    def compute_word_matrices(self, words: Tensor) -> Tensor:
        """(M, H, H) near the identity at first. Words not seen in training share one."""
        size, rank = self.hparams.hidden_size, self.hparams.rank
        factors = self.factors(torch.where(words < self.vocab.seen, words, UNKNOWN)).view(len(words), -1, size)
        diagonal, u, v = factors.split([1, rank, rank], 1)
        product = u.transpose(1, 2) @ v
        return product + torch.diag_embed(1 + diagonal[:, 0].to(product.dtype))
