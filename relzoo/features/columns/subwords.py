"""Subword ids for a transformer, with markers around the entities."""

from collections.abc import Sequence
from itertools import chain, compress, islice, pairwise
from typing import Literal

import numpy as np
from torch import Tensor

from relzoo.errors import DataError
from relzoo.example import Example
from relzoo.features.batch import Batch
from relzoo.features.columns.base import ColumnEncoder, ColumnInputs
from relzoo.features.dataset import EncodedDataset, RaggedArray
from relzoo.features.task import Task
from relzoo.features.vocab import RESERVED, UNKNOWN, Vocab
from relzoo.text.transformer import TransformerSpec

Markers = Literal["tokens", "punctuation", "typed", "auto", "r-bert"]


class _TransformerColumn(ColumnEncoder):
    """Loads the encoder's tokenizer when it is first fitted.

    Args:
        encoder: A Hugging Face model name or directory.
        max_pieces: The maximum sequence length. A longer sentence keeps the subwords nearest to the entities.
    """

    def __init__(self, encoder: str, max_pieces: int) -> None:
        self.encoder, self.max_pieces = encoder, max_pieces

    def fit(self, inputs: ColumnInputs) -> None:
        if inputs.vocab.transformer is None:
            inputs.vocab.transformer = TransformerSpec.from_pretrained(self.encoder, self.max_pieces)

    def _get_keep_mask(self, example: Example, in_entity: np.ndarray, max_length: int) -> np.ndarray:
        """True on the `max_length` subwords that are nearest to one where `in_entity` is true."""
        if in_entity.sum() > max_length:
            raise DataError(
                f"the entities of {example.name} have {in_entity.sum()} subwords, and at most {max_length} fit. "
                "Raise --model.max_pieces"
            )
        distances = np.abs(np.arange(len(in_entity))[:, None] - np.flatnonzero(in_entity)).min(1)
        keep_mask = np.zeros(len(in_entity), bool)
        keep_mask[np.argsort(distances, kind="stable")[:max_length]] = True
        return keep_mask


class SubwordColumn(_TransformerColumn):
    """The input of a token encoder, for a model that reads words. It has these fields, of shape (B, S).

    - `subwords`: the subword ids of `@ subject @` and `# object #` in their sentence.
    - `subword_words`: the word that each is pooled into, or -1. A marker belongs to the adjacent entity word.
    - `subword_kinds`: 0 for padding, 1 for text, and `SUBJECT_MARKER` or `OBJECT_MARKER`.
    """

    TEXT, SUBJECT_MARKER, OBJECT_MARKER = 1, 2, 3

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        spec = inputs.vocab.transformer
        assert spec is not None
        words = list({*inputs.iterate_words(), "@", "#"})
        # A word that the tokenizer drops, such as a zero-width space, still needs a state.
        subwords = {word: ids or [spec.unknown_id] for word, ids in zip(words, spec.tokenize([f" {w}" for w in words]))}
        subwords[RESERVED[UNKNOWN]] = [spec.unknown_id]
        prefix, suffix = ([(id, -1, self.TEXT) for id in ids] for ids in spec.special_ids)
        max_length = self.max_pieces - len(prefix) - len(suffix)
        markers = (subwords["@"][-1], self.SUBJECT_MARKER), (subwords["#"][-1], self.OBJECT_MARKER)
        sequences = []
        for example, row, row_words in zip(inputs.examples, inputs.rows, inputs.words):
            groups = [[(id, index, self.TEXT) for id in subwords[word]] for index, word in enumerate(row_words)]
            # The shorter entity is marked first, so that the markers of nested entities nest.
            for (start, end), (id, kind) in sorted(zip((row.subject, row.object), markers), key=_get_span_length):
                groups[start].insert(0, (id, start, kind))
                groups[end - 1].append((id, end - 1, kind))
            if inputs.encoder_context:
                bounds = row.subject + row.object
                groups = groups[max(0, min(bounds) - inputs.encoder_context) : max(bounds) + inputs.encoder_context]
            sequence = list(chain.from_iterable(groups))
            if len(sequence) > max_length:
                in_entity = np.isin([index for _, index, _ in sequence], [*range(*row.subject), *range(*row.object)])
                sequence = list(compress(sequence, self._get_keep_mask(example, in_entity, max_length)))
            sequences.append(prefix + sequence + suffix)
        ragged = RaggedArray(map(len, sequences))
        ids, word_indices, kinds = np.array(list(chain.from_iterable(sequences))).T
        ragged.add("subwords", ids, spec.padding_id)
        ragged.add("subword_words", word_indices, -1)
        ragged.add("subword_kinds", kinds)
        dataset.ragged_columns.append(ragged)

    def swap_roles(self, batch: Batch) -> dict[str, Tensor]:
        ids, kinds = batch.subwords, batch.subword_kinds
        is_marker = kinds > self.TEXT
        # Each marker occurs twice, so this is the sum of the two marker ids.
        id_sum = (ids * is_marker).sum(1, keepdim=True) // 2
        kind_sum = self.SUBJECT_MARKER + self.OBJECT_MARKER
        return {
            "subwords": (id_sum - ids).where(is_marker, ids),
            "subword_kinds": (kind_sum - kinds).where(is_marker, kinds),
        }

    def hide_words(self, batch: Batch, is_hidden: Tensor, vocab: Vocab) -> dict[str, Tensor]:
        assert vocab.transformer is not None
        is_word = (batch.subword_kinds == self.TEXT) & (batch.subword_words >= 0)
        is_masked = is_word & is_hidden.gather(1, batch.subword_words.clamp(min=0))
        return {"subwords": batch.subwords.masked_fill(is_masked, vocab.transformer.unknown_id)}


class MarkedTextColumn(_TransformerColumn):
    """The input of a `PretrainedModel`: `words` contains subword ids, and each entity's span includes its markers.

    Markers are inserted by offset and never searched for, so the text may contain the same characters.

    Args:
        encoder: A Hugging Face model name or directory.
        markers: `tokens` are four new ids after the encoder's own. `punctuation` is `@ subject @` and `# object #`.
            `typed` is `@ * type * subject @` and `# ^ type ^ object #`. `auto` is `typed` if the training data has
            types, and otherwise `punctuation`. `r-bert` is `$ subject $` and `# object #`, with no final special token.
        max_pieces: The maximum sequence length. A longer sentence keeps the subwords nearest to the entities.
    """

    def __init__(self, encoder: str, markers: Markers, max_pieces: int) -> None:
        super().__init__(encoder, max_pieces)
        self.markers = markers

    def reads_types(self, task: Task) -> bool:
        return task.mask_entities or self.markers in ("typed", "auto")

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        spec = inputs.vocab.transformer
        assert spec is not None
        prefix, suffix = spec.special_ids
        suffix = [] if self.markers == "r-bert" else suffix
        layouts = [self._split_text(example, inputs) for example in inputs.examples]
        subwords = iter(spec.tokenize([segment for segments, _ in layouts for segment in segments]))
        sequences, spans = [], []
        for example, (segments, marker_indices) in zip(inputs.examples, layouts):
            segment_ids = list(islice(subwords, len(segments)))
            for marker, index in enumerate(marker_indices if self.markers == "tokens" else ()):
                segment_ids[index] = [spec.config["vocab_size"] + marker]
            segment_ids = self._truncate(example, segment_ids, marker_indices, self.max_pieces - len(prefix + suffix))
            boundaries = np.cumsum([len(prefix), *map(len, segment_ids)])
            spans.append(boundaries[np.add(marker_indices, (0, 1, 0, 1))])
            sequences.append([*prefix, *chain.from_iterable(segment_ids), *suffix])
        dataset.tokens = RaggedArray.from_rows("words", sequences, spec.padding_id)
        dataset.dense_columns |= dict(zip(("subject_span", "object_span"), np.hsplit(np.array(spans), 2)))

    def _split_text(self, example: Example, inputs: ColumnInputs) -> tuple[list[str], list[int]]:
        """Five text segments alternating with four markers, and the index of each marker among those nine."""
        (a, b, _), (c, d, _) = example.subject, example.object
        has_types, is_masked = bool(inputs.schema.entity_types), inputs.task.mask_entities
        types = [(span.type or "").lower().replace("_", " ") * has_types for span in (example.subject, example.object)]
        markers = list({"tokens": [""] * 4, "r-bert": "$$##"}.get(self.markers, "@@##"))
        if self.markers in ("typed", "auto") and has_types:
            markers[0] += f" * {types[0]} *"
            markers[2] += f" ^ {types[1]} ^"
        # At equal offsets, an entity closes before another opens, and the outer entity's markers are outermost.
        events = sorted([(a, 1, -b, 0), (b, 0, -a, 1), (c, 1, -d, 2), (d, 0, -c, 3)])
        boundaries = [0, *(event[0] for event in events), len(example.text)]
        texts = [example.text[start:end].strip() for start, end in pairwise(boundaries)]
        segments, marker_indices = [texts[0]], [0] * 4
        for (*_, marker), text in zip(events, texts[1:]):
            if is_masked and marker % 2 == 0:
                text = f"{('subject', 'object')[marker // 2]} {types[marker // 2]}".strip()
            elif is_masked and len(segments) == 5 and events[1][3] % 2 == 0:
                text = ""  # the remainder of an entity that contains the other
            marker_indices[marker] = len(segments)
            segments += [markers[marker], text]
        return [f" {text}" if text and index else text for index, text in enumerate(segments)], marker_indices

    def _truncate(
        self, example: Example, segment_ids: list[list[int]], marker_indices: Sequence[int], max_length: int
    ) -> list[list[int]]:
        sizes = list(map(len, segment_ids))
        if sum(sizes) <= max_length:
            return segment_ids
        a, b, c, d = marker_indices
        in_entity = np.isin(np.repeat(np.arange(len(sizes)), sizes), [*range(a, b + 1), *range(c, d + 1)])
        keep_masks = np.split(self._get_keep_mask(example, in_entity, max_length), np.cumsum(sizes))
        return [list(compress(ids, keep_mask)) for ids, keep_mask in zip(segment_ids, keep_masks)]


def _get_span_length(span_and_marker: tuple[tuple[int, int], object]) -> int:
    start, end = span_and_marker[0]
    return end - start
