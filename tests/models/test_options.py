"""Every option has an effect. The cases come from the signatures, so a new option is tested as it is added.

A new size also moves the random weights of later layers. That the layer itself is used is what
`check_model`'s gradient check shows.
"""

from dataclasses import replace
from itertools import combinations
from typing import Literal, get_args, get_origin

import pytest
import torch
from models.zoo import EXAMPLES, QUIET, build_randomized, get_parameters, get_tiny_options
from pytorch_lightning import Trainer

from relzoo import RelationModel, models, presets
from relzoo.data import Sample
from relzoo.errors import OptionError
from relzoo.features import Batches
from relzoo.testing import compute_logits

CLASSES = sorted({info.class_path.rpartition(".")[2] for info in presets.list_models()})
BASE_PARAMETERS = get_parameters(RelationModel)


def add_types(examples):
    return [
        replace(e, subject=e.subject._replace(type="A"), object=e.object._replace(type="AB"[i % 2]))
        for i, e in enumerate(examples)
    ]


TYPED_EXAMPLES, UNSEEN = add_types(EXAMPLES), add_types(Sample().examples("val")[:4])

OPTIMIZER_OPTIONS = {"optimizer", "lr", "weight_decay", "clip_norm", "max_norm", "average"}
OPTIMIZER_OPTIONS |= {"schedule", "warmup", "lr_decay", "lr_grace", "encoder_lr"}
ENCODER_OPTIONS = {"max_pieces", "freeze_pieces", "freeze_encoder", "encoder_lr"}
WORD_OPTIONS = {"vectors", "word_size", "extra_words", "freeze_vectors", "word_dropout", "entity_dropout"}
WORD_OPTIONS |= {"uncased", "word_projection"}
NOT_REVERSIBLE = {"EntityMarkerModel", "Logistic", "RBERT", "SVM", "SpanPair"}
SENTENCE_MODEL_EXCLUSIONS = {"context_words", "loss", "entity_bonus"}  # see test_span_pair.py

VALUES = {  # for options whose type does not give suitable values
    "clip_norm": (None, 0.01),
    "max_norm": (None, 0.01),
    "prune": (0, 1, None),
    "windows": ((2, 3), (2, 4)),
    "heads": (2, 3),
    "max_pieces": (64, 9),
    "lr": (0.01, 0.02),
    "encoder_lr": (None, 1e-5, 0.1),
    "markers": ("tokens", "punctuation", "typed"),  # `auto` selects one of the last two
    "lr_grace": (0, 1),
    "extra_words": (0, 1000),
    "context_words": (0, 1),
    "word_projection": (0, 6),
    "buckets": (64, 512),
}
PREREQUISITE_OPTIONS = {  # the other options that an option's effect depends on
    "label_smoothing": {"loss": "cross-entropy"},
    "optimizer": {"weight_decay": 0.1},
    "schedule": {"lr_grace": 0, "lr": 1e-4},  # so slow that validation F1 stalls
    "lr_decay": {"schedule": "exponential", "lr_grace": 0},
    "lr_grace": {"schedule": "exponential"},
}


def generate_cases():
    for name in CLASSES:
        model_class = getattr(models, name)
        for option, parameter in get_parameters(model_class).items():
            if option == "cuda_graphs":  # it has no effect on a CPU
                continue
            if option in WORD_OPTIONS and issubclass(model_class, models.PretrainedModel):
                continue
            if option == "reverse_pairs" and name in NOT_REVERSIBLE:
                continue
            if option in SENTENCE_MODEL_EXCLUSIONS and name == "SpanPair":
                continue
            if option == "context_words" and set(model_class().needs) - {"ner", "types", "wordnet"}:  # it reads a parse
                continue
            # These need a Trainer, and are tested on one class unless another class redeclares them.
            if option not in OPTIMIZER_OPTIONS or name == "CNN" or parameter != BASE_PARAMETERS[option]:
                yield pytest.param(model_class, option, id=f"{name}-{option}")


def get_values(parameter):
    if parameter.name in VALUES:
        return VALUES[parameter.name]
    if get_origin(parameter.annotation) is Literal:
        return get_args(parameter.annotation)
    annotation = getattr(parameter.annotation, "__origin__", parameter.annotation)  # without `Annotated`
    if annotation is int:
        return (12, 24) if parameter.name.endswith(("_size", "filters")) else (1, 2)
    return {bool: (False, True), float: (0.0, 0.5)}[annotation]


def compute_logits_after_step(model):
    """The logits after one SGD step, which depend on every layer and on the loss."""
    batch = model.featurizer.encode(TYPED_EXAMPLES).batch()
    sum(model.train().losses(batch).values()).backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    return compute_logits(model, [*TYPED_EXAMPLES, *UNSEEN])


def compute_logits_after_fit(model):
    batches = Batches(model.featurizer.encode(TYPED_EXAMPLES), len(EXAMPLES))
    Trainer(accelerator="cpu", max_epochs=4, num_sanity_val_steps=0, **QUIET).fit(model, batches, batches)
    return compute_logits(model, TYPED_EXAMPLES)


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    words = sorted({word for example in [*EXAMPLES, *UNSEEN] for word in example.tokens.words})
    rows = torch.randn(len(words), 12, generator=torch.Generator().manual_seed(0)).tolist()
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, rows)), "utf-8")
    return str(path)


@pytest.fixture
def run_with_option(tiny_encoder, vectors):
    def run_model(model_class, option, value):
        options = get_tiny_options(model_class(), tiny_encoder) | PREREQUISITE_OPTIONS.get(option, {})
        options |= {"vectors": vectors} if option in ("extra_words", "freeze_vectors") else {}
        options |= {"encoder": tiny_encoder} if option in ENCODER_OPTIONS else {}
        use_types = option == "type_dropout"
        model = build_randomized(model_class(**options | {option: value}), TYPED_EXAMPLES, use_types=use_types)
        return compute_logits_after_fit(model) if option in OPTIMIZER_OPTIONS else compute_logits_after_step(model)

    return run_model


@pytest.mark.filterwarnings("ignore:.*LeafSpec")
@pytest.mark.parametrize(("model_class", "option"), list(generate_cases()))
def test_every_option_has_an_effect(model_class, option, run_with_option, tiny_encoder, tiny_roberta, vectors):
    files = {"encoder": (tiny_encoder, tiny_roberta), "vectors": ("random", vectors)}
    values = files.get(option) or get_values(get_parameters(model_class)[option])
    results = {value: run_with_option(model_class, option, value) for value in values}
    assert all(result.isfinite().all() for result in results.values())
    assert [(a, b) for a, b in combinations(values, 2) if torch.equal(results[a], results[b])] == []


@pytest.mark.filterwarnings("ignore:.*LeafSpec")
@pytest.mark.parametrize(("name", "option"), [*((name, "rdrop") for name in CLASSES), ("CNN", "lr"), ("RBERT", "lr")])
def test_the_same_options_give_the_same_logits(name, option, run_with_option):
    """Otherwise any option would seem to have an effect."""
    assert torch.equal(*(run_with_option(getattr(models, name), option, 0.01) for _ in range(2)))


def test_every_model_class_has_a_preset():
    assert set(models.__all__) - {"RelationModel", "PretrainedModel"} == set(CLASSES)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("r-bert", "word_dropout", 0.1),
        ("entity-markers", "entity_dropout", 0.1),
        ("r-bert", "reverse_pairs", True),
        ("multi-cnn", "windows", []),
        ("multi-cnn", "windows", [0, 2]),
        ("aggcn", "hidden_size", 50),
    ],
)
def test_an_option_that_cannot_work_is_rejected(name, option, value):
    with pytest.raises(OptionError, match=f"--model.{option}"):
        presets.create_model(name, **{option: value})
