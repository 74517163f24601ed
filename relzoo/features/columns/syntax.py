"""Tags, dependency trees and the dependency path between the entities."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from torch import Tensor

from relzoo.features.batch import Batch
from relzoo.features.columns.base import ColumnEncoder, ColumnInputs
from relzoo.features.dataset import EncodedDataset, RaggedArray
from relzoo.text import trees


class TagColumn(ColumnEncoder):
    """The field `pos`, `ner` or `deprels`. No parser provides `ner`, so a row without it has the tag `O`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.parser_columns = () if name == "ner" else (name,)

    def fit(self, inputs: ColumnInputs) -> None:
        inputs.vocab.add_tags(self.name, self._iterate_tags(inputs))

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        dataset.tokens.add(self.name, inputs.vocab.get_tag_ids(self.name, self._iterate_tags(inputs)))

    def _iterate_tags(self, inputs: ColumnInputs) -> Iterator[str]:
        return chain.from_iterable(getattr(row, self.name) or ["O"] * len(row.words) for row in inputs.rows)


class TreeColumn(ColumnEncoder):
    """The fields `heads` and `distances`."""

    parser_columns = ("heads",)

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        tokens = dataset.tokens
        sentence_indices = np.repeat(np.arange(len(dataset)), tokens.lengths)
        heads = np.fromiter(chain.from_iterable(row.heads or () for row in inputs.rows), np.int64, tokens.size)
        parents = trees.join_roots(heads, sentence_indices, tokens.starts)
        boundaries = (inputs.spans + tokens.starts[:, None]).ravel()
        in_entity = np.bincount(boundaries, np.tile([1, -1], len(boundaries) // 2), tokens.size + 1).cumsum()[:-1] > 0
        distances = trees.compute_path_distances(parents, sentence_indices, in_entity)
        tokens.add("heads", np.where(parents < 0, -1, parents - tokens.starts[sentence_indices]), -1)
        tokens.add("distances", distances, trees.OUTSIDE_SUBTREE_DISTANCE)


class PathColumn(ColumnEncoder):
    """The fields `subject_path` and `object_path`."""

    parser_columns = ("heads",)

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        paths = [trees.find_shortest_path(row.heads or [], row.subject, row.object) for row in inputs.rows]
        for name, rows in zip(("subject_path", "object_path"), zip(*paths)):
            dataset.ragged_columns.append(RaggedArray.from_rows(name, rows, -1))

    def swap_roles(self, batch: Batch) -> dict[str, Tensor]:
        return {"subject_path": batch.object_path, "object_path": batch.subject_path}
