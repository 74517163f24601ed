"""The padded tensors that a model reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from relzoo.errors import OptionError
from relzoo.example import Example
from relzoo.scoring import Metric

_NEED_BY_FIELD = {"heads": "tree", "distances": "tree", "subject_path": "path", "object_path": "path"}
_NEED_BY_FIELD |= {name: name for name in ("pos", "ner", "deprels", "wordnet")}


@dataclass
class DatasetMetadata:
    """What all batches of a dataset share.

    Attributes:
        label_names: The model's labels, followed by any that only this dataset has.
        examples: The examples that `Batch.index` refers to.
        metric: The metric that evaluation reports.
        negative: The label that the metric leaves out.
        skipped_labels: The gold labels of pairs that could not be represented. Evaluation counts them as misses.
    """

    label_names: Sequence[str] = ()
    examples: Sequence[Example] = ()
    metric: Metric = "micro"
    negative: str | None = None
    skipped_labels: Sequence[str] = ()


class Batch:
    """B examples, padded to T tokens. Stored fields are int64 or float32, and padding is 0 unless stated.

    Attributes:
        words: (B, T) word ids, or the subword ids of a `PretrainedModel`. In the `forward` of a model with an
            `encoder`, the encoder's states (B, T, E), which `WordEmbedding` accepts in place of ids.
        lengths: (B,) the token count of each sentence.
        subject_span: (B, 2) the subject's first token and the one after its last.
        object_span: (B, 2) the same for the object.
        labels: (B,) indices into `label_names`, and -1 for an unlabelled example.
        index: (B,) each example's index in its dataset.
        is_swapped: (B,) 1 where subject, object and label are the reverse of the example's.
        entity_types: (B, 2) ids into `vocab.tags["entity_types"]`, if the dataset's types are used.
        pos: (B, T) part-of-speech ids, if the model `needs` "pos". Likewise `ner` and `deprels`.
        heads: (B, T) each token's parent, and -1 for the root and padding, if the model `needs` "tree".
        distances: (B, T) the number of edges from each token up to the path between the entities, with "tree".
        subject_path: (B, P) the tokens from the subject up to its common ancestor with the object, padded with -1,
            if the model `needs` "path". Likewise `object_path`.
        wordnet: (B, T, 8) the classes of each word's noun and verb senses, if the model `needs` "wordnet".
    """

    def __init__(self, tensors: dict[str, Tensor], metadata: DatasetMetadata | None = None) -> None:
        self.tensors = tensors
        self.metadata = metadata or DatasetMetadata()
        self._host: Batch | None = None

    def __getattr__(self, name: str) -> Tensor:
        if name != "tensors" and not name.startswith("_") and name in self.tensors:
            return self.tensors[name]
        if name in _NEED_BY_FIELD:
            raise OptionError(
                f"the model reads batch.{name}, so its class must list {_NEED_BY_FIELD[name]!r} in `needs`"
            )
        raise AttributeError(f"a Batch has no field {name!r}")

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def label_names(self) -> Sequence[str]:
        """The model's labels, followed by any that only this dataset has."""
        return self.metadata.label_names

    @property
    def example_indices(self) -> Tensor:
        """The example of each row of the logits. It is -1 for padding, if a batch row is a sentence with its pairs."""
        return self.tensors.get("pair_indices", self.index).flatten()

    def order_by_example(self, outputs: Tensor) -> Tensor:
        """The rows of `outputs` in the order of the examples, without those of padding."""
        indices, order = self.example_indices.sort()
        return outputs[order[indices >= 0]]

    @property
    def word_ids(self) -> Tensor:
        """(B, T) the word ids, also when `words` contains an encoder's states."""
        return self.tensors.get("word_ids", self.words)

    @cached_property
    def positions(self) -> Tensor:
        """(T,) the integers from 0 to T - 1."""
        return torch.arange(self.words.shape[1], device=self.words.device)

    @cached_property
    def mask(self) -> Tensor:
        """(B, T) true on real tokens."""
        return self.positions < self.lengths[:, None]

    @cached_property
    def subject(self) -> Tensor:
        """(B, T) true on the subject's tokens."""
        return self.between(self.subject_span[:, 0], self.subject_span[:, 1])

    @cached_property
    def object(self) -> Tensor:
        """(B, T) true on the object's tokens."""
        return self.between(self.object_span[:, 0], self.object_span[:, 1])

    def between(self, start: Tensor, end: Tensor) -> Tensor:
        """(B, T) true from token `start` (B,) up to but excluding token `end` (B,)."""
        return (self.positions >= start[:, None]) & (self.positions < end[:, None])

    @property
    def host(self) -> "Batch":
        """This batch on the CPU. Reading a value from it does not synchronize with the GPU."""
        return self if self._host is None else self._host

    def get_max_count(self, count_rows: Callable[["Batch"], Tensor]) -> Any:
        """An upper bound on `count_rows(batch)` (B,), for use as a tensor size. It reads no value from the GPU."""
        return count_rows(self.host).max()

    def replace(self, **tensors: Tensor) -> "Batch":
        """A batch with these fields added or replaced."""
        return self._make_copy(self.tensors | tensors, self._host)

    def doubled(self) -> "Batch":
        """The batch concatenated with itself."""
        tensors = {name: torch.cat([tensor, tensor]) for name, tensor in self.tensors.items()}
        return self._make_copy(tensors, None if self._host is None else self._host.doubled())

    def to(self, device: torch.device | str, **options: Any) -> "Batch":
        """Move all fields, in one transfer for each dtype."""
        if torch.device(device) == self.words.device:
            return self
        moved: dict[str, Tensor] = {}
        for dtype in {tensor.dtype for tensor in self.tensors.values()}:
            fields = {name: tensor for name, tensor in self.tensors.items() if tensor.dtype == dtype}
            flat = torch.cat([tensor.flatten() for tensor in fields.values()]).to(device, **options)
            parts = flat.split([tensor.numel() for tensor in fields.values()])
            moved |= {name: part.view(source.shape) for (name, source), part in zip(fields.items(), parts)}
        return self._make_copy(moved, self.host)

    def _make_copy(self, tensors: dict[str, Tensor], host: "Batch | None") -> "Batch":
        batch = Batch(tensors, self.metadata)
        batch._host = host
        return batch
