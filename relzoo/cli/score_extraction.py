"""`relzoo score --end-to-end`: compares extracted entities and relations with annotated documents."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

from relzoo.cli.score_inputs import LabelFile
from relzoo.document import Document
from relzoo.end_to_end import Mention, Triple, score_entities, score_triples
from relzoo.errors import DataError
from relzoo.example import Example, Span
from relzoo.formats.fields import format_value


class _Key:
    """Locates the sentences of the answers in the key's documents. Documents with equal texts count once."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.texts = {document.text: None for document in documents}
        self.texts_by_id = {document.id: document.text for document in documents}

    def find_text(self, text: str, document_id: str | None, offset: int, location: str) -> tuple[str, int]:
        """Return the text of the document that contains `text`, and the offset of `text` in it."""
        if (source := self.texts_by_id.get(document_id, "")).startswith(text, offset):
            return source, offset
        source = text if text in self.texts else next((source for source in self.texts if text in source), "")
        if not source:
            raise DataError(f"{location}: no document of the key contains {format_value(text)}. Extract from its texts")
        return source, source.index(text)


def score_extraction(
    key: LabelFile, answers: LabelFile, negative: str | None, symmetric: Collection[str]
) -> dict[str, Any]:
    """Return `end_to_end`, and also `entities` if the answers are annotated documents, which list every entity."""
    if not (key.parsed and key.parsed.documents):
        raise DataError("end-to-end scores need a KEY of annotated documents, which list all entities and relations")
    documents = key.parsed.documents
    locator = _Key(documents)
    gold = [triple for document in documents for triple in _list_triples(document, document.text, 0)]
    report: dict[str, Any] = {}
    if answers.parsed and answers.parsed.documents:
        name, predicted, entities = answers.parsed.name, list[Triple](), list[Mention]()
        for document in answers.parsed.documents:
            source, offset = locator.find_text(document.text, document.id, 0, f"{name}, document {document.id}")
            predicted += _list_triples(document, source, offset)
            entities += [Mention(source, _shift_span(span, offset)) for span in document.entities]
        report["entities"] = score_entities((Mention(d.text, span) for d in documents for span in d.entities), entities)
    else:
        predicted = list(_locate_records(answers, locator))
    skipped_count = sum(label != negative for label in key.skipped_labels)
    gold, predicted = (_remove_negatives(triples, negative) for triples in (gold, predicted))
    return report | {"end_to_end": score_triples(gold, predicted, symmetric, skipped_count)}


def _locate_records(answers: LabelFile, locator: _Key) -> Iterator[Triple]:
    for record in answers.records.values():
        example: Example | None = record.example
        if example is None:
            raise DataError(f"{record.location}: end-to-end scores need the entities. Give the output of extract")
        source, offset = locator.find_text(example.text, example.document, example.offset, record.location)
        for label in (record.label or "", *record.other_labels):
            yield Triple(source, _shift_span(example.subject, offset), _shift_span(example.object, offset), label)


def _list_triples(document: Document, source: Hashable, offset: int) -> list[Triple]:
    spans = [_shift_span(span, offset) for span in document.entities]
    return [Triple(source, spans[subject], spans[object], label or "") for subject, object, label in document.relations]


def _remove_negatives(triples: Iterable[Triple], negative: str | None) -> list[Triple]:
    return [triple for triple in triples if triple.label and triple.label != negative]


def _shift_span(span: Span, offset: int) -> Span:
    return Span(span.start + offset, span.end + offset, span.type)
