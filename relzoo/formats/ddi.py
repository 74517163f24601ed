"""The XML of the DDI corpus: `charOffset` counts from the start of a sentence, and its end is inclusive."""

from collections.abc import Iterator
from xml.etree import ElementTree

from relzoo.document import Document
from relzoo.errors import DataError
from relzoo.example import Span
from relzoo.formats import fields
from relzoo.formats.annotations import build_document, merge_fragments
from relzoo.formats.labels import DEFAULT_NEGATIVE
from relzoo.formats.source import Source

_UNSPECIFIED = "int"  # the corpus's label for an interaction without further information


def read_records(source: Source) -> Iterator[tuple[int, ElementTree.Element]]:
    try:
        root = ElementTree.fromstring("".join(source.read_chunks()).lstrip())
    except ElementTree.ParseError as error:
        raise source.make_error(None, f"not valid XML ({error}). Check that the file is not truncated") from None
    if not (documents := list(root.iter("document"))):
        raise source.make_error(None, "the XML has no <document> element. Only the DDI corpus's XML is read")
    source.unit = "document"
    return enumerate(documents, 1)


def parse(element: ElementTree.Element) -> Document:
    """Return the document whose text is its sentences, one per line."""
    texts, sentences, offset = [], [], 0
    entities: dict[str, Span | str] = {}
    for sentence in element.iter("sentence"):
        text = sentence.attrib["text"]
        for entity in sentence.iter("entity"):
            span = _parse_entity(text, entity.attrib)
            if isinstance(span, Span):
                span = Span(offset + span.start, offset + span.end, span.type)
            entities[entity.attrib["id"]] = span
        texts.append(text)
        sentences.append((offset, offset + len(text.rstrip())))
        offset += len(text) + 1
    relations = [(pair.attrib["e1"], pair.attrib["e2"], _get_label(pair.attrib)) for pair in element.iter("pair")]
    symmetric = {label for *_, label in relations if label and label != DEFAULT_NEGATIVE}
    document = Document(element.get("id"), "\n".join(texts), sentences=sentences, symmetric=symmetric)
    return build_document(document, entities, relations)


def _parse_entity(text: str, entity: dict[str, str]) -> Span | str:
    ranges = (fields.parse_token_range(fragment.split("-")) for fragment in entity["charOffset"].split(";"))
    fragments = [(start, end + 1) for start, end in ranges]
    if any(end > len(text) for _, end in fragments):
        raise DataError(f"the entity {fields.format_value(entity['id'])} ends outside its sentence. Fix its charOffset")
    span = merge_fragments(text, fragments, fields.parse_entity_type(entity.get("type")))
    if isinstance(span, Span):
        fields.validate_span_text(text, span, entity.get("text"), f"entity {fields.format_value(entity['id'])}")
    return span


def _get_label(pair: dict[str, str]) -> str | None:
    interacts = pair.get("ddi")
    if interacts not in ("true", "false", None):
        raise DataError(f"a pair has ddi={fields.format_value(interacts)}; expected 'true' or 'false'")
    return {"true": pair.get("type") or _UNSPECIFIED, "false": DEFAULT_NEGATIVE, None: None}[interacts]
