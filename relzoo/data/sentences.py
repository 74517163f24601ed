"""The sentences of annotated documents with all their entities, including sentences that have no pair."""

from collections.abc import Container, Iterable

from relzoo.document import Document
from relzoo.example import MAX_TOKENS, Span
from relzoo.features.sentences import SentenceKey
from relzoo.text.tokenizer import split_words


def list_sentence_entities(documents: Iterable[Document]) -> dict[SentenceKey, list[Span]]:
    """Return the entities of each sentence within the token limit, with offsets that count from its start."""
    sentences: dict[SentenceKey, list[Span]] = {}
    for document in documents:
        ranges = document.sentences or [(0, len(document.text))]
        entities: list[dict[tuple[int, int], Span]] = [{} for _ in ranges]
        for span in document.entities:
            if document.text[span.start : span.end].strip():
                index = document.find_sentence(span)
                offset = ranges[index][0]
                entities[index][span[:2]] = Span(span.start - offset, span.end - offset, span.type)
        for (start, end), spans in zip(ranges, entities):
            if len(split_words(text := document.text[start:end])) <= MAX_TOKENS:
                sentences.setdefault((document.id, start, text), []).extend(spans.values())
    return sentences


def select_sentences(
    sentences: dict[SentenceKey, list[Span]], split_keys: Container[SentenceKey]
) -> dict[SentenceKey, list[Span]]:
    """Return those of a file's `sentences` that belong to the split whose examples have the keys `split_keys`.

    A sentence with fewer than two entities has no example. It is in the split of the last sentence before it that has
    one, or at the start of the file, of the first such sentence.
    """
    owner = next((key for key, entities in sentences.items() if len(entities) > 1), None)
    selected = {}
    for key, entities in sentences.items():
        owner = key if len(entities) > 1 else owner
        if owner in split_keys:
            selected[key] = entities
    return selected
