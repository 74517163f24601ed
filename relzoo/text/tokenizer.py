"""The tokenizer that every model and parser uses, so that training and prediction agree."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import pairwise

from relzoo.example import Example, Tokens

# Python's \w excludes combining marks, which would separate NFD accents and Indic vowels from their words.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2100)) if unicodedata.category(c)[0] == "M")
_LETTER = rf"[\w{_MARKS}]"
_CLITIC = r"['’](?:s|re|ve|ll|d|m)\b"
_TOKEN = re.compile(
    rf"""[A-Za-z]+(?=[ ])                        # the common case, first for speed
    | [A-Za-z]+(?=n['’]t\b) | n['’]t\b | (?<=\w){_CLITIC}  # do n't, cat 's: as in treebanks
    | (?:[A-Z]\.){{2,}}                          # U.S.
    | {_LETTER}+(?:(?:[-.]|(?<=\d)[,:](?=\d)|(?!{_CLITIC})['’]){_LETTER}+)*
    | \S""",
    re.VERBOSE,
)

split_words: Callable[[str], list[str]] = _TOKEN.findall


def tokenize(example: Example, word_starts: Iterable[int] | None = None) -> Tokens:
    """Split the example's text into words. An entity boundary is always a word boundary.

    Args:
        example: The text and its entities.
        word_starts: The start offsets of another tokenizer's words, to use instead of the regular expression.
    """
    (a, b, _), (c, d, _) = example.subject, example.object
    text = example.text
    split = split_words if word_starts is None else str.split
    words: list[str] = []
    word_index = {0: 0}
    for start, end in pairwise(sorted({0, a, b, c, d, len(text), *(word_starts or ())})):
        words += split(text[start:end])
        word_index[end] = len(words)
    return Tokens(words, (word_index[a], word_index[b]), (word_index[c], word_index[d]))


def compute_word_offsets(text: str, words: Iterable[str]) -> list[tuple[int, int]]:
    """Return the start and end offset in `text` of each of its `words`."""
    offsets, end = [], 0
    for word in words:
        start = text.index(word, end)
        end = start + len(word)
        offsets.append((start, end))
    return offsets
