"""Splits a stream of documents into tokenized sentences with their entities, in batches."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from relzoo._utils.cache import hash_json, read_or_create_json
from relzoo.document import Document, Range
from relzoo.errors import DataError
from relzoo.example import MAX_TOKENS, Span
from relzoo.extraction.entity_finders import EntityFinder, SentenceEntities
from relzoo.text.annotate import Annotator
from relzoo.text.parser_base import Parse
from relzoo.text.tokenizer import compute_word_offsets

T = TypeVar("T")

_MAX_PASSAGE_LENGTH = 20_000
_BATCH_LENGTH = 200_000  # in characters
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
# Where to split a paragraph that exceeds _MAX_PASSAGE_LENGTH, best first. Each matches up to its last occurrence.
_SPLIT_PATTERNS = [
    re.compile(rf"(?s).*(?:{end})") for end in (r"[.!?]\S?[^\S\n]*\n|[。！？]", r"[.!?]\S?\s", r"\n", r".")
]


class _Passage(NamedTuple):
    """A paragraph, or a run of sentences from a very long one."""

    source_index: int
    source: Document
    offset: int
    text: str


@dataclass
class Sentence:
    """A sentence of an input document.

    Attributes:
        source_index: The position of `source` among the inputs.
        source: The input document.
        offset: The sentence's start offset in `source.text`.
        document: The sentence's text, words and entities, with offsets that count from the start of the sentence.
    """

    source_index: int
    source: Document
    offset: int
    document: Document


def generate_sentences(
    documents: Iterable[Document], finder: EntityFinder, annotator: Annotator, use_cache: bool = False
) -> Iterator[Sentence]:
    """Yield the sentences of `documents` in order. A blank line always ends a sentence.

    A sentence with more than `MAX_TOKENS` words is not passed to `finder`, and has no entities.
    """
    passages = (passage for index, document in enumerate(documents) for passage in _split_passages(index, document))
    for batch in generate_batches(passages, lambda passage: len(passage.text), _BATCH_LENGTH):
        texts = [passage.text for passage in batch]
        analyze = partial(_analyze_passages, texts, finder, annotator)
        if use_cache:
            rows = read_or_create_json(f"sentences/{hash_json(finder.version, asdict(annotator), texts)}", analyze)
        else:
            rows = analyze()
        for (passage_index, start, text), words, (entities, parse) in rows:
            source_index, source, offset, _ = batch[passage_index]
            document = _make_document(source.id, text, words, [Span(*entity) for entity in entities], parse)
            yield Sentence(source_index, source, offset + start, document)


def generate_batches(items: Iterable[T], get_size: Callable[[T], int], batch_size: int) -> Iterator[list[T]]:
    """Yield lists of `items` whose sizes total about `batch_size`. A `DataError` follows all items before it."""
    batch: list[T] = []
    total_size = 0
    try:
        for item in items:
            batch.append(item)
            if (total_size := total_size + get_size(item)) >= batch_size:
                yield batch
                batch, total_size = [], 0
    except DataError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def _split_passages(index: int, document: Document) -> Iterator[_Passage]:
    text, start = document.text, 0
    for paragraph_end in [*(match.end() for match in _BLANK_LINE.finditer(text)), len(text)]:
        while start < paragraph_end:
            end, max_end = paragraph_end, start + _MAX_PASSAGE_LENGTH
            if end > max_end:
                end = next(match.end() for pattern in _SPLIT_PATTERNS if (match := pattern.match(text, start, max_end)))
            if not text[start:end].isspace():
                yield _Passage(index, document, start, text[start:end])
            start = end


def _analyze_passages(passage_texts: list[str], finder: EntityFinder, annotator: Annotator) -> list[Any]:
    """Return the JSON-serializable row `((passage_index, start, text), words, SentenceEntities)` of each sentence."""
    sentences = [
        (index, passage_text.index(text, start), text)
        for index, (passage_text, ranges) in enumerate(zip(passage_texts, finder.split_sentences(passage_texts)))
        for start, end in ranges
        if (text := passage_text[start:end].strip())
    ]
    texts = [text for _, _, text in sentences]
    words = annotator.split_texts(texts)
    indices = [index for index, row in enumerate(words) if len(row) <= MAX_TOKENS]
    results = dict(zip(indices, finder.find_entities([texts[i] for i in indices], [words[i] for i in indices])))
    return [(sentence, words[i], results.get(i, SentenceEntities([]))) for i, sentence in enumerate(sentences)]


def _make_document(id: str | None, text: str, words: list[str], entities: list[Span], parse: Any) -> Document:
    entities = [_strip_span(text, entity) for entity in entities if text[entity.start : entity.end].strip()]
    offsets = _split_at_boundaries(compute_word_offsets(text, words), entities)
    columns = dict(zip(Parse._fields, parse)) if parse and len(offsets) == len(words) else {}
    return Document(id, text, entities, word_offsets=offsets, word_columns=columns)


def _strip_span(text: str, span: Span) -> Span:
    content = text[span.start : span.end]
    return Span(span.end - len(content.lstrip()), span.start + len(content.rstrip()), span.type)


def _split_at_boundaries(word_offsets: Sequence[Range], entities: Sequence[Span]) -> list[Range]:
    """Split each word that contains the start or the end of an entity, such as `Oslo-based`."""
    boundaries = {offset for entity in entities for offset in entity[:2]}.difference(*word_offsets)
    if not boundaries:
        return list(word_offsets)
    return [
        part
        for start, end in word_offsets
        for part in pairwise([start, *sorted(offset for offset in boundaries if start < offset < end), end])
    ]
