"""A module whose layers depend on a vocabulary, and whose checkpoint contains that vocabulary."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule

from relzoo._utils.lightning import collect_constructor_arguments
from relzoo.errors import RelzooError
from relzoo.features import Featurizer, Vocab
from relzoo.migrations import FORMAT_VERSION
from relzoo.models.options import check_options
from relzoo.models.transfer import transfer_weights


class LazyModule(LightningModule):
    """Creates its layers once the featurizer is fitted, by a DataModule or from a `state_dict`."""

    hparams: Any

    def __init__(self) -> None:
        super().__init__()
        self._arguments = collect_constructor_arguments(LazyModule)
        self._built_vocab: Vocab | None = None
        self._featurizer_json = ""
        self._transfer: Callable[..., None] | None = None
        self.register_load_state_dict_pre_hook(_build_before_loading)

    def make_featurizer(self) -> Featurizer:
        """Create the featurizer, which converts examples to this model's batches."""
        raise NotImplementedError

    def build(self) -> None:
        """Create the layers, from `self.hparams` and `self.vocab` alone."""
        raise NotImplementedError(f"{type(self).__name__} must define build()")

    @cached_property
    def featurizer(self) -> Featurizer:
        """The model's featurizer, which a DataModule fits and uses."""
        featurizer = self.make_featurizer()
        featurizer.context_words = self.hparams.get("context_words", 0)
        return featurizer

    @property
    def vocab(self) -> Vocab:
        """The words, tags and labels."""
        if not self.featurizer.fitted:
            raise RelzooError("the model has no vocabulary yet. Create layers in build(), and fit or load it first")
        return self.featurizer.vocab

    def configure_model(self) -> None:
        if self.featurizer.fitted and self._built_vocab is not self.vocab:
            with torch.inference_mode(False):
                self._build_modules()
                if self._transfer is not None:
                    self._transfer(new_weights=self._get_weights(), new_labels=self.vocab.labels)
                    self._transfer = None
            self._built_vocab, self._featurizer_json = self.vocab, self.featurizer.to_json()
            self.vocab.vectors = None
            self.to(self.device).train(self.training)

    def relabel(self) -> None:
        """Prepare a trained model for `fit` on another dataset, whose labels it then takes.

        It keeps its weights, including those of any label that both datasets have, and gains the new words.
        """
        self.featurizer.load_json(self.featurizer.to_json())  # so that `build` downloads no pretrained weights
        vocab, old_weights = self.vocab, self._get_weights()
        self.featurizer.vocab = replace(vocab, labels=[*vocab.labels, "<extra>"])
        with torch.device("meta"):
            self.build()
        new_shapes = {name: weight.shape for name, weight in self._get_weights().items()}
        names = {name for name, shape in new_shapes.items() if shape != old_weights[name].shape}
        self.featurizer.vocab = vocab
        self.featurizer.reopen()
        self._transfer = partial(transfer_weights, old_weights, label_weight_names=names, old_labels=vocab.labels)
        self.train()

    def get_extra_state(self) -> str:
        return self._featurizer_json

    def set_extra_state(self, state: str) -> None:
        if state != self._featurizer_json:  # the checkpoint's vocabulary takes precedence
            self.featurizer.load_json(state)
        self.configure_model()

    def get_checkpoint_metadata(self) -> dict[str, Any]:
        """What a file needs, besides `hparams` and the `state_dict`, to create this model again."""
        return {"format": FORMAT_VERSION, "model": _get_stored_class_path(self), "arguments": self._arguments}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["hyper_parameters"].pop("_instantiator", None)  # loading it would import jsonargparse
        checkpoint["relzoo"] = self.get_checkpoint_metadata()
        if (datamodule := getattr(self.trainer, "datamodule", None)) is not None:
            checkpoint["relzoo"]["data"] = _get_stored_class_path(datamodule)

    def _validate_hyperparameters(self) -> None:
        """Check the options' ranges, and convert paths to strings, because a checkpoint stores only built-in types."""
        check_options(type(self), self.hparams)
        for options in (self.hparams, self._arguments):
            options.update({name: str(value) for name, value in options.items() if isinstance(value, Path)})

    def _build_modules(self) -> None:
        self.build()

    def _get_weights(self) -> dict[str, torch.Tensor]:
        return {name: value for name, value in self.state_dict().items() if torch.is_tensor(value)}


def _get_stored_class_path(instance: object) -> str:
    """`module.Class`. relzoo's own classes have their public path, which does not change when a file moves."""
    module, name = type(instance).__module__, type(instance).__qualname__
    return f"{'.'.join(module.split('.')[:2]) if module.startswith('relzoo.') else module}.{name}"


def _build_before_loading(module: LazyModule, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    """torch loads a module's own parameters before its extra state, so they must exist by then."""
    if state := state_dict.get(f"{prefix}_extra_state"):
        module.set_extra_state(state)
