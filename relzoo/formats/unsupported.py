"""Well-known formats that relzoo cannot read. They are recognized so that the error can say why."""

import re
from typing import Any

_DOCUMENT_LEVEL = (
    "{} relations are document-level: they link entities of a whole document, and relzoo classifies a pair of mentions"
)
_FILE_STARTS = {
    "PubTator": re.compile(r"\s*\w+\|t\|"),
    "BioC": re.compile(r"\s*(?:<[?!][^>]*>\s*)*<collection\b"),
}
_PLACEHOLDER = re.compile(r"@[A-Z][A-Z_-]*\$")


def describe_unsupported_file(text: str) -> str | None:
    """Return why the file that starts with `text` cannot be read, if its format is known."""
    return next((_DOCUMENT_LEVEL.format(name) for name, start in _FILE_STARTS.items() if start.match(text)), None)


def describe_unsupported_record(record: Any) -> str | None:
    """Return why a JSON record cannot be read, if its format is known."""
    if type(record) is not dict:
        return None
    if "vertexSet" in record:
        return _DOCUMENT_LEVEL.format("DocRED")
    return describe_unsupported_markers(str(record.get("text", record.get("sentence"))))


def describe_unsupported_markers(text: str) -> str | None:
    """Return why the entity markers of `text` cannot be read, if their syntax is recognized."""
    if placeholders := _PLACEHOLDER.findall(text):
        markers = f"the placeholders {' and '.join(placeholders[:2])}"
    elif "<< " in text and "[[ " in text:
        markers = "SciBERT's markers << >> and [[ ]]"
    else:
        return None
    return f"{markers} do not say which entity is the subject. Mark it as <e1>...</e1>, and the object as <e2>...</e2>"
