"""A Hugging Face encoder's configuration and tokenizer, as data that a checkpoint can store."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from relzoo.errors import DataError, OptionError, RelzooError, import_extra

# Through these settings, transformers could download or import code. A checkpoint must not set them.
_UNSAFE_KEY_PARTS = ("auto_map", "implementation", "quantization_config", "custom_pipelines", "kernel")


@dataclass
class TransformerSpec:
    """Everything but the weights of an encoder.

    Attributes:
        config: The encoder's configuration.
        tokenizer_json: The serialized tokenizer.
        weights_source: The name or directory of the pretrained weights, or None when a checkpoint provides them.
    """

    config: dict[str, Any]
    tokenizer_json: str
    weights_source: str | None = None

    @classmethod
    def from_pretrained(cls, name: str, max_length: int) -> Self:
        """Load the specification of a bidirectional encoder that accepts `max_length` subwords."""
        transformers = import_transformers()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            _check_architecture(name, config)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except RelzooError:
            raise
        except (OSError, ValueError, ImportError) as error:
            raise RelzooError(
                f"could not load the encoder {name!r} ({type(error).__name__}). Check the name and the "
                "network, or set --model.encoder to a directory"
            ) from error
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise OptionError(
                f"--model.encoder {name} has a Python-only tokenizer, {type(tokenizer).__name__}, which a checkpoint "
                "cannot store. Choose an encoder that has a tokenizer.json"
            )
        limit = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", max_length))
        if max_length > limit:
            raise OptionError(f"--model.max_pieces must be at most {limit} for {name}, got {max_length}")
        settings = json.loads(config.to_json_string(use_diff=False)) | {"hidden_size": config.hidden_size}
        return cls(settings, tokenizer.backend_tokenizer.to_str(), name)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `get_state`."""
        return cls(state["config"], state["tokenizer_json"])

    def get_state(self) -> dict[str, Any]:
        """The JSON-serializable part of the specification."""
        return {"config": self.config, "tokenizer_json": self.tokenizer_json}

    def create_model(self) -> Any:
        """The encoder in fp32: pretrained if there is a `weights_source`, and otherwise randomly initialized."""
        transformers = import_transformers()
        options = {"dtype": "float32", "trust_remote_code": False}
        if self.weights_source:
            return transformers.AutoModel.from_pretrained(self.weights_source, **options)
        settings = _remove_unsafe_settings(self.config)
        if settings["model_type"] not in transformers.CONFIG_MAPPING:
            raise DataError(f"transformers has no encoder of type {settings['model_type']!r}. Upgrade it")
        return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**settings), **options)

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        """The subword ids of each text, without special tokens."""
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    @cached_property
    def special_ids(self) -> tuple[list[int], list[int]]:
        """The ids that the tokenizer puts before and after a sequence."""
        encoding = self._tokenizer.encode("a")
        indices = [index for index, sequence in enumerate(encoding.sequence_ids) if sequence == 0]
        return encoding.ids[: indices[0]], encoding.ids[indices[-1] + 1 :]

    @cached_property
    def unknown_id(self) -> int:
        """The id that stands for a hidden word: the mask token's, or else the unknown token's or the padding's."""
        ids = map(self._tokenizer.token_to_id, ("[MASK]", "<mask>", "[UNK]", "<unk>"))
        return next((id for id in ids if id is not None), self.padding_id)

    @property
    def padding_id(self) -> int:
        """The id of padding."""
        return self.config.get("pad_token_id") or 0

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = import_extra("tokenizers", "transformers").Tokenizer.from_str(self.tokenizer_json)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a sentence is text
        return tokenizer


def import_transformers() -> Any:
    """Import transformers, with its progress bars and loading reports disabled."""
    transformers = import_extra("transformers", "transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _check_architecture(name: str, config: Any) -> None:
    from transformers.models.auto import modeling_auto

    model_type = config.model_type
    is_causal = model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    is_masked = model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if getattr(config, "is_encoder_decoder", False):
        problem = "an encoder-decoder model"
    elif getattr(config, "is_decoder", False) or (is_causal and not is_masked):
        problem = "a decoder-only model, in which an entity cannot attend to the text after it"
    elif not hasattr(config, "hidden_size") or not hasattr(config, "vocab_size"):
        problem = "not a text encoder"
    else:
        return
    raise OptionError(
        f"--model.encoder {name} ({model_type}) is {problem}. Choose a bidirectional encoder, such as "
        "FacebookAI/roberta-base"
    )


def _remove_unsafe_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """An integer, such as `conv_kernel_size`, cannot name code and is always kept."""
    return {
        key: _remove_unsafe_settings(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if type(value) is int or not any(part in key for part in _UNSAFE_KEY_PARTS)
    }
