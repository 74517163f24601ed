"""SemEval-2010 Task 8 and KBP37: an id and a quoted sentence, then lines for its label and a comment."""

import re
from collections.abc import Iterator

from relzoo.document import SkippedPair
from relzoo.errors import DataError
from relzoo.example import Example
from relzoo.formats.fields import format_value
from relzoo.formats.source import Source
from relzoo.formats.tagged import parse_padded

SENTENCE = re.compile(r'([^\t]+)\t\s*"(.*)"', re.DOTALL)
_MISREAD = re.compile(r"[\r\n\0]|^Comment:|^[\ufeff\[{]")


def read_records(source: Source) -> Iterator[tuple[int, list[str]]]:
    """Yield each sentence's line, with the lines below it that are not comments."""
    start, block = 0, list[str]()
    for number, padded in source.read_nonblank_lines():
        line = padded.strip()
        if line.startswith("Comment:"):
            continue
        if block and not _is_label(line):
            yield start, block
            block = []
        start = start if block else number
        block.append(line)
    if block:
        yield start, block


def parse(lines: list[str]) -> Example | SkippedPair:
    first, *labels = lines
    if not (match := SENTENCE.fullmatch(first)):
        raise DataError(f"expected an id, a tab and a sentence in double quotes, not {format_value(first)}")
    if len(labels) > 1:
        raise DataError(
            f"{format_value(labels[1])} follows the label {format_value(labels[0])}. Start a note with 'Comment:'"
        )
    return parse_padded(match[2].strip(), labels[0] if labels else None, match[1].strip())


def dump(example: Example) -> list[str]:
    (a, b, _), (c, d, _) = example.subject, example.object
    # At one offset, closing tags come first, and the outer entity's tags enclose the inner one's.
    tags = [(a, 1, -b, "<e1>"), (b, 0, -a, "</e1>"), (c, 1, -d, "<e2>"), (d, 0, -c, "</e2>")]
    text = example.text
    for offset, _, _, tag in sorted(tags, reverse=True):
        text = text[:offset] + tag + text[offset:]
    lines = [f'{example.id}\t"{text}"', *([] if example.label is None else [example.label])]
    if any(_MISREAD.search(line) for line in lines) or not all(map(_is_label, lines[1:])):
        raise DataError("the lines would not read back as one record")
    return lines


def _is_label(line: str) -> bool:
    return line != "" and line == line.strip() and "\t" not in line and "<e1>" not in line
