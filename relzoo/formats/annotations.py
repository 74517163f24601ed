"""Building a `Document` from the entities and relations of a corpus or an annotation export."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, chain, pairwise, repeat
from typing import Any, NamedTuple

from relzoo.candidates import find_skip_reason
from relzoo.document import Document, Link, Range, SkippedPair, split_sentences
from relzoo.errors import DataError
from relzoo.example import Example, Span
from relzoo.formats.fields import (
    format_value,
    parse_entity_type,
    parse_identifier,
    parse_integer,
    parse_words,
    validate_span_text,
)
from relzoo.text.tokenizer import compute_word_offsets

DISCONTINUOUS = "an entity is discontinuous"

Relations = Iterable[tuple[Any, Any, Any]]
"""The subject's key, the object's key and the label of each relation."""

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Notice(NamedTuple):
    """A parsed record, or None for an ignored one, with a message. The reader logs each message with its count."""

    message: str
    parsed: Example | Document | None = None


def build_document(
    document: Document, entities: Mapping[Any, Span | str], relations: Relations, locations: Iterable[str] = ()
) -> Document:
    """Add `entities` and `relations` to `document`, and split it into sentences if it has none.

    Args:
        document: The id and the text, with the sentences and tokens if the format has them.
        entities: By key, each entity's span or, if it has no single span, the reason to skip its pairs.
        relations: They refer to the keys of `entities`.
        locations: The location to report for each relation if it is skipped. By default it is the record's.
    """
    spans = {key: entity for key, entity in entities.items() if isinstance(entity, Span)}
    for start, end, _ in spans.values():
        if not 0 <= start <= end <= len(document.text):
            raise DataError(
                f"the entity at {start}:{end} is reversed or outside the text of {len(document.text)} characters. "
                "Fix its offsets"
            )
    nonblank = {key: span for key, span in spans.items() if document.text[span.start : span.end].strip()}
    indices = {key: index for index, key in enumerate(nonblank)}
    document.entities = list(nonblank.values())
    document.sentences = document.sentences or split_sentences(document.text, document.entities)
    for (subject_key, object_key, raw_label), location in zip(relations, chain(locations, repeat(""))):
        label = parse_identifier(raw_label, "label")
        for key in (subject_key, object_key):
            if key not in entities:
                raise DataError(f"a relation refers to {format_value(key)}, which is not an entity. Fix or remove it")
        reason = next((entity for key in (subject_key, object_key) if isinstance(entity := entities[key], str)), None)
        if reason := reason or find_skip_reason(document, spans[subject_key], spans[object_key]):
            document.skipped.append(SkippedPair(label, reason, location))
        else:
            document.relations.append(Link(indices[subject_key], indices[object_key], label))
    return document


def build_tokenized_document(
    id: Any, sentences: Iterable[Any], entities: Mapping[Any, tuple[Any, Any, Any]], relations: Relations
) -> Document:
    """Return the document whose text is the tokens of `sentences`, joined with one space.

    Each of `entities` is (start, exclusive end, type), in tokens from the start of the document.
    """
    rows = [row for row in map(parse_words, sentences) if row]
    words = [word for row in rows for word in row]
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    offsets = [(start, end - 1) for start, end in pairwise(starts)]
    boundaries = accumulate(map(len, rows), initial=0)
    ranges = [(starts[first], starts[end] - 1) for first, end in pairwise(boundaries)]
    spans = {}
    for key, (raw_start, raw_end, entity_type) in entities.items():
        first, end = parse_integer(raw_start), parse_integer(raw_end)
        if not 0 <= first < end <= len(words):
            raise DataError(f"the entity at tokens {first}:{end} is empty or outside the {len(words)} tokens")
        spans[key] = Span(starts[first], starts[end] - 1, parse_entity_type(entity_type))
    document = Document(parse_identifier(id, "id"), " ".join(words), sentences=ranges, word_offsets=offsets)
    return build_document(document, spans, relations)


def parse_entity(text: str, entity: Mapping[str, Any], type_key: str, role: str = "entity") -> Span:
    """Return the span of a record with `start` and `end`, validated against its `text` if it has one."""
    start, end = parse_integer(entity["start"]), parse_integer(entity["end"])
    span = Span(start, end, parse_entity_type(entity.get(type_key)))
    return validate_span_text(text, span, entity.get("text"), role)


def merge_fragments(text: str, fragments: Sequence[Range], entity_type: str | None) -> Span | str:
    """Return one span if only whitespace separates an entity's `fragments`, and otherwise `DISCONTINUOUS`."""
    fragments = sorted(fragments)
    if any(text[end:start].strip() for (_, end), (start, _) in pairwise(fragments)):
        return DISCONTINUOUS
    return Span(fragments[0][0], max(end for _, end in fragments), entity_type)


def merge_examples(examples: Iterable[Example]) -> list[Document]:
    """Return a document of one sentence for each distinct text of `examples`."""
    documents: dict[str, Document] = {}
    for example in examples:
        text, tokens = example.text, example.tokens
        if (document := documents.get(text)) is None:
            document = documents[text] = Document(None, text)
            if tokens:
                document.word_offsets = compute_word_offsets(text, tokens.words)
                document.word_columns = {name: getattr(tokens, name) for name in ("heads", "deprels", "pos", "ner")}
        document.relations.append(Link(len(document.entities), len(document.entities) + 1, example.label))
        document.entities += [example.subject, example.object]
    return list(documents.values())


def make_utf16_converter(text: str) -> Callable[[int], int]:
    """Return a function from offsets in UTF-16 units, as browsers count, to offsets in code points."""
    astral_offsets = [match.start() + count for count, match in enumerate(_ASTRAL.finditer(text))]
    return lambda offset: offset - bisect_left(astral_offsets, offset)
