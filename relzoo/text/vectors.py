"""Pretrained word vectors: GloVe, word2vec, spaCy and torchtext. Only the required rows are loaded."""

import gzip
import logging
import mmap
import shutil
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from relzoo._utils.cache import hash_file_metadata, hash_json, lock_cache_entry, read_or_create_arrays
from relzoo._utils.download import download_hub_file
from relzoo._utils.files import get_cache_directory
from relzoo.errors import DataError, OptionError, RelzooError, import_extra, make_unknown_name_error
from relzoo.text.spacy_package import get_spacy_version, load_spacy_pipeline

log = logging.getLogger(__name__)

GLOVE_REPOSITORY = "stanfordnlp/glove"
GLOVE_ARCHIVES = {
    "glove.840B.300d": "glove.840B.300d.zip",
    "glove.42B.300d": "glove.42B.300d.zip",
    **{f"glove.6B.{size}d": "glove.6B.zip" for size in (50, 100, 200, 300)},
    **{f"glove.twitter.27B.{size}d": "glove.twitter.27B.zip" for size in (25, 50, 100, 200)},
}
_FALLBACK_HINT = "Alternatively, set --model.vectors to a file, spacy:en_core_web_lg or random"
_CORRUPT_ARCHIVE_ERRORS = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)

# Pairs of a word and a function that decodes its vector. Most rows are skipped without being decoded.
Entries = Iterator[tuple[str, Callable[[], Any]]]


def load_vectors(
    source: str, required_words: Collection[str], frequent_word_count: int
) -> tuple[list[str], np.ndarray]:
    """Return the selected words of `source` and their vectors in half precision.

    Args:
        source: A GloVe name, a path, `spacy:PIPELINE` or `torchtext:NAME`.
        required_words: Words to load, if the source has them, whatever their rank.
        frequent_word_count: The number of words to load from the start of the source.
    """
    version, read_entries = _resolve_source(source)

    @np.errstate(over="ignore")  # overflow is reported below
    def select_rows() -> dict[str, np.ndarray]:
        log.info("Reading the word vectors %s", source)
        rows: dict[str, np.ndarray] = {}
        for rank, (word, vector) in enumerate(read_entries()):
            if (rank < frequent_word_count or word in required_words) and word not in rows and "\n" not in word:
                rows[word] = np.asarray(vector(), dtype=np.float32).astype(np.float16)
        if not rows:
            raise DataError(f"{source} has no vector for any word of the data. {_FALLBACK_HINT}")
        matrix = np.stack(list(rows.values()))
        if not np.isfinite(matrix).all():
            raise DataError(
                f"{source} has values that are not finite in half precision. Set --model.vectors to another source"
            )
        return {"words": np.frombuffer("\n".join(rows).encode(), np.uint8), "matrix": matrix}

    entry_name = f"vectors/{hash_json(version, frequent_word_count, sorted(required_words))}"
    arrays = read_or_create_arrays(entry_name, select_rows)
    return arrays["words"].tobytes().decode().split("\n"), arrays["matrix"]


def _resolve_source(source: str) -> tuple[str, Callable[[], Entries]]:
    """Return a cache key for the content of `source`, and a function that iterates over its entries."""
    backend, _, name = source.partition(":")
    if source in GLOVE_ARCHIVES:
        return source, partial(_read_glove, source)
    if backend == "spacy":
        return get_spacy_version(name), partial(_read_spacy, name)
    if backend == "torchtext":
        version = hash_file_metadata(Path(name)) if Path(name).is_file() else source
        return version, partial(_read_torchtext, name, f"torchtext/{hash_json(version)}")
    path = Path(source).expanduser()
    if path.is_file():
        return hash_file_metadata(path), partial(_read_file, path)
    known_names = [*GLOVE_ARCHIVES, "spacy:en_core_web_lg", "torchtext:NAME", "random"]
    raise OptionError(f"--model.vectors: no such file, and {make_unknown_name_error('name', source, known_names)}")


def _read_glove(name: str) -> Entries:
    path = download_hub_file(GLOVE_REPOSITORY, GLOVE_ARCHIVES[name], f"the word vectors {name}", _FALLBACK_HINT)
    try:
        with zipfile.ZipFile(path) as archive, archive.open(f"{name}.txt") as lines:
            yield from _read_text_format(lines, name)
    except (*_CORRUPT_ARCHIVE_ERRORS, KeyError) as error:
        path.resolve().unlink()  # the Hub's cache links `path` to a blob
        path.unlink(missing_ok=True)
        raise RelzooError(f"the download of {name} was corrupt and has been deleted. Run the command again") from error


def _read_file(path: Path) -> Entries:
    if ".bin" in path.suffixes:
        yield from _read_word2vec_binary(path)
        return
    try:
        with _open_decompressed(path) as lines:
            yield from _read_text_format(lines, str(path))
    except _CORRUPT_ARCHIVE_ERRORS as error:
        raise DataError(f"{path} is truncated or corrupt ({error}). Download it again") from error


def _open_decompressed(path: Path) -> IO[bytes] | gzip.GzipFile:
    if path.suffix != ".zip":
        return gzip.open(path) if path.suffix == ".gz" else path.open("rb")
    with zipfile.ZipFile(path) as archive:  # an open member keeps the file open
        if len(names := archive.namelist()) != 1:
            raise OptionError(f"{path} contains {len(names)} files. Unpack it, and pass one of them")
        return archive.open(names[0])


def _read_text_format(lines: Iterable[bytes], name: str) -> Entries:
    """Read GloVe's text format, or word2vec's, whose first line has the row count and the dimension."""
    numbered_lines = ((number, line.rstrip()) for number, line in enumerate(lines, 1) if not line.isspace())
    first_number, first_line = next(numbered_lines, (1, b""))
    fields = first_line.removeprefix(b"\xef\xbb\xbf").split()
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        dimension, (first_number, first_line) = int(fields[1]), next(numbered_lines, (first_number + 1, b""))
    else:
        dimension, first_line = len(fields) - 1, b" ".join(fields)

    def make_line_error(number: int) -> DataError:
        return DataError(
            f"{name}, line {number}: expected a word and its vector of {max(dimension, 1)} numbers, with spaces "
            "between. A binary word2vec file needs a name that ends in .bin"
        )

    def parse_vector(number: int, line: bytes) -> list[float]:
        try:
            return list(map(float, line.rsplit(b" ", dimension)[1:]))
        except ValueError:
            raise make_line_error(number) from None

    if first_line.count(b" ") != dimension:  # otherwise surplus numbers would be read as part of the word
        raise make_line_error(first_number)
    for number, line in chain([(first_number, first_line)], numbered_lines):
        space_count = line.count(b" ")
        if space_count < dimension or dimension < 1:
            raise make_line_error(number)
        # Some of GloVe's words contain spaces.
        word = line[: line.index(b" ")] if space_count == dimension else line.rsplit(b" ", dimension)[0]
        yield word.decode(errors="replace"), partial(parse_vector, number, line)


def _read_word2vec_binary(path: Path) -> Entries:
    if path.suffix in (".gz", ".zip"):
        raise OptionError(f"{path} is compressed. Unpack it, and pass the .bin file")
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            count, dimension = map(int, data.readline().split())
            if dimension < 1:
                raise ValueError
            for _ in range(count):
                word = data.read(data.find(b" ") + 1 - data.tell()).strip()
                vector = np.frombuffer(data.read(4 * dimension), "<f4", dimension)
                yield word.decode(errors="replace"), vector.view
    except ValueError:
        raise DataError(
            f"{path} is truncated or is not a binary word2vec file. Set --model.vectors to another source"
        ) from None


def _read_spacy(name: str) -> Entries:
    vocab = load_spacy_pipeline(name).vocab
    for key, row in vocab.vectors.key2row.items():  # keys are roughly in frequency order; rows are not
        yield vocab.strings[key], vocab.vectors.data[row].view


def _read_torchtext(name: str, entry_name: str) -> Entries:
    """torchtext keys its cache by file name only, so each version of a file gets its own cache directory."""
    vocab = import_extra("torchtext.vocab", "torchtext")
    if not Path(name).is_file() and name not in vocab.pretrained_aliases:
        raise make_unknown_name_error("torchtext vectors", name, vocab.pretrained_aliases)
    directory = get_cache_directory() / entry_name
    with lock_cache_entry(entry_name):
        if not (marker := directory / "complete").exists():  # torchtext would reuse a killed process's partial files
            shutil.rmtree(directory, ignore_errors=True)
        try:
            table = vocab.pretrained_aliases.get(name, partial(vocab.Vectors, name))(cache=str(directory))
        except Exception as error:  # torchtext propagates the errors of urllib, zipfile and pickle
            shutil.rmtree(directory, ignore_errors=True)
            detail = " ".join(str(error).split())[:200]
            raise RelzooError(
                f"torchtext could not load the word vectors {name} ({detail}). {_FALLBACK_HINT}"
            ) from error
        marker.touch()
    for word, vector in zip(table.itos, table.vectors.numpy()):
        yield word, vector.view
