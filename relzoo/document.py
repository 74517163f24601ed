"""A document: a text with its sentences, entities and relations."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from relzoo.example import Example, Span, Tokens

MAX_SENTENCE_LENGTH = 1500
"""`split_sentences` also splits at whitespace after this many characters without a sentence boundary."""

Range = tuple[int, int]

_get_start = itemgetter(0)
_LINE = re.compile(r"[^\r\n]+")
_UP_TO_LAST_SPACE = re.compile(r"(?s).+\s")


class Link(NamedTuple):
    """An annotated relation. `subject` and `object` are indices into `Document.entities`."""

    subject: int
    object: int
    label: str | None


class SkippedPair(NamedTuple):
    """An annotated pair that an `Example` cannot represent. Every score counts it as a miss.

    Attributes:
        label: The pair's label.
        reason: Why it cannot be represented.
        location: The file and the line or record.
        id: The pair's id, if its file gives one.
    """

    label: str | None
    reason: str
    location: str = ""
    id: str | None = None


@dataclass
class Document:
    """A text of any length. Every offset counts code points of `text`, and every end is exclusive.

    Attributes:
        id: The document's name in its file.
        text: The text.
        entities: The entity mentions. They may nest or overlap, but none crosses a sentence boundary.
        relations: The annotated relations. A pair of entities has one `Link` for each of its labels.
        sentences: The (start, end) of each sentence, in order. If empty, the whole text is one sentence.
        word_offsets: The (start, end) of each token, if the source is tokenized.
        word_columns: `Tokens` fields such as `heads` and `pos`, for a tokenized text of one sentence.
        skipped: The annotated pairs that are missing from `relations`.
        symmetric: The labels that the source declares to hold for both orders of a pair.
    """

    id: str | None
    text: str
    entities: list[Span] = field(default_factory=list)
    relations: list[Link] = field(default_factory=list)
    sentences: list[Range] = field(default_factory=list)
    word_offsets: list[Range] = field(default_factory=list)
    word_columns: dict[str, Any] = field(default_factory=dict)
    skipped: list[SkippedPair] = field(default_factory=list)
    symmetric: set[str] = field(default_factory=set)
    _excerpts: dict[Range, tuple[str, list[str]]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def find_sentence(self, span: Span) -> int:
        """Return the index of the sentence that contains `span`."""
        return max(bisect_right(self.sentences, span.start, key=_get_start) - 1, 0)

    def find_context(self, subject: Span, object: Span) -> Range:
        """Return the range of the shortest run of sentences that contains both spans."""
        if not self.sentences:
            return 0, len(self.text)
        first, last = sorted((self.find_sentence(subject), self.find_sentence(object)))
        start, end = self.sentences[first][0], self.sentences[last][1]
        return min(start, subject.start, object.start), max(end, subject.end, object.end)

    def find_words(self, start: int, end: int) -> Range:
        """Return the range of `word_offsets` that the characters `start:end` overlap."""
        return find_overlapping_words(self.word_offsets, start, end)

    def make_example(self, subject: Span, object: Span, label: str | None = None, id: str | None = None) -> Example:
        """Return the view of one pair. Its text is `find_context`, and its spans count from the start of that text."""
        start, end = context = self.find_context(subject, object)
        first_word, end_word = self.find_words(start, end)
        if context not in self._excerpts:  # the pairs of a sentence share its text and its words
            words = [self.text[a:b] for a, b in self.word_offsets[first_word:end_word]]
            self._excerpts[context] = self.text[start:end], words
        text, words = self._excerpts[context]
        tokens = None
        if words:
            (a, b), (c, d) = self.find_words(*subject[:2]), self.find_words(*object[:2])
            ranges = (a - first_word, b - first_word), (c - first_word, d - first_word)
            tokens = Tokens(words, *ranges, **self.word_columns)
        if start:
            subject, object = (Span(a - start, b - start, entity_type) for a, b, entity_type in (subject, object))
        return Example(text, subject, object, label, id, tokens, self.id, start)

    def make_examples(self) -> list[Example]:
        """Return an example for each of `relations`."""
        entities = self.entities
        return [
            self.make_example(entities[subject], entities[object], label) for subject, object, label in self.relations
        ]


def split_sentences(text: str, entities: Iterable[Span] = (), at_line_breaks: bool = False) -> list[Range]:
    """Return the range of each sentence, without surrounding whitespace, in time linear in the text's length.

    Args:
        text: A text in any language.
        entities: Spans that no sentence boundary may cross.
        at_line_breaks: Every line break ends a sentence. By default only a blank line does.
    """
    blocks = (line.span() for line in _LINE.finditer(text)) if at_line_breaks else [(0, len(text))]
    boundaries = (boundary for block in blocks for boundary in _find_boundaries(text, *block))
    sentences = []
    for start, end in pairwise([0, *_remove_covered(boundaries, entities), len(text)]):
        if sentence := text[start:end].strip():
            start = text.index(sentence[0], start)
            sentences.append((start, start + len(sentence)))
    return sentences


def _find_boundaries(text: str, start: int, end: int) -> Iterator[int]:
    """Yield the end of each sentence in `text[start:end]`."""
    from sentencex import get_sentence_boundaries

    # sentencex is quadratic in the number of quotations, so it gets one window of the text at a time.
    while start < end:
        window = text[start : min(start + 2 * MAX_SENTENCE_LENGTH, end)]
        ends = [sentence["end_index"] for sentence in get_sentence_boundaries("en", window)]
        if start + len(window) < end:
            ends = [offset for offset in ends[:-1] if offset > 0] or [len(window)]  # the last sentence is truncated
        consumed = 0
        for offset in ends or [len(window)]:
            if offset - consumed > MAX_SENTENCE_LENGTH:
                prefix = _UP_TO_LAST_SPACE.match(window, consumed, consumed + MAX_SENTENCE_LENGTH)
                consumed = prefix.end() if prefix else consumed + MAX_SENTENCE_LENGTH
                yield start + consumed
                break
            consumed = offset
            yield start + consumed
        start += consumed or len(window)


def _remove_covered(offsets: Iterable[int], spans: Iterable[Span]) -> Iterator[int]:
    """Yield those of the ascending `offsets` that are not strictly inside a span."""
    pending, covered_until = sorted((span[:2] for span in spans), reverse=True), 0
    for offset in offsets:
        while pending and pending[-1][0] < offset:
            covered_until = max(covered_until, pending.pop()[1])
        if offset >= covered_until:
            yield offset


def find_overlapping_words(word_offsets: Sequence[Range], start: int, end: int) -> Range:
    """Return the range of `word_offsets` that the characters `start:end` overlap."""
    return bisect_right(word_offsets, start, key=itemgetter(1)), bisect_left(word_offsets, end, key=_get_start)
