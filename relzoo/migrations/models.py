"""Migrates checkpoints and exports."""

import json
from typing import Any

from relzoo.errors import import_extra
from relzoo.example import opposite
from relzoo.migrations import runs, splits

_V2_OPTIONS = {
    "model.encoder": None,
    "model.encoder_lr": 3e-5,
    "model.freeze_encoder": False,
    "model.max_pieces": 256,
    "model.freeze_pieces": True,
    "model.type_dropout": 0.15,
    "model.cuda_graphs": False,
    "model.context_words": 0,
    "model.uncased": False,
    "model.word_projection": 0,
    "data.refit": False,
    "data.folds": None,
    "data.fold": 0,
    "data.use_types": False,
    "data.filter_candidates": False,
    "data.negative_ratio": None,
    "data.fit_threshold": False,
}
_V2_FCGCN_OPTIONS = {
    "final_dropout": 0.0,
    "skip_connections": False,
    "pos_size": 0,
    "deprel_size": 0,
    "path_size": 0,
    "wordnet_size": 0,
}
_V2_SCHEDULE_FIELDS = {"steps": "step_count", "grace": "delay_epochs", "decays": "decay_count"}


def migrate_checkpoint(checkpoint: dict[str, Any]) -> None:
    """Upgrade a checkpoint, or the contents of an export, to `FORMAT_VERSION` in place."""
    for version, migrate in enumerate([_migrate_v1_checkpoint], 1):
        if checkpoint["relzoo"]["format"] == version:
            migrate(checkpoint)
            checkpoint["relzoo"]["format"] = version + 1


def migrate_v1_options(options: dict[str, Any]) -> dict[str, Any]:
    """Add the options that are new in version 2 to flat `model.*` and `data.*` options, with no change in effect."""
    added = dict(_V2_OPTIONS)
    names = {key.removeprefix("model.") for key in options}  # they identify the class, also of a user's subclass
    if "max_pieces" in names:
        added["model.encoder_lr"] = None
    if "difference_loss" in names:
        added |= {f"model.{name}": value for name, value in _V2_FCGCN_OPTIONS.items()}
    if names & {"lexical", "feature_size", "rank", "buckets"} or ("deprel_size" in names and "prune" not in names):
        added["model.wordnet_size"] = 0
    if "ner_size" in names:
        added["model.reference_init"] = False
    return added | options


def _migrate_v1_checkpoint(checkpoint: dict[str, Any]) -> None:
    state_dict = checkpoint["state_dict"]
    featurizer = _migrate_v1_featurizer(json.loads(state_dict["_extra_state"]))
    state_dict["_extra_state"] = json.dumps(featurizer, sort_keys=True, ensure_ascii=False)
    hparams, is_masked = checkpoint["hyper_parameters"], featurizer["task"]["mask_entities"]
    is_duplicated = hparams.get("rdrop") or (hparams.get("reverse_pairs") and not is_masked)
    for name in [name for name in state_dict if name.startswith("predict_hints.")]:
        state_dict[f"loss_step.{'step.' if is_duplicated else ''}{name}"] = state_dict.pop(name)
    if average := checkpoint.get("callbacks", {}).pop("WeightAverage", None):
        state = {"shadow_weights": average["spare"], "is_average_loaded": average["model_holds_average"]}
        checkpoint["callbacks"]["weight_average"] = state
    for scheduler in checkpoint.get("lr_schedulers", ()):
        scheduler |= {
            name: [fields and {_V2_SCHEDULE_FIELDS.get(key, key): v for key, v in fields.items()} for fields in values]
            for name, values in scheduler.items()
            if name == "lr_lambdas"
        }
    if "graph" in checkpoint and featurizer["schema"]["text_order"]:
        checkpoint["graph"] = _add_label_reversal(checkpoint["graph"], featurizer["schema"]["labels"])
    runs.migrate_v1_checkpoint(checkpoint)
    splits.migrate_v1_checkpoint(checkpoint)


def _migrate_v1_featurizer(state: dict[str, Any]) -> dict[str, Any]:
    task, labels = state["task"], state["vocab"]["labels"]
    task.pop("hints", None)
    has_reverses = all(opposite(label) in labels or label == task["negative"] for label in labels)
    text_order = state.get("subject_first", task["metric"] == "semeval") and has_reverses
    type_pairs = {(a, b) for pair in state["type_pairs"] for a, b in (pair, pair[:: -1 if text_order else 1])}
    schema = {"labels": labels, "negative": task["negative"], "symmetric": [], "text_order": text_order}
    schema |= {"type_pairs": sorted(type_pairs), "is_fully_typed": state["typed"], "label_counts": []}
    transformer = {"config": state["config"], "tokenizer_json": state["tokenizer"]} if "config" in state else None
    return {
        "task": task | {"symmetric": [], "use_types": False, "filter_candidates": False, "fit_threshold": False},
        "schema": schema,
        "vocab": {"source_size": 0} | state["vocab"] | {"transformer": transformer, "wordnet": None},
    }


def _add_label_reversal(graph_bytes: bytes, labels: list[str]) -> bytes:
    """A graph of version 2 reverses the labels of the rows at `is_swapped`. In version 1 the caller did."""
    onnx = import_extra("onnx", "onnx")
    make_node, int64 = onnx.helper.make_node, onnx.TensorProto.INT64
    model = onnx.load_model_from_string(graph_bytes)
    graph, reverse_indices = model.graph, [labels.index(opposite(label) or label) for label in labels]
    for node in graph.node:
        node.output[:] = ["v1_logits" if name == "logits" else name for name in node.output]
    graph.input.append(onnx.helper.make_tensor_value_info("is_swapped", int64, ["batch"]))
    graph.initializer.append(onnx.helper.make_tensor("reverse_indices", int64, [len(labels)], reverse_indices))
    graph.initializer.append(onnx.helper.make_tensor("label_axis", int64, [1], [1]))
    graph.node.extend(
        [
            make_node("Gather", ["v1_logits", "reverse_indices"], ["reversed_logits"], axis=1),
            make_node("Unsqueeze", ["is_swapped", "label_axis"], ["swapped_column"]),
            make_node("Cast", ["swapped_column"], ["swapped_mask"], to=onnx.TensorProto.BOOL),
            make_node("Where", ["swapped_mask", "reversed_logits", "v1_logits"], ["logits"]),
        ]
    )
    return model.SerializeToString()
