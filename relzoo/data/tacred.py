"""TACRED (Zhang et al. 2017), and its two relabellings. Users supply a licensed copy."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from relzoo._utils.download import download_file
from relzoo.data.base import RelationDataModule, Split
from relzoo.data.corpus import SPLIT_NAMES
from relzoo.errors import DataError
from relzoo.example import Example
from relzoo.formats import read


class Tacred(RelationDataModule):
    """TACRED. Labels, types and parses come from its files.

    Args:
        root: The directory with train.json, dev.json and test.json, or the LDC release's top-level directory.
        mask_entities: Replace each entity token by `SUBJ-TYPE` or `OBJ-TYPE`.
    """

    negative = "no_relation"

    def __init__(self, root: str | Path | None = None, mask_entities: bool = True, **kwargs: Any) -> None:
        super().__init__(mask_entities=mask_entities, **kwargs)
        self.save_hyperparameters()
        self.keep_paths("root")

    def read(self, split: Split) -> Sequence[Example]:
        root, name = self.hparams.root, f"{SPLIT_NAMES[split]}.json"
        for directory in ("", "json", "data/json", "tacred/data/json") if root else ():
            if (path := Path(root, directory, name)).is_file():
                return read(path, "tacred")
        raise DataError(
            f"{f'{root} has no {name}' if root else '--data.root is not set'}. TACRED is licensed by the LDC "
            "(https://catalog.ldc.upenn.edu/LDC2018T24), so relzoo cannot download it. Point --data.root at "
            "the directory with your train.json, dev.json and test.json"
        )


class PatchedTacred(Tacred):
    """TACRED with new labels from a public patch.

    Args:
        patches: A directory with the patch files. By default they are downloaded.
    """

    base_url: str
    files: dict[Split, tuple[str, str]]  # name and sha256
    keeps_unlisted: bool

    def __init__(self, patches: str | Path | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()
        self.keep_paths("patches")

    def read(self, split: Split) -> Sequence[Example]:
        examples = super().read(split)
        if split not in self.files:
            return examples
        name, sha256 = self.files[split]
        fallback_hint = "Download it yourself, and pass its directory as --data.patches"
        directory, url = self.hparams.patches, f"{self.base_url}/{name}"
        path = Path(directory, name) if directory else download_file([url], sha256, name, fallback_hint)
        if not path.is_file():
            raise DataError(f"{directory} has no {name}. Download it from {self.base_url}, or omit --data.patches")
        try:
            patch = json.loads(path.read_bytes())
            labels = {row["id"]: row["relation"] for row in patch} if isinstance(patch, list) else dict(patch)
        except (ValueError, LookupError, TypeError, RecursionError):
            labels = {}
        if not labels or not all(isinstance(text, str) for pair in labels.items() for text in pair):
            raise DataError(f"{path} is not a patch of ids and labels. Download it again from {self.base_url}")
        if missing := labels.keys() - {example.id for example in examples}:
            raise DataError(
                f"{name} relabels {len(missing):,} examples that are missing from {self.hparams.root}, such as "
                f"{min(missing)}. Point --data.root at the original TACRED"
            )
        selected = (example for example in examples if self.keeps_unlisted or example.id in labels)
        return [replace(example, label=labels.get(example.id, example.label)) for example in selected]


class TacRev(PatchedTacred):
    """TACREV (Alt et al. 2020): TACRED with corrected validation and test labels."""

    base_url = "https://raw.githubusercontent.com/DFKI-NLP/tacrev/2252b8e4b1bce71499ebca2322a894af2b7b3f9e/patch"
    files = {  # noqa: RUF012
        "val": ("dev_patch.json", "99002976e733e459d6d11ad45464be4e8cc5cbfe4233bca716a2fad66ee421a4"),
        "test": ("test_patch.json", "f8816ca47c363f29e37ff5c78186a5a737704e4a14d0dd897023a6e7ab02933f"),
    }
    keeps_unlisted = True


class ReTacred(PatchedTacred):
    """Re-TACRED (Stoica et al. 2021): TACRED with new annotations. Examples that it does not list are dropped."""

    base_url = (
        "https://raw.githubusercontent.com/gstoica27/Re-TACRED/3e8a1269c0fc59caf64499b3c886b3e1e688aaf9/Re-TACRED"
    )
    files = {  # noqa: RUF012
        "train": ("train_id2label.json", "958d5643abccb70642c40d7b421d950a43ba6ed9cd7868944bcb3e3f1851e3cb"),
        "val": ("dev_id2label.json", "5a733a3dec601e48d08dc2ac0c3d9c00c481ec1bdbd72aa1e9b3bcc81f8489e2"),
        "test": ("test_id2label.json", "e4ca3b98be56d6485cdf0ddeceb4452c9a4697753f59054ea34dd356a2644a65"),
    }
    keeps_unlisted = False
