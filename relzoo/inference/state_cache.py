"""Lets a model that finds entities and then classifies their pairs encode each sentence once."""

from collections import OrderedDict

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from relzoo.features import Batch
from relzoo.inference.backends import Backend


class StateCachingBackend:
    """Wraps the backend of a model with the output `word_states`, and stores those of the latest sentences.

    The model's weights must not change while this is in use.

    Args:
        backend: The backend that computes the states, and the logits from them.
        max_elements: The maximum total size of the stored states.
    """

    def __init__(self, backend: Backend, max_elements: int = 2**25) -> None:
        self.backend, self.device, self.max_elements = backend, backend.device, max_elements
        self._states, self._element_count = OrderedDict[bytes, Tensor](), 0

    def compute_logits(self, batch: Batch, output_name: str = "logits") -> Tensor:
        keys = _make_sentence_keys(batch)
        if missing := {key: row for row, key in enumerate(keys) if key not in self._states}:
            rows = torch.tensor(list(missing.values()))
            uncached = Batch({name: field[rows] for name, field in batch.tensors.items()}, batch.metadata)
            new_states = self.backend.compute_logits(uncached, "word_states").cpu()
            for key, states, length in zip(missing, new_states, uncached.lengths.tolist()):
                self._states[key] = states[:length].clone()
                self._element_count += self._states[key].numel()
        word_states = pad_sequence([self._states[key] for key in keys], batch_first=True)
        while self._element_count > self.max_elements:
            self._element_count -= self._states.popitem(last=False)[1].numel()
        return self.backend.compute_logits(batch.replace(word_states=word_states), output_name)


def _make_sentence_keys(batch: Batch) -> list[bytes]:
    """Each row's encoder inputs, without padding."""
    subwords = torch.stack([batch.subwords, batch.subword_words], -1).numpy()
    rows = zip(subwords, (batch.subword_kinds > 0).numpy(), batch.words.numpy(), batch.mask.numpy())
    return [ids[is_subword].tobytes() + words[is_word].tobytes() for ids, is_subword, words, is_word in rows]
