"""The DDI corpus of SemEval-2013 Task 9 (Herrero-Zazo et al. 2013, CC BY-NC 4.0)."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from relzoo import formats
from relzoo.data.base import Split
from relzoo.data.corpus import Corpus, find_file, open_release
from relzoo.data.splits import hash_sentences, hash_text, is_held_out
from relzoo.example import Example

_ARCHIVE = "DDICorpus-2013.zip"
_VAL_FRACTION = 0.1


class DDI2013(Corpus):
    """714 training and 191 test documents with four symmetric drug interactions.

    The release has no validation split, so a fixed tenth of the training documents is held out.
    `root` is DDICorpus-2013.zip, or a directory that contains it or its unpacked XML files.
    """

    symmetric = ("advise", "effect", "int", "mechanism")
    lists_negatives = True
    base_url = "https://raw.githubusercontent.com/isegura/DDICorpus/819b0fa538ed83ab2a8b4f5417bba3c03249b7f3"
    checksums = {_ARCHIVE: "87fc63e32ebce20d9841c372e0c594ec72d60882ab5621550ca73c3eaf80ab60"}  # noqa: RUF012

    def read(self, split: Split) -> Sequence[Example]:
        examples = super().read(split)
        if split != "val":
            return examples
        trained = hash_sentences(self.read("train"))  # DrugBank repeats sentences between documents
        return [example for example in examples if hash_text(example.text) not in trained]

    def read_train_and_val(self) -> Sequence[Example]:
        return [*self.get_parsed_file("train").examples, *self.get_parsed_file("val").examples]

    def load_split(self, split: Split) -> formats.ParsedFile:
        root = self.hparams.root and Path(self.hparams.root)
        if not root or any(root.rglob(_ARCHIVE)):
            root = self.resolve_file(_ARCHIVE)
        with open_release(root) as release, tempfile.TemporaryDirectory() as directory:
            source = find_file(release, "Test for DDI Extraction task" if split == "test" else "Train", root)

            def list_excluded(_: str, names: list[str]) -> list[str]:
                documents = (name for name in names if name.endswith(".xml") and split != "test")
                return [name for name in documents if is_held_out(name, _VAL_FRACTION, 0) != (split == "val")]

            return formats.load(shutil.copytree(source, Path(directory, f"ddi2013-{split}"), ignore=list_excluded))
