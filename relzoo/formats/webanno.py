"""WebAnno TSV 3, as INCEpTION exports it: a row for each token, and columns for each annotation layer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from relzoo.document import Document
from relzoo.errors import DataError
from relzoo.example import Span
from relzoo.formats import fields
from relzoo.formats.annotations import build_document, make_utf16_converter
from relzoo.formats.source import Source

START = re.compile(r"#FORMAT=WebAnno TSV 3.*")

_FIRST_LAYER_COLUMN = 3  # after the token's address, offsets and text
_MAX_GAP = 1000  # characters between two tokens
_GRAMMAR_LAYERS = (".Dependency", ".POS", ".Lemma", ".MorphologicalFeatures")
_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)(?:_(\d+))?\])?")  # PER, PER[1] or 1-1[1_2]
_ESCAPE = re.compile(r"\\(.)")


class _Columns(NamedTuple):
    entity_type: int
    relation_label: int | None
    relation_source: int | None


def read_records(source: Source) -> Iterator[tuple[None, Document]]:
    """Yield the file's one document."""
    lines = list(source.read_nonblank_lines())
    columns = _find_columns(source, [line for _, line in lines if line.startswith("#T_")])
    builder = _DocumentBuilder(columns)
    for number, line in lines:
        if not line.startswith(("#", '"#')):
            try:
                builder.add_row(line.split("\t"))
            except (IndexError, KeyError, ValueError):
                message = (
                    f"{fields.format_value(line)} is not a token row. Expected an address such as 1-2, offsets that "
                    "fit the token, the token and the header's layers, in this order and separated by tabs"
                )
                raise source.make_error(number, message) from None
    try:
        document = builder.build()
    except DataError as error:
        raise source.make_error(None, error) from None
    yield None, document


def parse(document: Document) -> Document:
    return document


def _find_columns(source: Source, header: list[str]) -> _Columns:
    """Find the first relation layer that is not grammatical, and the span layer that it links."""
    span_columns, relation, column = {}, None, _FIRST_LAYER_COLUMN
    for line in header:
        name, *features = line.strip().partition("=")[2].split("|")
        value_column = column + next((i for i, feature in enumerate(features) if feature in ("value", "label")), 0)
        column += max(len(features), 1)
        if name.endswith(_GRAMMAR_LAYERS):
            continue
        if line.startswith("#T_SP"):
            span_columns[name] = value_column
        elif line.startswith("#T_RL") and features and relation is None:
            relation = features[-1].removeprefix("BT_"), value_column if len(features) > 1 else None, column - 1
    span_layer, label_column, source_column = relation or (next(iter(span_columns), ""), None, None)
    if span_layer not in span_columns:
        raise source.make_error(None, "the header has no #T_SP line for the entities. Export as WebAnno TSV 3.3")
    return _Columns(span_columns[span_layer], label_column, source_column)


class _DocumentBuilder:
    """Reconstructs the text from the tokens and their offsets, which count UTF-16 units."""

    def __init__(self, columns: _Columns) -> None:
        self.columns = columns
        self.parts: list[str] = []
        self.length = 0
        self.sentences: dict[str, tuple[int, int]] = {}
        self.entities: dict[str, Span] = {}  # by number or, for an entity without one, by its token's address
        self.relations: list[tuple[str, str, str | None]] = []

    def add_row(self, raw_cells: list[str]) -> None:
        cells = [fields.unquote_cell(cell.strip()) for cell in raw_cells]  # as a spreadsheet may have saved them
        address, (start, end) = cells[0], map(int, cells[1].split("-"))
        if "." not in address:  # 1-2.1 is a part of the token 1-2
            tokens = map(_unescape, (raw_cells[2], cells[2]))  # the token itself may have spaces or quotation marks
            token = next((token for token in tokens if len(token.encode("utf-16-le")) // 2 == end - start), None)
            if token is None or not 0 <= start - self.length <= _MAX_GAP:
                raise ValueError
            self.parts += [" " * (start - self.length), token]
            self.length, sentence = end, address.partition("-")[0]
            self.sentences[sentence] = self.sentences.get(sentence, (start, end))[0], end
        for entity_type, number, _ in _split_cell(cells[self.columns.entity_type]):
            type_name = fields.parse_entity_type(_parse_label(entity_type))
            previous = self.entities.get(number or address, Span(start, end))
            self.entities[number or address] = Span(previous.start, end, type_name)
        if self.columns.relation_source is not None:
            sources = _split_cell(cells[self.columns.relation_source])
            label_column = self.columns.relation_label
            labels = _split_cell(cells[label_column]) if label_column else [("*", "", "")] * len(sources)
            for (source, source_number, target_number), (label, _, _) in zip(sources, labels, strict=True):
                subject = source if source_number in ("", "0") else source_number
                object = address if target_number in ("", "0") else target_number
                self.relations.append((subject, object, _parse_label(label)))

    def build(self) -> Document:
        text = "".join(self.parts)
        convert = make_utf16_converter(text)
        sentences = sorted((convert(start), convert(end)) for start, end in self.sentences.values())
        entities = {key: Span(convert(start), convert(end), name) for key, (start, end, name) in self.entities.items()}
        return build_document(Document(None, text, sentences=sentences), entities, self.relations)


def _split_cell(cell: str) -> list[tuple[str, str, str]]:
    """Return each annotation of a cell as its value and up to two numbers."""
    return [] if cell == "_" else _VALUE.findall(cell)


def _parse_label(value: str) -> str | None:
    return None if value == "*" else fields.parse_identifier(_unescape(value), "label")


def _unescape(value: str) -> str:
    return _ESCAPE.sub(lambda match: {"t": "\t", "n": "\n", "r": "\r"}.get(match[1], match[1]), value)
