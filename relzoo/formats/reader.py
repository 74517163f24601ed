"""Reading a file, a directory or an archive into validated examples and documents."""

import logging
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count

from relzoo.candidates import generate_unlisted_pairs
from relzoo.document import Document, SkippedPair
from relzoo.errors import DataError, Option
from relzoo.example import MAX_TOKENS, Example, collector_paused, make_label_key
from relzoo.formats.annotations import Notice, merge_examples
from relzoo.formats.detect import FORMATS, list_data_files, open_records
from relzoo.formats.fields import format_value, validate_token_count
from relzoo.formats.labels import describe_spellings, is_usual_negative
from relzoo.formats.source import ErrorHandler, Source, StrPath
from relzoo.text.tokenizer import split_words

log = logging.getLogger(__name__)

_MALFORMED_RECORD_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@dataclass
class ParsedFile:
    """The contents of a file, a directory or an archive.

    Attributes:
        name: The file's name in messages.
        format: The name of its format.
        examples: The pairs that it lists.
        documents: Its texts with all their entities, if its format annotates whole texts.
        skipped: The pairs that it lists and that an `Example` cannot represent.
    """

    name: str
    format: str = ""
    examples: list[Example] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    skipped: list[SkippedPair] = field(default_factory=list)

    @property
    def symmetric(self) -> list[str]:
        """The labels that the file declares to hold for both orders of a pair."""
        return sorted({label for document in self.documents for label in document.symmetric})

    def generate_candidates(
        self, negative: str | None, symmetric: Collection[str] = (), force: bool = False
    ) -> list[Example]:
        """Return `examples`, followed by the pairs that the file does not list, with the ids `n1`, `n2` and so on.

        Args:
            negative: The label of the added pairs. A file that already lists a pair with this label gets no more.
            symmetric: The reverse of a relation with one of these labels gets that label instead of `negative`.
            force: Also add pairs to a file that lists negative pairs, or that lists single pairs and no documents.
        """
        documents = self.documents or (merge_examples(self.examples) if force else [])
        if not force and (not documents or _lists_negatives(documents, negative)):
            return list(self.examples)
        ids = {pair.id for pairs in (self.examples, self.skipped) for pair in pairs}
        with collector_paused():
            unlisted = list(_generate_numbered_pairs(self.name, documents, ids, negative, symmetric))
        if negative is not None:
            negative_count = sum(pair.label == negative for pair in unlisted)
            log.info("%s: generated %s negative pairs, labeled %s", self.name, f"{negative_count:,}", negative)
        return self.examples + unlisted


def stream(
    path: StrPath,
    format: str | None = None,
    encoding: str | None = None,
    *,
    candidates: bool = False,
    symmetric: Collection[str] = (),
    negative: str | None = None,
) -> Iterator[Example]:
    """Yield the examples of a file as they are read. An invalid record raises `DataError` when it is reached.

    Args:
        path: A file, a directory, a ZIP archive or a path inside one, or `-` for standard input.
        format: A name in `FORMATS`. By default it is detected.
        encoding: The text's encoding, if it is not UTF-8.
        candidates: After the listed pairs of annotated documents, yield their other pairs, without a label.
            The pairs and ids are those of `ParsedFile.generate_candidates`. The documents may have no relations.
        symmetric: With `candidates`, the reverse of a relation with one of these labels gets that label.
        negative: With `candidates`, a file that lists a pair with this label gets no other pairs.
            By default any usual negative label has that effect.
    """
    with Source(path, encoding) as source:
        reader = _Reader(source, format, keep_documents=candidates)
        yield from reader.read_examples()
        documents = reader.parsed_file.documents
        if documents and not _lists_negatives(documents, negative):
            for example in _generate_numbered_pairs(source.name, documents, reader.ids, None, symmetric):
                reader.example_count += 1
                yield example
        if documents and not reader.example_count:
            log.warning("%s: no sentence has two entities, so there is no candidate pair", source.name)
        reader.finish_reading(allow_empty=bool(documents))


def read(path: StrPath, format: str | None = None, encoding: str | None = None) -> list[Example]:
    """Return the examples of a file, after validating all of it.

    Args:
        path: A file, a directory, a ZIP archive or a path inside one, or `-` for standard input.
        format: A name in `FORMATS`. By default it is detected.
        encoding: The text's encoding, if it is not UTF-8.
    """
    return load(path, format, encoding).examples


def load(
    path: StrPath, format: str | None = None, encoding: str | None = None, on_error: ErrorHandler | None = None
) -> ParsedFile:
    """Read a file as `read` does. `on_error` receives the error of each invalid record, which is then omitted."""
    with Source(path, encoding, on_error) as source:
        return load_source(source, format)


def load_source(source: Source, format: str | None) -> ParsedFile:
    """Read a source that is already open."""
    reader = _Reader(source, format, keep_documents=True, check_label_case=True)
    with collector_paused():
        reader.parsed_file.examples = list(map(_intern_tokens, reader.read_examples()))
    reader.finish_reading()
    return reader.parsed_file


class _Reader:
    """One pass over a source. It fills `parsed_file`, except for its examples."""

    def __init__(
        self, source: Source, format: str | None, keep_documents: bool, check_label_case: bool = False
    ) -> None:
        self.source, self.format = source, format
        self.keep_documents, self.check_label_case = keep_documents, check_label_case
        self.parsed_file = ParsedFile(source.name)
        self.ids: set[str | None] = set()
        self.label_spellings: dict[str, str] = {}
        self.notices = Counter[str]()
        self.example_count = self.document_count = self.error_count = 0

    def read_examples(self) -> Iterator[Example]:
        root = self.source
        if root.is_directory:
            paths = list_data_files(root, self.format)
            for path in paths:
                with root.open_related(path) as source:
                    head = source.binary.peek(1024)
                    if head.strip() or len(head) >= 1024:  # brat leaves a blank file for a text without annotations
                        id_prefix = f"{path.relative_to(root.path).as_posix()}:" if len(paths) > 1 else ""
                        yield from self._read_file(source, id_prefix)
        else:
            yield from self._read_file(root, "")

    def finish_reading(self, allow_empty: bool = False) -> None:
        """Raise if the source gave neither an example nor an error. Otherwise log the notices and skipped pairs."""
        skipped = self.parsed_file.skipped
        if not (self.example_count or self.error_count or allow_empty):
            if skipped:
                raise DataError(f"{skipped[0].location}: no pair can be read, as {skipped[0].reason}")
            cause = ", only texts with no relations. Export the relations too" if self.document_count else ""
            ignored = "".join(f" ({message}: {total})" for message, total in self.notices.items())
            raise self.source.make_error(None, f"the file has no examples{cause}{ignored}")
        for message, total in (self.notices + Counter(f"pairs skipped because {p.reason}" for p in skipped)).items():
            log.info("%s: %s: %d", self.source.name, message, total)

    def _read_file(self, source: Source, id_prefix: str) -> Iterator[Example]:
        format, records = open_records(source, self.format)
        self.parsed_file.format, parse = format, FORMATS[format].parse
        for number, record in records:
            try:
                parsed = parse(record)
                if type(parsed) is Notice:
                    self.notices[parsed.message] += 1
                    parsed = parsed.parsed
                if type(parsed) is Example:
                    if len(parsed.text) > MAX_TOKENS and not parsed.tokens:
                        validate_token_count(split_words(parsed.text))
                    examples = [self._register_example(parsed, id_prefix)]
                elif type(parsed) is Document:
                    parsed.id = id_prefix + (parsed.id or (str(number) if number else source.path.stem))
                    examples = self._register_document(parsed, source.format_location(number))
                else:
                    examples = []
                    if parsed is not None:
                        id = parsed.id and id_prefix + parsed.id
                        self.parsed_file.skipped.append(parsed._replace(location=source.format_location(number), id=id))
            except _MALFORMED_RECORD_ERRORS as error:
                self.error_count += 1
                source.report_record_error(number, _translate_error(error, format))
            else:
                self.example_count += len(examples)
                yield from examples

    def _register_document(self, document: Document, location: str) -> list[Example]:
        examples = [self._register_example(example, "") for example in document.make_examples()]
        document.skipped = [pair._replace(location=pair.location or location) for pair in document.skipped]
        self.parsed_file.skipped += document.skipped
        self.document_count += 1
        if self.keep_documents:
            self.parsed_file.documents.append(document)
        return examples

    def _register_example(self, example: Example, id_prefix: str) -> Example:
        """Give `example` a unique id, and check its label's spelling against the earlier ones."""
        id = example.id = id_prefix + example.id if example.id else str(len(self.ids) + self.error_count + 1)
        if id in self.ids:
            raise DataError(
                f"the id {format_value(id)} is already used. Give each example a unique id, or omit the ids"
            )
        if self.check_label_case and (label := example.label):
            spelling = self.label_spellings.setdefault(make_label_key(label), label)
            if spelling != label:
                raise DataError(f"the labels {describe_spellings(spelling, label)}")
        self.ids.add(id)
        return example


def _lists_negatives(documents: list[Document], negative: str | None) -> bool:
    labels = {relation.label for document in documents for relation in document.relations if relation.label}
    return negative in labels if negative is not None else any(map(is_usual_negative, labels))


def _generate_numbered_pairs(
    name: str, documents: list[Document], used_ids: set[str | None], negative: str | None, symmetric: Collection[str]
) -> Iterator[Example]:
    ids = (id for number in count(1) if (id := f"n{number}") not in used_ids)
    try:
        for example, id in zip(generate_unlisted_pairs(documents, negative, symmetric), ids):
            example.id = id
            yield example
    except DataError as error:
        raise error.add_location(name) from None


def _translate_error(error: Exception, format: str) -> DataError:
    if isinstance(error, DataError):
        return error
    if isinstance(error, KeyError):
        return DataError(f"the record lacks {format_value(error.args[0])}, which the {format} format needs")
    return DataError(
        f"the record is malformed for the {format} format. If it has another, name it with ", Option("--from")
    )


def _intern_tokens(example: Example) -> Example:
    """Share equal words and tags between examples, which would otherwise take three times the memory."""
    if (tokens := example.tokens) and example.document is None:  # a document's examples already share their words
        for column in (tokens.words, tokens.deprels, tokens.pos, tokens.ner):
            if column:
                column[:] = map(sys.intern, column)
    return example
