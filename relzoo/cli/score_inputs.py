"""The files that `relzoo score` reads: `id<TAB>label` lists, predictions, and any labelled format."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

from relzoo.example import Example
from relzoo.formats import ParsedFile, csv, jsonl, tagged
from relzoo.formats.detect import BINARY_SUFFIXES
from relzoo.formats.fields import format_value, parse_identifier
from relzoo.formats.reader import load_source
from relzoo.formats.source import Source
from relzoo.scoring import Metric

_RECORD_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class LabelRecord(NamedTuple):
    """A label, its file and line for messages, its pair if the file has sentences, and the pair's further labels."""

    label: str | None
    location: str
    example: Example | None = None
    other_labels: tuple[str, ...] = ()


@dataclass
class LabelFile:
    """The contents of a key or of an answer file.

    Attributes:
        records: The record of each id.
        parsed: The parsed file, unless it is a list or a file of predictions.
        gold: For test-predictions.jsonl, the gold record of each id.
        metric: The metric that `test` used.
        negative: The negative label that `test` used, or "" if it had none.
        symmetric: The labels that the predictions mark as symmetric.
        skipped_labels: The labels of the gold pairs that could not be represented.
        is_extraction: The records are the output of `extract`.
    """

    records: dict[str, LabelRecord] = field(default_factory=dict)
    parsed: ParsedFile | None = None
    gold: dict[str, LabelRecord] = field(default_factory=dict)
    metric: Metric | None = None
    negative: str | None = None
    symmetric: set[str] = field(default_factory=set)
    skipped_labels: list[str] = field(default_factory=list)
    is_extraction: bool = False


def read_label_file(path: str, format: str | None, encoding: str | None) -> LabelFile:
    """Read a key or an answer file, or standard input for `-`."""
    with Source(path, encoding) as source:
        if format is None and not source.is_directory and source.path.suffix.lower() not in BINARY_SUFFIXES:
            if _is_list(source.first_line):
                return _read_list(source)
            if _is_prediction(source.first_line):
                return _read_predictions(source)
        parsed = load_source(source, format)
    skipped_labels = [pair.label for pair in parsed.skipped if pair.label]
    return LabelFile(make_records(parsed.name, parsed.examples), parsed, skipped_labels=skipped_labels)


def make_records(file_name: str, examples: Iterable[Example]) -> dict[str, LabelRecord]:
    """Return the record of each example's id."""
    return {e.id or "": LabelRecord(e.label, f"{file_name}, {e.name}", e) for e in examples}


def _is_list(line: str) -> bool:
    return line.count("\t") == 1 and not (line[0] in "[{" or tagged.TAG.search(line) or csv.is_header(line))


def _is_prediction(line: str) -> bool:
    try:
        record = json.loads(line)
        return ("score" in record or "gold" in record) and jsonl.matches(record) and "label" in record
    except _RECORD_ERRORS:
        return False


def _add_record(contents: LabelFile, id: str, record: LabelRecord, source: Source, line_number: int) -> None:
    if id in contents.records:
        raise source.make_error(line_number, f"the id {format_value(id)} is repeated. Give each id one line")
    contents.records[id] = record


def _read_list(source: Source) -> LabelFile:
    contents = LabelFile()
    for number, line in source.read_nonblank_lines():
        cells = [cell.strip() for cell in line.strip().split("\t")]
        if len(cells) != 2:
            raise source.make_error(number, f"expected an id, a tab and a label, not {format_value(line)}")
        if contents.records or cells[0].lower() != "id":  # skips a header
            _add_record(contents, cells[0], LabelRecord(cells[1], f"{source.name}, line {number}"), source, number)
    if not contents.records:
        raise source.make_error(None, "the file has no labels")
    return contents


def _read_predictions(source: Source) -> LabelFile:
    contents = LabelFile()
    for index, (number, line) in enumerate(source.read_nonblank_lines()):
        try:
            record = json.loads(line)
            example, gold = jsonl.parse(record), parse_identifier(record.get("gold"), "gold")
            other_labels = tuple(str(item["label"]) for item in record.get("other_labels", ()))
            if record.get("document") is not None:
                example.document, example.offset = str(record["document"]), int(record["offset"])
            contents.is_extraction |= isinstance(subject := record.get("subject"), dict) and "document_start" in subject
            if "scoring" in record:
                _apply_settings(contents, record["scoring"])
        except _RECORD_ERRORS as error:
            raise source.make_error(number, f"invalid prediction record ({error})") from None
        id, location = example.id or str(index + 1), f"{source.name}, line {number}"
        id = str(index + 1) if contents.is_extraction else id  # nested entities and several labels repeat an id
        _add_record(contents, id, LabelRecord(example.label, location, example, other_labels), source, number)
        contents.gold[id] = LabelRecord(gold, location, example)
        if example.label and record.get("symmetric") is True:
            contents.symmetric.add(example.label)
    return contents


def _apply_settings(contents: LabelFile, settings: dict[str, Any]) -> None:
    """Copy the `scoring` key, which `test` writes in its first record."""
    if settings["metric"] not in get_args(Metric):
        raise ValueError(f"unknown metric {format_value(settings['metric'])}")
    contents.metric, contents.negative = settings["metric"], str(settings["negative"] or "")
    contents.symmetric |= set(map(str, settings["symmetric"]))
    contents.skipped_labels += map(str, settings["skipped"])
