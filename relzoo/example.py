"""An example: a sentence, two entities in it and, when known, their relation."""

import gc
import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple, Self

from relzoo.errors import DataError

MAX_TOKENS = 1000
"""The maximum number of tokens in an example. Parsing a sentence of this length takes about 2.5 GB."""

_TAG = re.compile(r"(</?e[12]>)")
_TAGS = ("<e1>", "</e1>", "<e2>", "</e2>")


class Span(NamedTuple):
    """An entity. Offsets count code points of the text, and `end` is exclusive."""

    start: int
    end: int
    type: str | None = None


@dataclass(slots=True)
class Tokens:
    """An example's words, with their tags and dependency parse where known.

    Attributes:
        words: Substrings of the example's text, in order.
        subject: The (start, end) word indices of the subject. The end is exclusive.
        object: The same for the object.
        heads: The index of each word's parent in the dependency tree, and -1 for the root.
        deprels: The label of each word's edge to its parent.
        pos: Part-of-speech tags.
        ner: Named-entity tags.
    """

    words: list[str]
    subject: tuple[int, int]
    object: tuple[int, int]
    heads: list[int] | None = None
    deprels: list[str] | None = None
    pos: list[str] | None = None
    ner: list[str] | None = None

    def __post_init__(self) -> None:
        token_count = len(self.words)
        for start, end in (self.subject, self.object):
            if not 0 <= start < end <= token_count:
                raise DataError(
                    f"an entity's tokens {start}:{end} are empty or outside the {token_count} tokens. Check its "
                    "start and end, and count tokens from 0"
                )
        for name in ("heads", "deprels", "pos", "ner"):
            column = getattr(self, name)
            if column is not None and len(column) != token_count:
                raise DataError(f"there are {token_count} tokens but {len(column)} {name}. Make the lengths agree")
        if self.heads is not None:
            _validate_heads(self.heads)


@dataclass(slots=True)
class Example:
    """A sentence with a subject and an object. One entity may lie inside the other.

    Attributes:
        text: The sentence, without tags.
        subject: The first argument of the relation, `<e1>` in tagged text.
        object: The second argument, `<e2>`.
        label: The relation, or None when it is not known.
        id: The example's name in its file.
        tokens: The file's own tokens and parse. Without them relzoo tokenizes and parses the text.
        document: The id of the annotated document that contains the pair, or None if its file lists single pairs.
        offset: The offset of `text` in that document.
    """

    text: str
    subject: Span
    object: Span
    label: str | None = None
    id: str | None = None
    tokens: Tokens | None = None
    document: str | None = field(default=None, compare=False)
    offset: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        text = self.text
        for role, (start, end, _) in (("subject", self.subject), ("object", self.object)):
            if start < 0 or end > len(text):
                raise DataError(
                    f"the {role} at {start}:{end} is outside the text of {len(text)} characters. Count "
                    "characters from 0, not bytes"
                )
            if end <= start or text[start:end].isspace():
                raise DataError(f"the {role} at {start}:{end} is empty. Make it cover at least one word")
        (a, b, _), (c, d, _) = self.subject, self.object
        if a < c < b < d or c < a < d < b:
            raise DataError(f"{text[a:b]!r} and {text[c:d]!r} overlap, and neither contains the other. Shorten one")
        if a == c and b == d:
            raise DataError(f"the subject and the object are the same span, {text[a:b]!r}. Mark two entities")

    @classmethod
    def from_tagged(cls, tagged: str, label: str | None = None, id: str | None = None) -> Self:
        """Parse `The <e1>fire</e1> came from a <e2>spark</e2>.` A span excludes whitespace next to its tags."""
        segments = _TAG.split(tagged)
        offsets, offset = {}, 0
        for before, tag in zip(segments[::2], segments[1::2]):
            if tag in offsets:
                raise DataError(f"{tag} occurs more than once. Mark one subject and one object")
            offset += len(before)
            offsets[tag] = offset
        if len(offsets) < len(_TAGS):
            missing = ", ".join(tag for tag in _TAGS if tag not in offsets)
            raise DataError(f"the sentence lacks {missing}. Mark its entities as <e1>...</e1> and <e2>...</e2>")
        for opening, closing in zip(_TAGS[::2], _TAGS[1::2]):
            if offsets[closing] < offsets[opening]:
                raise DataError(f"{closing} comes before {opening}. Swap them")
        text = "".join(segments[::2])
        subject = _trim_span(text, offsets["<e1>"], offsets["</e1>"])
        return cls(text, subject, _trim_span(text, offsets["<e2>"], offsets["</e2>"]), label, id)

    def text_of(self, span: Span) -> str:
        """Return the text of an entity."""
        return self.text[span.start : span.end]

    @property
    def name(self) -> str:
        """The example's name in error messages."""
        return f"example {self.id}" if self.id is not None else f"the example {self.text[:40]!r}"


def _trim_span(text: str, start: int, end: int) -> Span:
    inner = text[start:end]
    start += len(inner) - len(inner.lstrip())
    return Span(start, start + len(inner.strip()))


def _validate_heads(heads: list[int]) -> None:
    """Check that every word has a path to a root. Several roots are allowed: encoding joins them."""
    if min(heads) < -1 or max(heads) >= len(heads):
        index = next(index for index, head in enumerate(heads) if not -1 <= head < len(heads))
        raise DataError(f"heads[{index}] is {heads[index]}; expected -1 <= head < {len(heads)}. Fix or omit the parse")
    ancestors: Sequence[int] = (*heads, -1)  # the root's parent, -1, is its own parent
    for _ in range(len(heads).bit_length()):
        ancestors = itemgetter(*ancestors)(ancestors)  # doubles the distance to the ancestor
    if (node := max(ancestors)) >= 0:
        raise DataError(f"the heads do not form a tree: token {node + 1} is part of a cycle. Fix or omit the parse")


def make_annotation_key(example: Example) -> Hashable:
    """Identify the pair of `example` in its annotated document. Without a document, the result is None."""
    if example.document is None:
        return None
    return example.document, example.offset, example.text, example.subject[:2], example.object[:2]


def make_label_key(label: str) -> str:
    """Return a key that is equal for labels or entity types that differ only in letter case or in Unicode form."""
    return unicodedata.normalize("NFKC", label).casefold()


def opposite(label: str) -> str | None:
    """Return the label of the reversed pair, or None if `label` has no direction suffix such as `(e2,e1)`."""
    suffix = {"(e1,e2)": "(e2,e1)", "(e2,e1)": "(e1,e2)"}.get(label[-7:])
    return suffix and label[:-7] + suffix


@contextmanager
def collector_paused() -> Iterator[None]:
    """Disable the cyclic garbage collector, which would repeatedly traverse a growing list of acyclic examples."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
