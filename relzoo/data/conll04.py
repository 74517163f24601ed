"""CoNLL04 (Roth and Yih 2004), in the split of Gupta et al. (2016)."""

import json
import tempfile
from pathlib import Path

from relzoo import formats
from relzoo.data.base import Split
from relzoo.data.corpus import SPLIT_NAMES, Corpus
from relzoo.errors import DataError

_COMBINED_FILE = "conll04.json"


class CoNLL04(Corpus):
    """922, 231 and 288 news sentences with five relations.

    `root` contains train.json, dev.json and test.json, or conll04.json with a key for each split.
    """

    base_url = "https://raw.githubusercontent.com/btaille/sincere/dd1c34916ddcdc5ceb2799d64b17e80cdf1a5b31/data"
    checksums = {_COMBINED_FILE: "3abe11eb5750e2c37e99a428f5e6c7e3b15f77d66053bca85e21e0772d601119"}  # noqa: RUF012

    def load_split(self, split: Split) -> formats.ParsedFile:
        root, name = self.hparams.root, SPLIT_NAMES[split]
        if root and Path(root).name != _COMBINED_FILE and not any(Path(root).rglob(_COMBINED_FILE)):
            return super().load_split(split)
        path = self.resolve_file(_COMBINED_FILE)
        try:
            records = json.loads(path.read_bytes())[name]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise DataError(f"{path} is not a JSON object with the key {name!r}. Omit --data.root") from error
        with tempfile.TemporaryDirectory() as directory:
            split_path = Path(directory, f"conll04-{name}.json")
            split_path.write_text(json.dumps(records))
            return formats.load(split_path, "spert")
