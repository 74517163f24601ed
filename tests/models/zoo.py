"""The models under test, drawn from the presets and the signatures, at sizes that train in milliseconds."""

import inspect
from dataclasses import replace
from itertools import permutations
from typing import get_args

import torch

from relzoo import Example, Span, presets
from relzoo.example import Tokens
from relzoo.models import EntityMarkerModel, EntityPairGRU
from relzoo.testing import build_model, tiny_examples

EXAMPLES = tiny_examples()


def get_parameters(model_class):
    """Every option of a class, its bases' included, as the nearest class declares it."""
    signatures = [inspect.signature(c.__init__) for c in model_class.__mro__ if c.__module__.startswith("relzoo.")]
    parameters = {name: p for signature in reversed(signatures) for name, p in signature.parameters.items()}
    return {name: p for name, p in parameters.items() if name not in ("self", "kwargs")}


def get_choices(model_class, option):
    return get_args(get_parameters(model_class)[option].annotation)


def get_tiny_options(model, encoder):
    """The options that shrink a model. A size of 0 stays 0, so that an omitted layer stays omitted."""
    sizes = {name: 12 for name, value in model.hparams.items() if name.endswith(("_size", "filters")) and value}
    others = {"buckets": 512, "vectors": "random"} | ({"encoder": encoder} if model.hparams.encoder else {})
    return sizes | {name: value for name, value in others.items() if name in model.hparams}


def create_tiny_model(name, encoder=None, **options):
    return presets.create_model(name, **get_tiny_options(presets.create_model(name), encoder) | options)


def create_encoder_model(name, encoder, **options):
    """A tiny word model whose word vectors are the states of `encoder`."""
    return presets.create_model(
        name, **get_tiny_options(presets.create_model(name), None) | options | {"encoder": encoder}
    )


def build_randomized(model, examples=EXAMPLES, **task):
    """Build the model and add noise to its weights, because a weight of zero could hide an error."""
    torch.manual_seed(0)
    for weights in build_model(model, examples, **task).parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    return model


def disable_text_order(model):
    """Make the model read each pair as it is given, as it does when the roles determine the labels' direction."""
    model.featurizer.schema = replace(model.featurizer.schema, text_order=False)
    return model


def make_parsed_example(text, subject, object, heads):
    """An example whose words are split at spaces, with spans that count words."""
    words = text.split()
    spans = [Span(len(" ".join([*words[:a], ""])), len(" ".join(words[:b])), "THING") for a, b in (subject, object)]
    deprels, pos = ((tags * len(words))[: len(words)] for tags in (["det", "nsubj", "prep"], ["DT", "NN", "IN"]))
    return Example(text, *spans, "Other", tokens=Tokens(words, subject, object, heads, deprels, pos))


RELATED_TYPE_PAIRS = [("PERSON", "CITY"), ("PERSON", "ORG")]


def make_typed_examples(sentence_count, first_index=0):
    """All six ordered pairs of each sentence's three entities. Two are related, and the others are `none`."""
    examples = []
    for index in range(first_index, first_index + sentence_count):
        names = {"PERSON": f"Ann{index}", "ORG": f"Acme{index}", "CITY": f"York{index}"}
        text = "{PERSON} joined {ORG} after moving to {CITY}".format(**names)
        spans = [Span(text.index(name), text.index(name) + len(name), type) for type, name in names.items()]
        labels = dict(zip(RELATED_TYPE_PAIRS, ["lives_in", "works_for"]))
        examples += [Example(text, a, b, labels.get((a.type, b.type), "none")) for a, b in permutations(spans, 2)]
    return examples


VARIANTS = {name: (name, {}) for name in presets.list_model_names()}
"""Every preset, and every choice that changes a model's layers, as the arguments of `create_tiny_model`."""
VARIANTS |= {f"entity-pair-gru:{v}": ("entity-pair-gru", {"variant": v}) for v in get_choices(EntityPairGRU, "variant")}
VARIANTS |= {
    f"entity-markers:{m}": ("entity-markers", {"markers": m}) for m in get_choices(EntityMarkerModel, "markers")
}

WORD_MODELS = [name for name in presets.list_model_names() if not presets.create_model(name).hparams.encoder]
"""The presets that read word vectors, and therefore accept `encoder`."""

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}
"""The options of a `Trainer` that prints and writes nothing."""
