"""The small dataset that ships with relzoo."""

from collections.abc import Sequence
from pathlib import Path

from relzoo.data.base import RelationDataModule, Split
from relzoo.example import Example
from relzoo.formats import read

SAMPLE_DIRECTORY = Path(__file__).parent / "sample_files"


class Sample(RelationDataModule):
    """480 model-written, model-labelled sentences with five of SemEval's relations, already parsed.

    It is for tests and tutorials. Its scores do not measure a model's quality.
    """

    negative = "Other"
    metric = "semeval"

    def read(self, split: Split) -> Sequence[Example]:
        return read(SAMPLE_DIRECTORY / f"{split}.jsonl", "jsonl")

    def default_vectors(self) -> str:
        return "random"
