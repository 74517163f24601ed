"""R-BERT's TSV: no header, and on each line a label and a tagged sentence, separated by a tab."""

import re

from relzoo.document import SkippedPair
from relzoo.errors import DataError
from relzoo.example import Example
from relzoo.formats.fields import format_value, unquote_cell
from relzoo.formats.source import Source
from relzoo.formats.tagged import parse_padded

_TAGGED = re.compile("<e1>", re.IGNORECASE)
_NUMBER = re.compile(r'"?\d+"?')

read_records = Source.read_nonblank_lines


def matches_line(line: str) -> bool:
    """Whether a file that starts with `line` has this format. A number beside the sentence may be an id."""
    cells = _split_cells(line)
    other_cells = [cell for cell in cells if not _TAGGED.search(cell)]
    return len(cells) - len(other_cells) == 1 and not all(map(_NUMBER.fullmatch, other_cells))


def parse(line: str) -> Example | SkippedPair:
    cells = _split_cells(line)
    if len(cells) > 2:
        raise DataError(
            f"the row has {len(cells)} cells and the file has no header, so the label's column is unknown. "
            "Add a header row that names the columns 'text' and 'label'"
        )
    if len(cells) < 2 and "\t" not in line:
        raise DataError(f"expected a label, a tab and a tagged sentence, not {format_value(line)}")
    label, sentence = sorted(["", *cells], key=lambda cell: bool(_TAGGED.search(cell)))[-2:]
    if label.startswith('"') or '""' in sentence:  # saved by a spreadsheet or by pandas
        label, sentence = map(unquote_cell, (label, sentence))
    return parse_padded(sentence, label or None)


def _split_cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("\t") if cell.strip()]
