"""Label Studio's full JSON export: tasks with `data` and `annotations`."""

import re
from collections.abc import Callable
from typing import Any

from relzoo.document import Document
from relzoo.errors import DataError
from relzoo.example import Span
from relzoo.formats import fields
from relzoo.formats.annotations import Notice, build_document, make_utf16_converter

_URL = re.compile(r"(?:/data/|[a-z][\w-]*://)\S+|/\S+\.\w+")


def matches(record: dict[str, Any]) -> bool:
    return ("data" in record and "annotations" in record) or "annotation_id" in record


def parse(record: dict[str, Any]) -> Document | Notice:
    if "annotation_id" in record and "annotations" not in record:
        raise DataError("Label Studio's JSON-MIN export has no relations. Export the project as full JSON")
    annotations = [annotation for annotation in record["annotations"] if not annotation.get("was_cancelled")]
    if not annotations:
        return Notice("tasks ignored because they were skipped or not annotated")
    results = max(annotations, key=lambda annotation: bool(annotation.get("ground_truth")))["result"]
    text = _get_text(record["data"])
    to_code_points = make_utf16_converter(text)
    regions = (result for result in results if result["type"] == "labels")
    entities = {region["id"]: _parse_region(text, region["value"], to_code_points) for region in regions}
    result_types = {result.get("id"): result["type"] for result in results}
    relations = []
    for link in (result for result in results if result["type"] == "relation"):
        a, b = link["from_id"], link["to_id"]
        for key in (key for key in (a, b) if key in result_types and key not in entities):
            raise DataError(
                f"a relation links regions of type {fields.format_value(result_types[key])}. Only <Labels> on a "
                "<Text> tag gives offsets into the text, so no other type is read"
            )
        orders = {"left": [(b, a)], "bi": [(a, b), (b, a)]}.get(link.get("direction"), [(a, b)])
        relations += [(*order, label) for order in orders for label in _get_labels(link)]
    document = build_document(Document(fields.parse_identifier(record.get("id"), "id"), text), entities, relations)
    if len(annotations) > 1:
        return Notice("tasks with several annotations, of which the ground truth or else the first is used", document)
    return document


def _get_text(data: dict[str, Any]) -> str:
    """Return the task's text. The project's template names its field, and the export omits the template."""
    texts = [data["text"]] if "text" in data else [value for value in data.values() if type(value) is str]
    if len(texts) != 1:
        names = fields.format_value(list(data))
        raise DataError(f"the task's text could be any of {names}. Rename its field to 'text'")
    if _URL.fullmatch(text := fields.validate_string(texts[0])):
        raise DataError(
            f'the task has the path {fields.format_value(text)} in place of its text, as with valueType="url". '
            "Replace the path by the contents of that file"
        )
    return text


def _get_labels(result: dict[str, Any]) -> list[str] | list[None]:
    return fields.validate_strings(result.get("labels") or [], "labels") or [None]


def _parse_region(text: str, value: dict[str, Any], to_code_points: Callable[[int], int]) -> Span:
    start, end = fields.parse_integer(value["start"]), fields.parse_integer(value["end"])
    if (expected_text := value.get("text")) is not None:
        expected_text = fields.validate_string(expected_text, "entity's text")
        if "\\n" not in text[start : end + 1]:
            expected_text = expected_text.replace("\\n", "\n")  # the editor escapes the line breaks of a selection
        utf16_text = text[to_code_points(start) : to_code_points(end)]
        if text[start:end] != expected_text and utf16_text.split() == expected_text.split():
            start, end = to_code_points(start), to_code_points(end)  # older exports count UTF-16 units
    span = Span(start, end, fields.parse_entity_type(_get_labels(value)[0]))
    return fields.validate_span_text(text, span, expected_text, "entity")
