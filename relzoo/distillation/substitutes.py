"""Words that a masked language model would put in place of the entities, and of a word between them."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from relzoo._utils.cache import hash_file_metadata, hash_json, read_or_create_json
from relzoo._utils.hardware import get_default_device, has_fast_bf16
from relzoo.distillation.augment import Substitutes, find_non_entity_words
from relzoo.errors import RelzooError
from relzoo.example import Example
from relzoo.text.transformer import import_transformers

_CANDIDATE_COUNT = 60
_CONTEXT_LENGTH = 200  # characters on each side of a gap
_EXPONENT = 0.5  # applied to the probabilities, so that rarer words are sampled too


def find_substitutes(examples: Sequence[Example], encoder: str) -> list[Substitutes]:
    """The substitutes of each example, computed once and cached."""
    rng = random.Random(0)
    spans = [_select_spans(example, rng) for example in examples]
    gaps = [
        [example.text[max(0, a - _CONTEXT_LENGTH) : a], example.text[a:b], example.text[b : b + _CONTEXT_LENGTH]]
        for example, example_spans in zip(examples, spans)
        for a, b in example_spans
    ]
    version = hash_file_metadata(Path(encoder)) if Path(encoder).is_dir() else encoder
    predictions = iter(read_or_create_json(f"teacher/{hash_json(version, gaps)}", lambda: _fill_gaps(gaps, encoder)))
    return [{span: next(predictions) for span in example_spans} for example_spans in spans]


def _select_spans(example: Example, rng: random.Random) -> list[tuple[int, int]]:
    first, second = sorted([example.subject[:2], example.object[:2]])
    between = [(a, b) for a, b in find_non_entity_words(example) if first[1] <= a and b <= second[0]]
    longer = [(a, b) for a, b in between if b - a > 3 and example.text[a:b].isalpha()]  # seldom function words
    return [first, second, *rng.sample(longer, min(1, len(longer)))]


@torch.no_grad()
def _fill_gaps(gaps: list[list[str]], encoder: str) -> list[Any]:
    transformers, device = import_transformers(), get_default_device()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, trust_remote_code=False)
        model = transformers.AutoModelForMaskedLM.from_pretrained(encoder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise RelzooError(
            f"could not get the masked language model {encoder!r}. Check --lessons.substitutes"
        ) from error
    model.to(device, torch.bfloat16 if has_fast_bf16(device) else torch.float32)

    @cache
    def decode_word(subword_id: int) -> str:
        text = tokenizer.decode([subword_id]).strip()
        is_whole_word = text.isalpha() and tokenizer.encode(f" {text}", add_special_tokens=False) == [subword_id]
        return text if is_whole_word else ""

    predictions: list[Any] = [None] * len(gaps)
    for rows in tqdm(list(_make_batches(gaps)), "Finding substitutes", leave=False, disable=None):
        texts = [gaps[row][0] + tokenizer.mask_token + gaps[row][2] for row in rows]
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(device)
        mask_index = (
            torch.arange(len(rows), device=device),
            (inputs.input_ids == tokenizer.mask_token_id).long().argmax(1),
        )
        # The output layer is as costly as half the encoder, and only the gap needs it.
        with model.get_output_embeddings().register_forward_pre_hook(
            lambda _, states, index=mask_index: states[0][index]
        ):
            weights, subword_ids = (model(**inputs).logits.float() * _EXPONENT).softmax(-1).topk(_CANDIDATE_COUNT)
        for row, *candidates in zip(rows, subword_ids.tolist(), weights.tolist()):
            words = {
                decode_word(subword_id): w
                for subword_id, w in zip(*candidates)
                if decode_word(subword_id) not in ("", gaps[row][1])
            }
            predictions[row] = list(words), list(words.values())
    return predictions


def _make_batches(gaps: list[list[str]], size: int = 64) -> Iterator[list[int]]:
    order = sorted(range(len(gaps)), key=lambda row: len(gaps[row][0]) + len(gaps[row][2]))
    return (order[start : start + size] for start in range(0, len(order), size))
