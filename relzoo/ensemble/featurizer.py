"""The batches of an ensemble: each member's fields, under a prefix."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from relzoo.errors import OptionError
from relzoo.features import Batch, EncodedDataset, Featurizer, Vocab
from relzoo.features.columns import ColumnEncoder, ColumnInputs
from relzoo.models import RelationModel
from relzoo.serialization.checkpoint import resolve_stored_class
from relzoo.text.annotate import Annotator


class MemberColumn(ColumnEncoder):
    """All fields of one member, each named `prefix` + its own name."""

    def __init__(self, featurizer: Featurizer, prefix: str) -> None:
        self.featurizer, self.prefix, self.parser_columns = featurizer, prefix, tuple(featurizer.parser_columns)

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        examples = inputs.examples
        if self.parser_columns:  # the members share one parse
            examples = [replace(example, tokens=row) for example, row in zip(examples, inputs.rows)]
        encoded = self.featurizer.with_annotator(inputs.task.annotator).encode(examples)
        dataset.dense_columns |= self._add_prefix(encoded.dense_columns | {"lengths": encoded.tokens.lengths})
        for ragged in map(copy, (encoded.tokens, *encoded.ragged_columns)):
            ragged.columns = self._add_prefix(ragged.columns)
            dataset.ragged_columns.append(ragged)

    def select_fields(self, batch: Batch) -> Batch:
        """Return the member's own batch."""
        tensors = batch.host.tensors  # so that the result also has its copy on the CPU
        fields = {name.removeprefix(self.prefix): tensors[name] for name in tensors if name.startswith(self.prefix)}
        return Batch(fields, batch.metadata).to(batch.words.device)

    def _add_prefix(self, columns: dict[str, Any]) -> dict[str, Any]:
        return {self.prefix + name: column for name, column in columns.items()}


class _PlaceholderColumn(ColumnEncoder):
    """`Batch` takes its device from the field `words`. An ensemble has no vocabulary, so the field is padding."""

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        dataset.tokens.add("words", [0] * dataset.tokens.size)


class EnsembleFeaturizer(Featurizer):
    """Runs the featurizer of each member. Its state includes the members' classes, settings and vocabularies."""

    members: list[RelationModel]
    member_columns: list[MemberColumn]

    def combine_members(self, members: Sequence[RelationModel], annotator: Annotator) -> None:
        """Derive the task and the schema from trained `members` that have the same labels."""
        self._set_members(members)
        featurizers = [member.featurizer for member in members]
        reference = max(featurizers, key=lambda featurizer: len(featurizer.schema.type_pairs))
        self.task = replace(
            reference.task,
            annotator=annotator,
            use_types=any(featurizer.task.use_types or featurizer.task.filter_candidates for featurizer in featurizers),
            mask_entities=False,  # each member applies its own mask, filter and threshold
            filter_candidates=False,
            fit_threshold=False,
        )
        self.schema = replace(reference.schema, text_order=all(f.schema.text_order for f in featurizers))
        ner_tags = sorted({tag for featurizer in featurizers for tag in featurizer.vocab.tags.get("ner", ())})
        self.vocab = Vocab(self.schema.labels, tags={"ner": ner_tags} if ner_tags else {})

    def fit(self, *_: Any, **__: Any) -> None:
        raise OptionError("an ensemble is made of trained models. Create it with relzoo ensemble")

    def to_json(self) -> str:
        members = [
            member.get_checkpoint_metadata()
            | {"hyper_parameters": dict(member.hparams), "featurizer": json.loads(member.featurizer.to_json())}
            for member in self.members
        ]
        return json.dumps(json.loads(super().to_json()) | {"members": members}, sort_keys=True, ensure_ascii=False)

    def load_json(self, text: str) -> None:
        super().load_json(text)
        self._set_members([_create_member(state) for state in json.loads(text)["members"]])

    def _set_members(self, members: Sequence[RelationModel]) -> None:
        self.members = list(members)
        self.member_columns = [MemberColumn(m.featurizer, f"member{index}_") for index, m in enumerate(members)]
        self.column_encoders = [_PlaceholderColumn(), *self.member_columns]
        self.needs = frozenset(["types"] if any(member.featurizer.needs_types for member in members) else [])


def _create_member(state: dict[str, Any]) -> RelationModel:
    """Create a member that has its vocabulary, and no layers yet."""
    member = resolve_stored_class(state["model"], RelationModel, "--model")(**state["arguments"])
    member.hparams.update(state["hyper_parameters"])
    member.featurizer.load_json(json.dumps(state["featurizer"]))
    return member
