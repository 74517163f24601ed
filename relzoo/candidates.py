"""The candidate generator: which pairs of a document's entities a model classifies."""

import math
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence

from relzoo.document import Document
from relzoo.errors import DataError
from relzoo.example import MAX_TOKENS, Example, Span, opposite
from relzoo.text.tokenizer import split_words

MAX_ENTITIES = 200
"""The maximum number of entities in a sentence whose pairs are generated. They make 39,800 pairs."""

SELF_LINK = "it links an entity to itself"
"""The skip reason of a pair whose subject is its object."""

_DISTANCE_QUANTILE = 0.99  # a few wrong sentence boundaries must not multiply the number of candidates


def generate_pairs(
    document: Document,
    sentence_distance: int = 0,
    type_pairs: Container[tuple[str | None, str | None]] | None = None,
    both_orders: bool = True,
) -> Iterator[tuple[Span, Span]]:
    """Yield each candidate (subject, object) of `document`, ordered by subject and then by object.

    Entities with equal offsets count once. Pairs for which `find_skip_reason` has a reason are omitted.

    Args:
        document: The text, with its entities and sentences.
        sentence_distance: The maximum difference between the indices of the two entities' sentences.
        type_pairs: The allowed (subject type, object type) combinations. By default all are allowed.
        both_orders: If false, the subject is always the earlier entity.
    """
    sentences: dict[int, list[Span]] = defaultdict(list)
    for _, entity in sorted({entity[:2]: entity for entity in document.entities}.items()):
        sentences[document.find_sentence(entity)].append(entity)
    for entities in sentences.values():
        if len(entities) > MAX_ENTITIES:
            start, _ = document.find_context(entities[0], entities[0])
            raise DataError(
                f"the sentence {document.text[start : start + 30]!r}... has {len(entities):,} entities, and the limit "
                f"for generating pairs is {MAX_ENTITIES}. Split it with a blank line"
            )
    for index, subjects in sentences.items():
        neighbors = range(index - sentence_distance, index + sentence_distance + 1)
        objects = [entity for neighbor in neighbors for entity in sentences.get(neighbor, ())]
        for subject in subjects:
            for object in objects:
                if (
                    (both_orders or subject[:2] < object[:2])
                    and (type_pairs is None or (subject.type, object.type) in type_pairs)
                    and find_skip_reason(document, subject, object) is None
                ):
                    yield subject, object


def generate_unlisted_pairs(
    documents: Sequence[Document], negative: str | None, symmetric: Collection[str] = ()
) -> Iterator[Example]:
    """Yield the candidates of one file's `documents` that no relation lists.

    Each has the label `negative`, except that the reverse of a relation in `symmetric` has that relation's label.
    The pairs and their order do not depend on `negative` or `symmetric`.
    """
    sentence_distance = compute_sentence_distance(documents)
    listed: dict[str, set[tuple[int, ...]]] = defaultdict(set)  # by text, which a file may contain more than once
    reverse_labels: dict[tuple[str, tuple[int, ...]], str | None] = {}
    for document in documents:
        for subject_index, object_index, label in document.relations:
            first, second = document.entities[subject_index][:2], document.entities[object_index][:2]
            listed[document.text].add(first + second)
            if label and opposite(label):  # a label such as Cause-Effect(e2,e1) describes both orders
                listed[document.text].add(second + first)
            elif label in symmetric:
                reverse_labels[document.text, second + first] = label
    for document in documents:
        seen = listed[document.text]
        for subject, object in generate_pairs(document, sentence_distance):
            if (offsets := subject[:2] + object[:2]) not in seen:
                seen.add(offsets)
                yield document.make_example(subject, object, reverse_labels.get((document.text, offsets), negative))


def compute_sentence_distance(documents: Iterable[Document]) -> int:
    """Return the smallest `sentence_distance` that covers 99% of the relations in `documents`."""
    distances = sorted(
        abs(document.find_sentence(document.entities[subject]) - document.find_sentence(document.entities[object]))
        for document in documents
        for subject, object, _ in document.relations
    )
    return distances[math.ceil(_DISTANCE_QUANTILE * len(distances)) - 1] if distances else 0


def find_skip_reason(document: Document, subject: Span, object: Span) -> str | None:
    """Return why an `Example` cannot represent this pair, or None if it can."""
    (a, b, _), (c, d, _) = subject, object
    if not (document.text[a:b].strip() and document.text[c:d].strip()):
        return "an entity is empty"
    if a == c and b == d:
        return SELF_LINK
    if a < c < b < d or c < a < d < b:
        return "its entities overlap, and neither contains the other"
    start, end = document.find_context(subject, object)
    if end - start > MAX_TOKENS:  # a token has at least one character
        first_word, end_word = document.find_words(start, end)
        if (end_word - first_word or len(split_words(document.text[start:end]))) > MAX_TOKENS:
            return f"its text has more than the limit of {MAX_TOKENS:,} tokens"
    return None
