"""Attributions for one example: its attention or the effect of hiding each word, and its pruned tree."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from relzoo.errors import OptionError, make_unknown_name_error
from relzoo.example import Example, Span, Tokens
from relzoo.features import UNKNOWN, Batch
from relzoo.features.vocab import RESERVED
from relzoo.models import RelationModel
from relzoo.nn import EntityMarkers, WordAttention, prune
from relzoo.text.tokenizer import compute_word_offsets

if TYPE_CHECKING:
    from relzoo.predictor import Prediction, Predictor

Method = Literal["auto", "attention", "occlusion"]

_MARKERS = ("<e1>", "</e1>", "<e2>", "</e2>")
_TOP_K = 3


@dataclass
class Tree:
    """The dependency tree as a model saw it.

    Attributes:
        kept: The words that pruning keeps.
        added: Pairs of words that the model joins although the tree does not, such as FCGCN's global edges.
    """

    kept: list[int]
    added: list[tuple[int, int]]


@dataclass
class Explanation:
    """One example, explained.

    Attributes:
        prediction: The prediction, with the three most probable labels.
        tokens: The words, with their parse if the model reads one.
        method: `attention` weights sum to 1. An `occlusion` weight is how far the label's log-odds fall
            when the word is hidden.
        weights: One for each word.
        markers: The attention on `<e1>`, `</e1>`, `<e2>` and `</e2>`, in a model that reads them as words.
        tree: For a model that prunes a tree.
        unknown_indices: The words that the model reads as the unknown word. It is empty for a transformer.
    """

    prediction: "Prediction"
    tokens: Tokens
    method: Literal["attention", "occlusion"]
    weights: list[float]
    markers: dict[str, float]
    tree: Tree | None
    unknown_indices: list[int]


def explain_example(predictor: "Predictor", example: Example, method: Method = "auto") -> Explanation:
    """Explain one example. It is parsed at most once."""
    if method not in get_args(Method):
        raise make_unknown_name_error("method", method, get_args(Method))
    model, featurizer = predictor.model, predictor.featurizer
    [tokens] = featurizer.annotate([example], use_cache=False)
    example = replace(example, tokens=tokens)
    [prediction] = predictor.predict(example, top_k=_TOP_K)
    [cropped] = featurizer.windows([example])
    assert cropped.tokens is not None
    size, first = len(cropped.tokens.words), tokens.subject[0] - cropped.tokens.subject[0]
    before, after = [0.0] * first, [0.0] * (len(tokens.words) - first - size)
    batch = featurizer.encode([cropped]).batch().to(predictor.device)
    tree = _get_tree(model, batch)
    unknown_indices = [first + index for index in _find_unknown_words(model, batch)]
    if method != "occlusion" and (weights := _get_attention(predictor, batch, size, tree)):
        names = _MARKERS[2:] + _MARKERS[:2] if batch.is_swapped.any() else _MARKERS
        markers = dict(zip(names, weights[size:]))
        weights = before + weights[:size] + after
        return Explanation(prediction, tokens, "attention", weights, markers, tree, unknown_indices)
    if method == "attention":
        raise OptionError("this model has no attention over the words that relzoo can read. Use --method occlusion")
    weights = before + _compute_occlusion(predictor, cropped, cropped.tokens) + after
    return Explanation(prediction, tokens, "occlusion", weights, {}, tree, unknown_indices)


def _find_unknown_words(model: RelationModel, batch: Batch) -> list[int]:
    if not model.vocab.words or model.vocab.transformer:
        return []
    return (batch.words[0] == UNKNOWN).nonzero().flatten().tolist()


def _get_tree(model: RelationModel, batch: Batch) -> Tree | None:
    if "tree" not in model.needs or "prune" not in model.hparams:
        return None
    graph = prune(batch, model.hparams.prune)
    kept, edges = graph.index[0].tolist(), graph.adjacency()
    added = model.adjacency(graph).bool() & ~edges if hasattr(model, "adjacency") else edges & False  # type: ignore[operator]
    return Tree(kept, [(kept[i], kept[j]) for i, j in added[0].triu().nonzero().tolist()])


def _get_attention(predictor: "Predictor", batch: Batch, size: int, tree: Tree | None) -> list[float] | None:
    """The last `WordAttention`'s weight for each word, and then for any entity markers."""
    model, outputs = predictor.model, list[Tensor]()
    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, WordAttention):
                hooks.enter_context(module.register_forward_hook(lambda _, __, weights: outputs.append(weights)))
        predictor.backend.compute_logits(batch)
    if not outputs or outputs[-1].dim() != 2 or not model.vocab.words:  # a transformer's subwords are not words
        return None
    weights = outputs[-1][0].tolist()
    if len(weights) == size:
        return weights
    if tree is not None and len(weights) == len(tree.kept):
        indices = tree.kept
    elif len(weights) == size + len(_MARKERS) and any(isinstance(m, EntityMarkers) for m in model.modules()):
        indices = EntityMarkers.compute_order(batch.mask, batch.subject, batch.object)[0].tolist()
    else:
        return None
    return np.bincount(indices, weights, size).tolist()


def _compute_occlusion(predictor: "Predictor", example: Example, tokens: Tokens) -> list[float]:
    offsets = compute_word_offsets(example.text, tokens.words)
    hidden = [_mask_word(example, tokens, word, start, end) for word, (start, end) in enumerate(offsets)]
    logits = torch.from_numpy(predictor.logits([example, *hidden])).double()
    label = logits[0].argmax()
    log_odds = logits[:, label] - logits.index_fill(1, label, -torch.inf).logsumexp(1)
    return (log_odds[0] - log_odds[1:]).nan_to_num().tolist()  # a model with one label has no odds


def _mask_word(example: Example, tokens: Tokens, word: int, start: int, end: int) -> Example:
    """The example with the unknown word in place of one word, and `_` in the text that a transformer reads."""

    def shift_offset(offset: int) -> int:
        return offset if offset <= start else max(start + 1, offset + start + 1 - end)

    words = [*tokens.words[:word], RESERVED[UNKNOWN], *tokens.words[word + 1 :]]
    subject, object = (
        Span(shift_offset(a), shift_offset(b), entity_type) for a, b, entity_type in (example.subject, example.object)
    )
    text = f"{example.text[:start]}_{example.text[end:]}"
    return replace(example, text=text, subject=subject, object=object, tokens=replace(tokens, words=words))
