"""A dataset in a custom format: `relzoo fit --model pcnn --data my_dataset.Firms --data.path firms.txt`."""

from pathlib import Path
from typing import Any

from relzoo import Example, Span
from relzoo.data import RelationDataModule


class Firms(RelationDataModule):
    """Lines of `split | label | person | firm | sentence`. Each name occurs once in its sentence."""

    negative = "none"

    def __init__(self, path: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()
        self.keep_paths("path")  # so that `relzoo test` finds the file from any directory

    def read(self, split: str) -> list[Example]:
        rows = [line.split(" | ") for line in Path(self.hparams.path).read_text(encoding="utf-8").splitlines()]
        return [
            Example(text, _find_span(person, text), _find_span(firm, text), label)
            for row_split, label, person, firm, text in rows
            if row_split == split
        ]

    def default_vectors(self) -> str:
        return "random"  # without this, GloVe is downloaded


def _find_span(name: str, text: str) -> Span:
    return Span(start := text.index(name), start + len(name))
