"""Writes extracted relations as JSON lines, CSV or brat annotations."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import IO

from relzoo._utils.files import write_text
from relzoo.extraction.extractor import ExtractedDocument, Relation
from relzoo.formats.json_records import encode_json

_ENTITY_KEYS = ("type", "document_start", "document_end")
_CSV_COLUMNS = [
    *("document", "subject", "label", "object", "score", "text"),
    *(f"{role}_{key}" for role in ("subject", "object") for key in _ENTITY_KEYS),
]
_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_LINE_FRAGMENT = re.compile(r"\S(?:[^\r\n\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_MAX_STEM_LENGTH = 50  # at four bytes per character, a temporary file's name still fits in 255 bytes


def write_jsonl(relations: Iterable[Relation], file: IO[bytes]) -> None:
    """Write one JSON record for each relation."""
    file.writelines(f"{encode_json(relation.to_record())}\n".encode() for relation in relations)


def write_csv(relations: Iterable[Relation], file: IO[bytes], include_top: bool = False) -> None:
    """Write one row for each relation, in UTF-8 with the byte order mark that Excel needs.

    A cell that a spreadsheet would evaluate as a formula is prefixed with an apostrophe.
    """
    columns = [*_CSV_COLUMNS, "top"] if include_top else _CSV_COLUMNS
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file, "backslashreplace"))
    writer.writerow(columns)
    for relation in relations:
        record = relation.to_record()
        for role in ("subject", "object"):
            record |= {f"{role}_{key}": record[role][key] for key in _ENTITY_KEYS} | {role: record[role]["text"]}
        record["top"] = encode_json(record["top"]) if include_top else None
        writer.writerow(_escape_formula(record[column]) for column in columns)


def write_brat(documents: Iterable[ExtractedDocument], output_directory: Path) -> None:
    """Write a `.txt` and an `.ann` file for each document, named after its id. No existing file is replaced."""
    output_directory.mkdir(parents=True, exist_ok=True)
    used_stems = {path.stem.casefold() for path in output_directory.iterdir()}
    suffix_numbers = count(2)
    for extracted in documents:
        name = re.sub(r"\.(?:txt|jsonl?)\b", "", Path(extracted.document.id or "").name)
        stem = base_stem = re.sub(r"[^\w-]+", "-", name).strip("-")[-_MAX_STEM_LENGTH:] or "document"
        while stem.casefold() in used_stems:
            stem = f"{base_stem}-{next(suffix_numbers)}"
        used_stems.add(stem.casefold())
        write_text(output_directory / f"{stem}.txt", extracted.document.text)
        write_text(output_directory / f"{stem}.ann", "".join(_format_annotations(extracted)))


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value


def _format_annotations(extracted: ExtractedDocument) -> Iterator[str]:
    document, scores = extracted
    for number, (start, end, entity_type) in enumerate(document.entities, 1):
        fragments = list(_LINE_FRAGMENT.finditer(document.text, start, end))  # brat splits a span at line breaks
        offsets = ";".join(f"{fragment.start()} {fragment.end()}" for fragment in fragments)
        text = " ".join(fragment[0] for fragment in fragments)
        yield f"T{number}\t{_format_name(entity_type or 'Entity')} {offsets}\t{text}\n"
    for number, ((subject, object, label), score) in enumerate(zip(document.relations, scores), 1):
        yield f"R{number}\t{_format_name(label or '')} Arg1:T{subject + 1} Arg2:T{object + 1}\n"
        yield f"#{number}\tAnnotatorNotes R{number}\tscore {score}\n"


def _format_name(name: str) -> str:
    """Replace whitespace, which separates brat's fields."""
    return re.sub(r"\s", "_", name)
