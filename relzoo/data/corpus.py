"""The base of the public corpora, which are read from `--data.root` or downloaded."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from relzoo import formats
from relzoo._utils.download import download_file
from relzoo.data.base import Split
from relzoo.data.parsed import ParsedDataModule
from relzoo.errors import DataError
from relzoo.example import Example
from relzoo.formats.labels import DEFAULT_NEGATIVE

SPLIT_NAMES: dict[Split, str] = {"train": "train", "val": "dev", "test": "test"}
"""The name that corpus releases use for each split."""

DOWNLOAD_HINT = "Download it yourself, and pass its location as --data.root"


class Corpus(ParsedDataModule):
    """A public corpus with official splits.

    Args:
        root: A directory that contains the corpus files, at any depth. By default they are downloaded.

    Attributes:
        base_url: The URL of the files' directory, at a pinned commit.
        checksums: The sha256 of each file name.
        file_pattern: A split's file name, formatted with `split` and the hyperparameters.
        lists_negatives: The files list the unrelated pairs, so none is generated.
    """

    negative = DEFAULT_NEGATIVE
    base_url: ClassVar[str]
    checksums: ClassVar[Mapping[str, str]]
    file_pattern = "{split}.json"
    lists_negatives = False

    def __init__(self, root: str | Path | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()
        self.keep_paths("root")

    def read(self, split: Split) -> Sequence[Example]:
        parsed = self.get_parsed_file(split)
        return parsed.examples if self.lists_negatives else parsed.generate_candidates(DEFAULT_NEGATIVE, self.symmetric)

    def load_split(self, split: Split) -> formats.ParsedFile:
        return formats.load(self.resolve_file(self.file_pattern.format(split=SPLIT_NAMES[split], **self.hparams)))

    def resolve_file(self, name: str) -> Path:
        """Return the path of the file `name`, in `root` or else in the download cache."""
        if self.hparams.root is None:
            description = f"{name} of {type(self).__name__}"
            return download_file([f"{self.base_url}/{name}"], self.checksums[name], description, DOWNLOAD_HINT)
        return find_file(Path(self.hparams.root), name)


def find_file(root: Path, name: str, display_root: Path | None = None) -> Path:
    """Return the shallowest path named `name` under `root`. Error messages name `display_root`, if it is given."""
    if root.name == name and root.exists():
        return root
    if paths := sorted(root.rglob(name), key=lambda path: (len(path.parts), path)):
        return paths[0]
    problem = f"has no {name}" if root.exists() else "does not exist"
    raise DataError(f"{display_root or root} {problem}. Set --data.root to the corpus, or omit it to download that")


@contextmanager
def open_release(path: Path) -> Iterator[Path]:
    """Yield `path`, or if it is a ZIP file, a temporary directory with its contents."""
    if not zipfile.is_zipfile(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as directory:
        try:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(directory)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise DataError(f"{path} is corrupt ({error}). Download it again, or omit --data.root") from error
        yield Path(directory)
