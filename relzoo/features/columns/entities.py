"""The entities' token spans and types."""

from itertools import chain

import numpy as np
from torch import Tensor

from relzoo.features.batch import Batch
from relzoo.features.columns.base import ColumnEncoder, ColumnInputs
from relzoo.features.dataset import EncodedDataset
from relzoo.features.vocab import PAD, UNKNOWN


class SpanColumn(ColumnEncoder):
    """The fields `subject_span` and `object_span`."""

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        dataset.dense_columns |= {"subject_span": inputs.spans[:, :2], "object_span": inputs.spans[:, 2:]}

    def swap_roles(self, batch: Batch) -> dict[str, Tensor]:
        return {"subject_span": batch.object_span, "object_span": batch.subject_span}


class EntityTypeColumn(ColumnEncoder):
    """If the training data has types: `entity_types` with `use_types`, and `is_candidate` with `filter_candidates`.

    An entity without a type has the id `PAD`, and its pairs are candidates. An unknown type also has the id `PAD`,
    because no other row is trained for it.
    """

    def fit(self, inputs: ColumnInputs) -> None:
        if inputs.task.use_types and inputs.schema.entity_types:
            inputs.vocab.add_tags("entity_types", inputs.schema.entity_types)
        else:  # a model that is fine-tuned may have been trained with types
            inputs.vocab.tags = {name: tags for name, tags in inputs.vocab.tags.items() if name != "entity_types"}

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        schema, vocab = inputs.schema, inputs.vocab
        if not schema.entity_types:
            return
        type_pairs = [(example.subject.type or "", example.object.type or "") for example in inputs.examples]
        if "entity_types" in vocab.tags:
            ids = np.fromiter(vocab.get_tag_ids("entity_types", chain.from_iterable(type_pairs)), np.int64)
            dataset.dense_columns["entity_types"] = np.where(ids == UNKNOWN, PAD, ids).reshape(-1, 2)
        if inputs.task.filter_candidates and schema.negative_index is not None:
            related = set(schema.related_type_pairs)
            dataset.dense_columns["is_candidate"] = np.array([not all(pair) or pair in related for pair in type_pairs])

    def swap_roles(self, batch: Batch) -> dict[str, Tensor]:
        return {"entity_types": batch.entity_types.flip(1)} if "entity_types" in batch.tensors else {}
