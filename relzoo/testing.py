"""The checks that every model must pass, for use in your own tests: `check_model(MyModel())`."""

import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from torch import Tensor

from relzoo.data import Sample
from relzoo.errors import RelzooError
from relzoo.example import Example
from relzoo.features import Batch, Batches, Task
from relzoo.models import RelationModel
from relzoo.schema import swap_roles
from relzoo.serialization.checkpoint import read_checkpoint, restore_model

_EXAMPLE_COUNT = 8
_MIN_STEPS = 3  # a layer that starts at zero passes no gradient back until it has moved
_MAX_STEPS = 200
_TOLERANCE = 1e-4  # of the largest logit. Rounding in fp32 stays far below it


def check_model(model: RelationModel) -> None:
    """Raise an `AssertionError` that names each check that the model fails.

    A new model with the same arguments is trained on `tiny_examples`, on the CPU, in fp32 and with
    random word vectors. `model` and torch's random state are not changed.

    The checks:
        shape: the logits are (B, num_labels).
        gradients: every parameter gets one.
        overfit: the model memorizes the examples.
        repeat: in evaluation, the same batch gives the same logits twice.
        neighbours: the other sentences of a batch change nothing.
        padding: nor does padding.
        direction: swapping subject and object changes the logits.
        tree: so does another tree, if the model `needs` "tree" or "path".
        reload: a checkpoint gives the same logits.
    """
    with torch.random.fork_rng(devices=[]), torch.autocast("cpu", enabled=False), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        model = type(model)(**model.get_checkpoint_metadata()["arguments"])
        examples = tiny_examples()
        model.hparams.vectors = "random"
        build_model(model, examples)
        # Training comes first, because weights that start at zero would hide errors from the other checks.
        checks = (_check_training, _check_batching, _check_inputs, _check_reload)
        failures = list(_check_shape(model, examples)) or [text for check in checks for text in check(model, examples)]
    if failures:
        raise AssertionError("\n- ".join([f"{type(model).__name__} fails these checks:", *failures]))


def tiny_examples() -> list[Example]:
    """A few parsed sentences of `sample`, of several lengths and labels. Every entity has the type THING."""
    return [
        replace(example, subject=example.subject._replace(type="THING"), object=example.object._replace(type="THING"))
        for example in Sample().examples("train")[:_EXAMPLE_COUNT]
    ]


def build_model(model: RelationModel, examples: Sequence[Example], **task: Any) -> RelationModel:
    """Build a new model's layers for these labelled examples, without a Trainer. `task` goes to `Task`."""
    labels = sorted({example.label for example in examples if example.label})
    task.setdefault("negative", Sample.negative)
    model.featurizer.fit(examples, Task(labels, **task))
    model.configure_model()
    return model


def compute_logits(model: RelationModel, examples: Sequence[Example]) -> Tensor:
    """(examples, labels) from one batch, in evaluation mode."""
    batch = _make_batch(model, examples)
    with torch.no_grad():
        return batch.order_by_example(model.eval()(batch))


def _check_shape(model: RelationModel, examples: list[Example]) -> Iterator[str]:
    for subset in (examples, examples[:1]):
        batch = _make_batch(model, subset)
        actual = tuple(getattr(model.eval()(batch), "shape", ()))
        expected = len(batch.example_indices), model.num_labels
        if actual != expected:
            yield f"shape: forward() must return logits of shape (B, num_labels), here {expected}, not {actual}"
            return


def _check_training(model: RelationModel, examples: list[Example]) -> Iterator[str]:
    batch = _make_batch(model, examples)
    labels = batch.order_by_example(batch.labels.flatten())
    unused = {name: weights for name, weights in model.named_parameters() if weights.requires_grad}
    # A recipe's learning rate is for thousands of steps. This one scales inversely with a layer's input size.
    groups = [{"params": [p], "lr": min(0.01, 0.3 / max([1, *p.shape[-1:]]))} for p in unused.values()]
    for name, group in zip(unused, groups):
        group["lr"] *= 0.1 if name.startswith("token_encoder.") else 1  # a higher rate makes all its states equal
    optimizer = torch.optim.Adam(groups)
    for step in range(1, _MAX_STEPS + 1):
        optimizer.zero_grad()
        model.train().compute_loss(batch)[1][-1].backward()
        unused = {name: p for name, p in unused.items() if p.numel() and (p.grad is None or not p.grad.any())}
        optimizer.step()
        correct_count = int((compute_logits(model, examples).argmax(1) == labels).sum())
        if correct_count == len(examples) and step >= _MIN_STEPS:
            break
    else:
        yield f"overfit: after {_MAX_STEPS} steps on {len(examples)} examples, only {correct_count} get their label"
    if unused:
        yield f"gradients: none reaches {', '.join(unused)}. Use them in forward(), or do not create them"


def _check_batching(model: RelationModel, examples: list[Example]) -> Iterator[str]:
    batched = compute_logits(model, examples)
    longest = examples[int(_make_batch(model, examples).lengths.argmax())]
    if not _are_close(batched, compute_logits(model, examples)):
        yield "repeat: one batch gives other logits the second time, or NaN. Is dropout on in evaluation?"
    elif not _are_close(batched, torch.stack([compute_logits(model, [example, longest])[0] for example in examples])):
        yield "neighbours: a sentence's logits depend on the rest of its batch. Look for a step across dimension 0"
    elif not _are_close(batched, torch.cat([compute_logits(model, [example]) for example in examples])):
        yield "padding: a sentence's logits change beside a longer one. Apply batch.mask in every pool and softmax"


def _check_inputs(model: RelationModel, examples: list[Example]) -> Iterator[str]:
    original = compute_logits(model, examples)
    # Without `text_order`, which would swap the pairs back.
    schema, model.featurizer.schema = model.featurizer.schema, replace(model.featurizer.schema, text_order=False)
    swapped = compute_logits(model, list(map(swap_roles, examples)))
    model.featurizer.schema = schema
    if _are_close(original, swapped):
        yield "direction: swapping subject and object changes nothing, so the model cannot tell (e1,e2) from (e2,e1)"
    if {"tree", "path"} & set(model.needs) and _are_close(
        original, compute_logits(model, [_make_chain_tree(e) for e in examples])
    ):
        yield "tree: the model needs a dependency tree, but another tree changes nothing"


def _check_reload(model: RelationModel, examples: list[Example]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as directory:
        _save_after_one_step(model, examples, path := Path(directory, "model.ckpt"))
        try:
            loaded = restore_model(read_checkpoint(path), type(model))
        except RelzooError as error:
            yield f"reload: the checkpoint does not load. Are all arguments JSON-serializable? {error}"
            return
    if not _are_close(compute_logits(model, examples), compute_logits(loaded, examples)):
        yield "reload: a checkpoint gives other logits. Keep every tensor in a parameter, a buffer or an nn.ModuleList"


def _save_after_one_step(model: RelationModel, examples: list[Example], path: Path) -> None:
    quiet_options: dict[str, Any] = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    level = logging.root.manager.disable
    logging.disable(logging.INFO)  # Lightning's tips, and its warnings about the small dataset
    try:
        with warnings.catch_warnings(action="ignore"):
            trainer = Trainer(accelerator="cpu", max_steps=1, enable_checkpointing=False, **quiet_options)
            trainer.fit(model.train(), Batches(model.featurizer.encode(examples), len(examples)))
            trainer.save_checkpoint(path)
    finally:
        logging.disable(level)


def _make_batch(model: RelationModel, examples: Sequence[Example]) -> Batch:
    return model.featurizer.encode(examples).batch()


def _are_close(first: Tensor, second: Tensor) -> bool:
    return bool((first - second).abs().max() <= _TOLERANCE * first.abs().max())


def _make_chain_tree(example: Example) -> Example:
    """Each word's parent is the word before it."""
    assert example.tokens
    return replace(example, tokens=replace(example.tokens, heads=list(range(-1, len(example.tokens.words) - 1))))
