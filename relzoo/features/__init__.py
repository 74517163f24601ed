"""From examples to flat integer arrays, once for a dataset, and from those to padded batches."""

from relzoo.features.batch import Batch, DatasetMetadata
from relzoo.features.batching import Batches
from relzoo.features.dataset import EncodedDataset, RaggedArray
from relzoo.features.featurizer import Featurizer, HashedFeaturizer, Need, PieceFeaturizer
from relzoo.features.task import Task
from relzoo.features.vocab import PAD, UNKNOWN, Vocab

__all__ = [
    "PAD",
    "UNKNOWN",
    "Batch",
    "Batches",
    "DatasetMetadata",
    "EncodedDataset",
    "Featurizer",
    "HashedFeaturizer",
    "Need",
    "PieceFeaturizer",
    "RaggedArray",
    "Task",
    "Vocab",
]
