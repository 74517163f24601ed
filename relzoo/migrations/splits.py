"""DataModule options and validation splits of version 1, whose checkpoints did not record their sentences."""

import hashlib
import json
import logging
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from relzoo import formats
from relzoo.errors import RelzooError
from relzoo.example import Example
from relzoo.formats.fields import make_sentence_key
from relzoo.formats.labels import are_class_numbers
from relzoo.migrations.readers import load_v1_file

log = logging.getLogger(__name__)

V1_FILES_OPTIONS: dict[str, Any] = {"symmetric": [], "reader_version": 1}
"""The arguments with which `Files` has the examples of version 1."""

_ADDED_OPTIONS = {"use_types": False, "filter_candidates": False, "negative_ratio": None, "fit_threshold": False}
_SPLIT_OPTIONS = ("train", "val", "format", "encoding", "generate_negatives", "val_share", "split_seed")
_PLACEHOLDER = [-1]  # matches no sentence hash; `--finetune` discards it with the held-out sentences


def migrate_v1_checkpoint(checkpoint: dict[str, Any]) -> None:
    """Add the DataModule options and the split record of version 2, in place."""
    if "datamodule_hyper_parameters" not in checkpoint:
        return
    options = checkpoint["datamodule_hyper_parameters"] = _ADDED_OPTIONS | checkpoint["datamodule_hyper_parameters"]
    if not {*_SPLIT_OPTIONS} <= options.keys():  # not `Files`
        return
    task = json.loads(checkpoint["state_dict"]["_extra_state"])["task"]
    options |= V1_FILES_OPTIONS
    if options["negative"] is None and are_class_numbers({*task["labels"]} - {task["negative"]}):
        options["negative"] = task["negative"] or ""
    checkpoint[checkpoint["relzoo"]["data"].rpartition(".")[2]] = {
        "trained_sentences": [],
        "held_out_sentences": _PLACEHOLDER,
        "v1_options": {name: options[name] for name in _SPLIT_OPTIONS} | {"negative": task["negative"]},
    }


def add_v1_run_record(state: dict[str, Any], source: str) -> dict[str, Any]:
    """Add the example counts and checksums of `run.json`, if `source` is in a run directory, to a v1 state."""
    if "v1_options" in state:
        path = Path(source).expanduser()
        with suppress(OSError, ValueError, LookupError):
            record = json.loads(Path(path if path.is_dir() else path.parent, "run.json").read_bytes())
            return state | {"v1_data": {split: record["data"][split] for split in ("train", "val")}}
    return state


def migrate_v1_state(
    state: dict[str, Any], train_path: str | None, hash_sentences: Callable[[Iterable[Example]], set[int]]
) -> dict[str, Any]:
    """Return the `Files` state with its sentence hashes, which version 1 needs the training file to compute.

    The file is read here and not in `migrate_v1_checkpoint`, so that loading a model does not read it.
    `train_path` is used if the run continues and its training file has moved.
    """
    if "v1_options" not in state:
        return state
    options, is_same_run = state["v1_options"], state["held_out_sentences"] == _PLACEHOLDER
    path = train_path if is_same_run and train_path and not Path(options["train"]).exists() else options["train"]
    try:
        train, val = _split_file(path, options, state.get("v1_data"))
    except (OSError, RelzooError) as error:
        log.warning(
            "The run's training file is unreadable (%s), so trained sentences cannot be detected in validation or "
            "test data. If that data may contain some, restore the file",
            error,
        )
        train, val = [], []
    held_out = hash_sentences(val)
    return {
        "trained_sentences": hash_sentences(train) - held_out,
        "held_out_sentences": held_out if is_same_run else set(),
    }


def select_v1_held_out(examples: Sequence[Example], fraction: float, seed: int, negative: str | None) -> list[Example]:
    """Return the examples that version 1 held out for validation."""
    keys = [make_sentence_key(example.text) for example in examples]
    sentences: dict[str, Counter[str | None]] = defaultdict(Counter)
    for key, example in zip(keys, examples):
        sentences[key][example.label] += 1
    order = sorted(sentences)
    random.Random(seed).shuffle(order)
    remaining = Counter(example.label for example in examples)
    held_out, held_out_count, has_relation = set(), 0, False
    for key in order:
        labels = sentences[key]
        is_related = any(label != negative for label in labels)
        is_needed = held_out_count < fraction * len(examples) or (is_related and not has_relation)
        if is_needed and all(remaining[label] > count for label, count in labels.items()):
            held_out.add(key)
            remaining.subtract(labels)
            held_out_count, has_relation = held_out_count + labels.total(), has_relation or is_related
    return [example for key, example in zip(keys, examples) if key in held_out] if has_relation else []


def _split_file(
    path: str, options: dict[str, Any], recorded: dict[str, Any] | None
) -> tuple[list[Example], list[Example]]:
    """Return the examples that the run read, both whole and split into sentences, and those that it held out."""
    parsed = formats.load(path, options["format"], options["encoding"])
    v1_parsed = load_v1_file(path, options["format"], options["encoding"])
    examples, val = _list_pairs(v1_parsed, options), list[Example]()
    if options["val"] is None:
        examples, val = _recover_split(v1_parsed, examples, options, recorded)
    trained_texts = defaultdict(set)
    for document, text in {(e.document, e.text) for e in examples} - {(e.document, e.text) for e in val}:
        trained_texts[document].add(text)
    sentences = _list_pairs(parsed, options) if parsed.documents else []
    return examples + [e for e in sentences if any(e.text in text for text in trained_texts[e.document])], val


def _list_pairs(parsed: formats.ParsedFile, options: dict[str, Any]) -> list[Example]:
    if options["negative"] is None or options["generate_negatives"] is False:
        return parsed.examples
    return parsed.generate_candidates(options["negative"], force=bool(options["generate_negatives"]))


def _recover_split(
    parsed: formats.ParsedFile, examples: list[Example], options: dict[str, Any], recorded: dict[str, Any] | None
) -> tuple[list[Example], list[Example]]:
    """Return the examples that the run read and held out, even if records were appended to its file since."""

    def select_held_out(pairs: list[Example]) -> list[Example]:
        return select_v1_held_out(pairs, options["val_share"], options["split_seed"], options["negative"])

    val = select_held_out(examples)
    if recorded is None or _compute_checksum(val or examples) == recorded["val"]["sha256"]:
        return examples, val
    pair_count = recorded["train"]["examples"] + recorded["val"]["examples"]
    original = examples[:pair_count]
    if len(examples) > len(parsed.examples):  # generated pairs follow all listed pairs, so whole texts are selected
        counts = Counter(example.text for example in examples)
        texts = list(dict.fromkeys(record.text for record in parsed.documents or parsed.examples))
        totals = accumulate(counts[text] for text in texts)
        original_texts = {text for text, total in zip(texts, totals) if total <= pair_count}
        original = [example for example in examples if example.text in original_texts]
    if _compute_checksum(val := select_held_out(original)) == recorded["val"]["sha256"]:
        return original, val
    log.warning(
        "%s has changed since the run was trained, so all its sentences count as trained. To validate, restore the "
        "file or set --data.val",
        parsed.name,
    )
    return examples, []


def _compute_checksum(examples: Iterable[Example]) -> str:
    """Return a split's checksum as version 1 wrote it to `run.json`."""
    checksum = hashlib.sha256()
    for example in examples:
        row = example.tokens
        tokens = row and (row.words, row.subject, row.object, row.heads, row.deprels, row.pos, row.ner)
        checksum.update(json.dumps([example.text, example.subject, example.object, example.label, tokens]).encode())
    return checksum.hexdigest()
