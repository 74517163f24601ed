"""Writes a trained model as a directory without pickles: JSON, and safetensors weights or an ONNX graph."""

import json
import logging
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path

from relzoo._utils.files import atomic_write
from relzoo.errors import OptionError, make_unknown_name_error
from relzoo.features import Featurizer
from relzoo.models import RelationModel
from relzoo.models.base import TRAINING_ONLY_PREFIX
from relzoo.nn import WordEmbedding
from relzoo.serialization.model_resolver import FEATURIZER_FILENAME, METADATA_FILENAME, WEIGHTS_FILENAMES
from relzoo.serialization.onnx import convert_to_onnx
from relzoo.serialization.quantization import quantize_weights

log = logging.getLogger(__name__)


def export_model(
    model: RelationModel,
    featurizer: Featurizer,
    output_directory: str | Path,
    format: str = "safetensors",
    quantize: bool = False,
) -> Path:
    """Write the directory that `relzoo.load` opens. A previous export of the same format is replaced.

    Args:
        model: A trained model. It is not changed.
        featurizer: The model's featurizer, or a copy with the parser to record.
        output_directory: Where to write.
        format: `safetensors` or `onnx`.
        quantize: For `safetensors`, store word vectors in four bits and other weights in half precision. For `onnx`,
            compute matrix products in int8.
    """
    directory = Path(output_directory).expanduser()
    if format not in WEIGHTS_FILENAMES:
        raise make_unknown_name_error("export format", format, WEIGHTS_FILENAMES)
    names = ("best.ckpt", METADATA_FILENAME, *WEIGHTS_FILENAMES.values())
    existing = {name for name in names if (directory / name).exists()}
    if existing and existing != {METADATA_FILENAME, WEIGHTS_FILENAMES[format]}:
        raise OptionError(f"{directory} already contains {' and '.join(sorted(existing))}. Export to another directory")
    model = _copy_for_inference(model, featurizer)
    hparams = {name: value for name, value in model.hparams.items() if name != "_instantiator"}
    metadata = model.get_checkpoint_metadata() | {"weights": format, "hyper_parameters": hparams}
    try:
        metadata_json = json.dumps(metadata, indent=2) + "\n"
    except TypeError as error:
        raise OptionError(f"an export's hyperparameters must be JSON-serializable: {error}") from error
    contents = {
        METADATA_FILENAME: metadata_json.encode(),
        FEATURIZER_FILENAME: model.featurizer.to_json().encode(),
        WEIGHTS_FILENAMES[format]: (convert_to_onnx if format == "onnx" else _serialize_weights)(model, quantize),
    }
    with ExitStack() as stack:  # every file is written before any is renamed, and the metadata is renamed last
        for name, content in contents.items():
            file = stack.enter_context(atomic_write(directory / name))
            file.write(content)
            file.flush()
    parser = featurizer.task.annotator.parser
    if Path(parser.partition(":")[2]).is_absolute():
        log.warning("The export names the parser %s, a directory of this machine. --parser records another", parser)
    return directory


def _copy_for_inference(model: RelationModel, featurizer: Featurizer) -> RelationModel:
    """A copy on the CPU in evaluation mode, whose word vectors are the output of any projection."""
    model = deepcopy(model).cpu().eval()
    model.featurizer.task = featurizer.task
    for submodel in [module for module in model.modules() if isinstance(module, RelationModel)]:  # with any members
        if submodel.vocab.source_size and not submodel.vocab.transformer:
            submodel.vocab.source_size = 0
            for module in list(submodel.modules()):
                if isinstance(module, WordEmbedding):
                    module.fold()
    return model


def _serialize_weights(model: RelationModel, quantize: bool) -> bytes:
    from safetensors.torch import save

    weights = {
        name: tensor.contiguous().clone()  # safetensors rejects tied weights
        for name, tensor in model.state_dict().items()
        if name != "_extra_state" and not name.startswith(TRAINING_ONLY_PREFIX)
    }
    return save(quantize_weights(model, weights) if quantize else weights)
