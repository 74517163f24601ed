"""Vectors for words, tags, distances to the entities, and entity markers."""

from itertools import chain

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from relzoo.features import PAD, Batch, Vocab
from relzoo.nn.dropout import Dropout
from relzoo.nn.feedforward import FeedForward
from relzoo.nn.functional import autocast, take
from relzoo.text.wordnet import FEATURE_COUNT, SENSE_WEIGHTS

_MAX_PATH_DISTANCE = 3


class Embedding(nn.Embedding):
    """A large embedding table, of which a step uses few rows.

    `RelationModel` gives it sparse gradients on a CPU, and then clips and updates those rows alone.
    On a GPU the gradient is dense, which is fast there and which NCCL requires.
    """

    def __init__(self, rows: int, size: int, init_range: float = 0.5) -> None:
        super().__init__(rows, size, _weight=torch.empty(rows, size).uniform_(-init_range, init_range))


class WordEmbedding(Embedding):
    """The vocabulary's word vectors, or the states of the model's encoder if it has one.

    Rows that are not trainable are a half-precision buffer. If the vocabulary has a `source_size`, two learned layers
    project each vector to its `word_size`.

    Args:
        vocab: The words, with their pretrained vectors while a new model is being built.
        dropout: Dropout on the vectors.
        unknown_range: With pretrained vectors, a word without one is initialized uniformly within this range.
    """

    frozen: Tensor

    def __init__(self, vocab: Vocab, dropout: float = 0.0, unknown_range: float = 0.1) -> None:
        size = vocab.source_size or vocab.word_size
        row_count, trainable_count = (0, 0) if vocab.transformer else (len(vocab.words), vocab.trainable)
        super().__init__(trainable_count, size, 0.5 if vocab.vectors is None else unknown_range)
        self.project = FeedForward(size, size, vocab.word_size) if vocab.source_size else nn.Identity()
        self.output_size = vocab.word_size
        self.dropout = Dropout(dropout)
        frozen = torch.zeros(row_count - trainable_count, size, dtype=torch.half)
        self.weight.requires_grad_(trainable_count > 0).data[: PAD + 1] = 0
        if vocab.vectors is not None:
            first = row_count - len(vocab.vectors)
            self.weight.data[first:], frozen = torch.tensor(vocab.vectors).split([trainable_count - first, len(frozen)])
        self.register_buffer("frozen", frozen.clone())

    def forward(self, words: Tensor) -> Tensor:
        """`batch.words`, which is ids (B, T) or an encoder's states, to (B, T, E)."""
        return self.dropout(self.project(autocast(words) if words.is_floating_point() else self._look_up(words)))

    @torch.no_grad()
    def fold(self) -> None:
        """Store the projection's output for each word, and drop the projection."""
        self.weight, self.frozen = nn.Parameter(self.project(self.weight)), self.project(self.frozen.float()).half()
        self.project, self.embedding_dim = nn.Identity(), self.output_size

    def _look_up(self, words: Tensor) -> Tensor:
        trainable_count = self.weight.shape[0]
        if not self.frozen.shape[0]:
            return autocast(super().forward(words))
        is_trainable = words < trainable_count
        trainable = autocast(super().forward(words * is_trainable))
        # Convert through fp32, because a CPU converts fp16 to bf16 one element at a time.
        frozen = F.embedding((words - trainable_count) * ~is_trainable, self.frozen).float().to(trainable.dtype)
        return torch.lerp(frozen, trainable, is_trainable[..., None].to(trainable.dtype))


class WordNetEmbedding(nn.Module):
    """A linear layer over each word's WordNet features, summed over its senses. The model `needs` "wordnet"."""

    class_features: Tensor
    sense_weights: Tensor

    def __init__(self, vocab: Vocab, size: int) -> None:
        super().__init__()
        assert vocab.wordnet is not None, 'the model must list "wordnet" in `needs`'
        classes = vocab.wordnet.class_features
        class_features = torch.zeros(len(classes), FEATURE_COUNT)
        class_features[[row for row, ids in enumerate(classes) for _ in ids], list(chain.from_iterable(classes))] = 1
        self.register_buffer("class_features", class_features, persistent=False)
        self.register_buffer("sense_weights", torch.tensor(SENSE_WEIGHTS), persistent=False)
        self.linear = nn.Linear(FEATURE_COUNT, size, bias=False)
        self.output_size = size

    def forward(self, batch: Batch) -> Tensor:
        """(B, T, size)"""
        senses = F.embedding(batch.wordnet, self.linear(self.class_features))  # (B, T, 8, size)
        return (senses * self.sense_weights[:, None].to(senses.dtype)).sum(2).to(senses.dtype)


class PositionEmbedding(nn.Module):
    """Position features: each token's signed distance to the subject and to the object.

    Args:
        size: The dimension for each entity.
        limit: Distances are clipped to this.
        shared: Use one table for both entities.
    """

    def __init__(self, size: int, limit: int = 60, shared: bool = False) -> None:
        super().__init__()
        self.limit, self.output_size = limit, 2 * size
        self.object_start = 0 if shared else 2 * limit + 1
        self.table = nn.Embedding(self.object_start + 2 * limit + 1, size)
        nn.init.uniform_(self.table.weight, -0.5, 0.5)

    def forward(self, batch: Batch) -> Tensor:
        """(B, T, 2 * size)"""
        ids = [
            self._compute_ids(batch, batch.subject_span),
            self._compute_ids(batch, batch.object_span) + self.object_start,
        ]
        return autocast(self.table(torch.stack(ids, -1)).flatten(2))

    def _compute_ids(self, batch: Batch, span: Tensor) -> Tensor:
        before = (batch.positions - span[:, :1]).clamp(-self.limit, 0)
        return before + (batch.positions - span[:, 1:] + 1).clamp(0, self.limit) + self.limit


class TokenEmbedding(nn.Module):
    """The standard input layer: each word's vector, then any tags, WordNet features and position features.

    A size of 0 omits that part. If the dataset's entity types are used, a learned vector for each entity's role and
    type is added to its words.

    Args:
        vocab: The words and tags.
        position_size: The dimension of the distance to each entity.
        dropout: Dropout on the whole vector.
        wordnet_size: The dimension of the WordNet features.
        tag_sizes: The dimensions for `pos`, `ner` or `deprels`, and for `distances`, which are clipped at 3.
    """

    def __init__(
        self, vocab: Vocab, position_size: int = 0, dropout: float = 0.0, wordnet_size: int = 0, **tag_sizes: int
    ) -> None:
        super().__init__()
        self.words = WordEmbedding(vocab)
        row_counts = {name: len(tags) for name, tags in vocab.tags.items()} | {"distances": _MAX_PATH_DISTANCE + 1}
        self.tags = nn.ModuleDict({k: nn.Embedding(row_counts[k], size) for k, size in tag_sizes.items() if size})
        for table in self.tags.parameters():
            nn.init.uniform_(table, -0.5, 0.5)
        self.positions = PositionEmbedding(position_size) if position_size else None
        self.wordnet = WordNetEmbedding(vocab, wordnet_size) if wordnet_size else None
        type_count = row_counts.get("entity_types")
        self.entity_types = nn.Embedding(type_count, 2 * vocab.word_size, padding_idx=PAD) if type_count else None
        if self.entity_types is not None:
            self.entity_types.weight.data *= 0.2
        self.dropout = Dropout(dropout)
        self.output_size = vocab.word_size + sum(tag_sizes.values()) + 2 * position_size + wordnet_size

    def forward(self, batch: Batch) -> Tensor:
        """(B, T, E)"""
        words = self.words(batch.words)
        if self.entity_types is not None:
            types = self.entity_types(batch.entity_types).view(-1, 4, words.shape[2])[:, ::3]  # each for its role
            words = words + torch.stack([batch.subject, batch.object], -1).to(words.dtype) @ types.to(words.dtype)
        parts = [words]
        for name, table in self.tags.items():
            ids = getattr(batch, name)
            parts.append(autocast(table(ids.clamp(max=_MAX_PATH_DISTANCE) if name == "distances" else ids)))
        parts += [module(batch) for module in (self.wordnet, self.positions) if module is not None]
        return self.dropout(torch.cat(parts, -1))


class EntityMarkers(nn.Module):
    """Position indicators: learned `<e1>`, `</e1>`, `<e2>` and `</e2>` tokens around the entities."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.markers = nn.Parameter(torch.empty(4, size).uniform_(-0.5, 0.5))

    def forward(self, x: Tensor, mask: Tensor, subject: Tensor, object: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors (B, T+4, E) with the markers inserted, and their mask (B, T+4)."""
        order = self.compute_order(mask, subject, object)
        markers = self.markers.to(x.dtype).expand(x.shape[0], -1, -1)
        marked_mask = torch.arange(order.shape[1], device=x.device) < mask.sum(1, keepdim=True) + 4
        return take(torch.cat([x, markers], 1), order), marked_mask

    @staticmethod
    def compute_order(mask: Tensor, subject: Tensor, object: Tensor) -> Tensor:
        """(B, T+4) the source index of each output position. The markers have the indices T to T+3."""
        keys = [8 * torch.arange(mask.shape[1], device=mask.device).expand_as(mask)]
        for offset, entity in ((1, subject), (2, object)):
            start = entity.long().argmax(1, keepdim=True)
            keys += [8 * start - offset, 8 * (start + entity.sum(1, keepdim=True) - 1) + offset]
        return torch.cat(keys, 1).argsort(1)
