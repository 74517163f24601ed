"""Lexical features: WordNet classes, and the hashed features of the linear models."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from torch import Tensor

from relzoo.errors import OptionError
from relzoo.example import Example, Tokens
from relzoo.features.batch import Batch
from relzoo.features.columns.base import ColumnEncoder, ColumnInputs
from relzoo.features.dataset import EncodedDataset, RaggedArray
from relzoo.features.task import Task
from relzoo.features.vocab import Vocab
from relzoo.text.wordnet import WordNetLexicon

FeatureExtractor = Callable[[Example, Tokens], Iterable[str]]


class WordNetColumn(ColumnEncoder):
    """The field `wordnet`. It is all zeros for a language other than English."""

    def fit(self, inputs: ColumnInputs) -> None:
        if inputs.vocab.wordnet is None:
            inputs.vocab.wordnet = WordNetLexicon.fit(Counter(inputs.iterate_words()), inputs.task.annotator.lang)

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        lexicon = inputs.vocab.wordnet
        assert lexicon is not None
        indices: dict[str, int] = {}
        word_indices = [indices.setdefault(word, len(indices)) for word in inputs.iterate_words()]
        dataset.tokens.add("wordnet", np.array(list(map(lexicon.get_sense_classes, indices)), np.int32)[word_indices])

    def hide_words(self, batch: Batch, is_hidden: Tensor, vocab: Vocab) -> dict[str, Tensor]:
        return {"wordnet": batch.wordnet.masked_fill(is_hidden[..., None], 0)}


class HashedFeatureColumn(ColumnEncoder):
    """The field `features` (B, F): ids from 1 to `buckets - 1`, padded with 0.

    Args:
        extract: Returns the feature names of an example and its parsed tokens.
        buckets: The number of ids. The hash is CRC-32, which is the same in every process.
        has_type_features: `extract` reads the entity types unless `Task.use_types` is set.
    """

    def __init__(self, extract: FeatureExtractor, buckets: int, has_type_features: bool) -> None:
        self.extract, self.buckets, self.has_type_features = extract, buckets, has_type_features

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        rows = inputs.rows
        if inputs.task.mask_entities:
            rows = [replace(row, words=words) for row, words in zip(rows, inputs.words)]
        ids = [
            sorted({1 + zlib.crc32(name.encode(errors="replace")) % (self.buckets - 1) for name in names})
            for names in map(self.extract, inputs.examples, rows)
        ]
        dataset.ragged_columns.append(RaggedArray.from_rows("features", ids))

    def reads_types(self, task: Task) -> bool:
        return task.mask_entities or (self.has_type_features and not task.use_types)

    def swap_roles(self, batch: Batch) -> dict[str, Tensor]:
        raise OptionError("batch.features depends on the entities' roles. Set --model.reverse_pairs false")
