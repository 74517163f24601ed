"""One sentence per line, with its entities marked as `<e1>...</e1>` and `<e2>...</e2>`."""

import re

from relzoo.document import SkippedPair
from relzoo.errors import DataError
from relzoo.example import Example
from relzoo.formats.source import Source
from relzoo.formats.unsupported import describe_unsupported_markers

TAG = re.compile(r"</?e[12]>")

_UPPER_CASE_TAG = re.compile(r"</?E[12]>")
_PADDING = re.compile(r"(?<!\S)(<e[12]>) +|(?<! ) +(</e[12]>)(?!\S)")
_EMPTY_ENTITY = re.compile(r"<(e[12])>\s*</\1>")


def parse_tagged(text: str, label: str | None = None, id: str | None = None) -> Example:
    """Call `Example.from_tagged`. If `text` has other entity markers, the error names them."""
    if "<e1>" not in (text := _lower_tags(text)) and (message := describe_unsupported_markers(text)):
        raise DataError(message)
    return Example.from_tagged(text, label, id)


def parse_padded(text: str, label: str | None, id: str | None = None) -> Example | SkippedPair:
    """Parse a corpus's sentence, which may have spaces on both sides of a tag or, as in KBP37, an empty entity."""
    if _EMPTY_ENTITY.search(text := _lower_tags(text)):
        return SkippedPair(label, "an entity is empty", id=id)
    if "<e1> " in text or "<e2> " in text or " </e" in text:
        text = _PADDING.sub(r"\1\2", text)
    return parse_tagged(text, label, id)


def _lower_tags(text: str) -> str:
    return text if "<e1>" in text else _UPPER_CASE_TAG.sub(lambda tag: tag[0].lower(), text)


read_records = Source.read_nonblank_lines
parse = parse_tagged
