"""SemEval-2010 Task 8 (Hendrickx et al. 2010, CC BY 3.0)."""

import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from relzoo._utils.download import download_file
from relzoo.data.base import RelationDataModule, Split
from relzoo.data.corpus import DOWNLOAD_HINT, find_file, open_release
from relzoo.example import Example
from relzoo.formats import read
from relzoo.scoring import SEMEVAL_LABELS

URLS = [
    "https://raw.githubusercontent.com/JoelNiklaus/SemEval2010Task8/"
    "3ed01ed5cec6731f631b83f3ab5cd3c8532f7e68/SemEval2010_task8_all_data.zip",
    "https://raw.githubusercontent.com/sahitya0000/Relation-Classification/"
    "8eebbf2727013aaaa5ecd18b1f4732bd848e1e1c/corpus/SemEval2010_task8_all_data.zip",
]
SHA256 = "3bfd3ed634d844c9f95d1e4a1bb042b1c6d498ed7b4182dcadecde9bb95a8e71"


class SemEval(RelationDataModule):
    """8,000 training and 2,717 test sentences. A fixed random tenth of the former, 800, is for validation.

    Args:
        root: The release's ZIP file, or a directory that contains TRAIN_FILE.TXT and TEST_FILE_FULL.TXT at any
            depth. By default the release is downloaded.
        refit: Train on all 8,000 sentences. Nothing is validated, and the last epoch is kept.
    """

    negative = "Other"
    metric = "semeval"

    def __init__(self, root: str | Path | None = None, refit: bool = False, **kwargs: Any) -> None:
        super().__init__(refit=refit, **kwargs)
        self.save_hyperparameters()
        self.keep_paths("root")

    def labels(self) -> list[str]:
        return list(SEMEVAL_LABELS)  # one of them occurs only once in training

    def read(self, split: Split) -> Sequence[Example]:
        if split == "test":
            return self._read_file("TEST_FILE_FULL.TXT")  # TEST_FILE_KEY.TXT has no directions
        indices = list(range(len(self._training_examples)))
        random.Random(0).shuffle(indices)  # the label distribution differs at the end of the file
        val_count = len(indices) // 10
        selected = indices[:val_count] if split == "val" else indices[val_count:]
        return [self._training_examples[index] for index in sorted(selected)]

    def read_train_and_val(self) -> Sequence[Example]:
        return self._training_examples

    @cached_property
    def _training_examples(self) -> list[Example]:
        return self._read_file("TRAIN_FILE.TXT")

    def _read_file(self, name: str) -> list[Example]:
        root = Path(self.hparams.root or download_file(URLS, SHA256, "SemEval-2010 Task 8", DOWNLOAD_HINT))
        with open_release(root) as directory:
            return read(find_file(directory, name, root), "semeval")
