"""Groups the examples of a sentence into one batch row, for a model that reads all pairs at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from relzoo.document import Range, find_overlapping_words
from relzoo.errors import DataError
from relzoo.example import MAX_TOKENS, Example, Span
from relzoo.text.tokenizer import compute_word_offsets, split_words

SentenceKey = tuple[str | None, int, str]
"""A sentence's document id, its offset in that document, and its text."""

EntityAnnotations = Mapping[SentenceKey, list[Span]]
"""All entities of each sentence. A sentence may have none."""

_MAX_ROW_PAIR_COUNT = 1024  # bounds the memory of a batch
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai, Khmer, kana, Chinese...
_WORD_PART = re.compile(rf"[^\W_{_UNSPACED}]+|.")


@dataclass
class SentenceRow:
    """A sentence, or the part of one that fits the encoder.

    Attributes:
        key: The sentence.
        word_offsets: The range of each word in the sentence's text.
        subwords: The subword ids of each word.
        entities: All entities of the sentence, or None if another row stands for this text in the entity task.
        pair_indices: The indices of the examples that this row classifies.
    """

    key: SentenceKey
    word_offsets: list[Range]
    subwords: list[list[int]]
    entities: list[Span] | None = None
    pair_indices: list[int] = field(default_factory=list)

    def find_words(self, span: Span) -> Range:
        """Return the range of the words that `span` overlaps."""
        if span not in self._word_ranges:
            self._word_ranges[span] = find_overlapping_words(self.word_offsets, span.start, span.end)
        return self._word_ranges[span]

    def contains(self, span: Span) -> bool:
        """Whether no word of `span` is before the row's first word or after its last."""
        start, end, text = self.word_offsets[0][0], self.word_offsets[-1][1], self.key[2]
        return not (text[span.start : start].strip() or text[end : span.end].strip())

    def select_words(self, indices: Sequence[int], entities: list[Span] | None = None) -> "SentenceRow":
        """Return a row without pairs that has the words at `indices`."""
        offsets, subwords = [self.word_offsets[i] for i in indices], [self.subwords[i] for i in indices]
        return SentenceRow(self.key, offsets, subwords, entities)

    @cached_property
    def _word_ranges(self) -> dict[Span, Range]:
        return {}


def get_sentence_key(example: Example) -> SentenceKey:
    """Return the key that all pairs of the example's sentence share."""
    return example.document, example.offset, example.text


def collect_entities(examples: Sequence[Example]) -> EntityAnnotations:
    """Return the subjects and objects of each sentence's examples."""
    entities: dict[SentenceKey, dict[Span, None]] = defaultdict(dict)
    for example in examples:
        entities[get_sentence_key(example)].update({example.subject: None, example.object: None})
    return {key: list(spans) for key, spans in entities.items()}


def make_rows(
    examples: Sequence[Example],
    entities: EntityAnnotations,
    tokenize: Callable[[list[str]], list[list[int]]],
    max_length: int,
) -> list[SentenceRow]:
    """Return the rows of the sentences in `entities` and in `examples`, each with at most `max_length` subwords."""
    pair_indices: dict[SentenceKey, list[int]] = {key: [] for key in entities}
    for index, example in enumerate(examples):
        pair_indices.setdefault(get_sentence_key(example), []).append(index)
    words = {key: split_word_parts(key[2]) for key in pair_indices}
    vocabulary = list({word for parts in words.values() for word in parts.values()})
    subwords = {word: ids[:max_length] for word, ids in zip(vocabulary, tokenize(vocabulary))}
    rows: list[SentenceRow] = []
    for key, parts in words.items():
        row = SentenceRow(key, list(parts), [subwords[word] for word in parts.values()], entities.get(key))
        row.pair_indices = pair_indices[key]
        for window in _fit_to_encoder(row, examples, max_length) if parts else ():
            rows += _limit_pair_count(window)
    return rows


def split_word_parts(text: str) -> dict[Range, str]:
    """Map the range of each word to its text for the encoder. The result does not depend on any entity.

    A word is also split at punctuation, so that an entity can end inside `Oslo-based`. Only its first part starts
    with a space, so pre-tokenized and natural text give the same subwords.
    """
    words = split_words(text)
    if len(words) > MAX_TOKENS:
        raise DataError(
            f"the sentence {text[:30]!r}... has {len(words):,} tokens, and the limit is {MAX_TOKENS:,}. Split it"
        )
    return {
        match.span(): " " * (match.start() == start) + match[0]
        for start, end in compute_word_offsets(text, words)
        for match in _WORD_PART.finditer(text, start, end)
    }


def _fit_to_encoder(row: SentenceRow, examples: Sequence[Example], max_length: int) -> list[SentenceRow]:
    """Split a long sentence into windows. A pair that is in no window gets a row of the words nearest to it."""
    sizes = np.array(list(map(len, row.subwords)))
    if sizes.sum() <= max_length:
        return [row]
    windows, start = [], 0
    while start < len(sizes):
        end = start + int((sizes[start:].cumsum() <= max_length).sum())
        windows.append(row.select_words(range(start, end), row.entities))
        start = end
    pair_rows = []
    for index in row.pair_indices:
        spans = examples[index].subject, examples[index].object
        target = next((window for window in windows if all(map(window.contains, spans))), None)
        if target is None:
            entity_words = np.concatenate([np.arange(*row.find_words(span)) for span in spans])
            order = np.abs(np.arange(len(sizes))[:, None] - entity_words).min(1).argsort(kind="stable")
            selected = np.sort(order[sizes[order].cumsum() <= max_length])
            if not np.isin(entity_words, selected).all():
                raise DataError(
                    f"the entities of {examples[index].name} have more than the {max_length} subwords that fit. "
                    "Raise --model.max_pieces"
                )
            pair_rows.append(target := row.select_words(selected.tolist()))
        target.pair_indices.append(index)
    return windows + pair_rows


def _limit_pair_count(row: SentenceRow) -> Iterator[SentenceRow]:
    yield replace(row, pair_indices=row.pair_indices[:_MAX_ROW_PAIR_COUNT])
    for start in range(_MAX_ROW_PAIR_COUNT, len(row.pair_indices), _MAX_ROW_PAIR_COUNT):
        yield replace(row, entities=None, pair_indices=row.pair_indices[start : start + _MAX_ROW_PAIR_COUNT])
