"""`reverse_pairs`: training on each pair in both orders."""

import pytest
import torch
import torch.nn.functional as F
from models.zoo import WORD_MODELS, build_randomized, create_encoder_model, create_tiny_model, make_parsed_example

from relzoo.data import Sample
from relzoo.distillation.step import DistillationStep
from relzoo.errors import OptionError
from relzoo.example import opposite
from relzoo.features.columns import ColumnEncoder
from relzoo.models import CNN, SVM
from relzoo.objectives import DuplicatedStep, TrainingStep
from relzoo.objectives.losses import compute_symmetric_kl
from relzoo.schema import swap_roles

NESTED = make_parsed_example("the larger ferry propellers", (1, 4), (1, 3), [3, 2, 3, -1])
NESTED.label = "Component-Whole(e1,e2)"
EXAMPLES = [*Sample().examples("train")[:30], NESTED]
REVERSED = [example if example.label == "Other" else swap_roles(example) for example in EXAMPLES]
HASHED_MODELS = [name for name in WORD_MODELS if isinstance(create_tiny_model(name), SVM)]


def encode_without_swapping(model, examples):
    """A batch in which each pair keeps its order, also if the object is first."""
    featurizer = model.featurizer
    batch = featurizer.columns(examples, featurizer.annotate(examples, use_cache=False)).batch()
    return batch.replace(labels=torch.tensor([model.vocab.labels.index(example.label) for example in examples]))


def test_only_a_label_with_a_direction_has_an_opposite():
    labels = ["Cause-Effect(e1,e2)", "Cause-Effect(e2,e1)", "Other", "per:title", ""]
    assert [opposite(label) for label in labels] == ["Cause-Effect(e2,e1)", "Cause-Effect(e1,e2)", None, None, None]


@pytest.mark.parametrize(
    ("name", "has_encoder"),
    [*((name, False) for name in WORD_MODELS if name not in HASHED_MODELS), ("fcgcn", True), ("cnn", True)],
)
def test_the_second_pass_equals_a_pass_over_the_reversed_examples(name, has_encoder, tiny_encoder):
    options = {"reverse_pairs": True, "rdrop": 1.0, "word_dropout": 0, "entity_dropout": 0}
    model = build_randomized(create_encoder_model(name, tiny_encoder if has_encoder else None, **options), EXAMPLES)
    doubled = encode_without_swapping(model.eval(), [*EXAMPLES, *REVERSED])
    batch = encode_without_swapping(model, EXAMPLES).replace(is_swapped=torch.zeros(len(EXAMPLES), dtype=torch.long))
    logits, losses = model(doubled), model.losses(batch)
    torch.testing.assert_close(losses["labels"], model.criterion(logits, doubled.labels))
    first, second = logits.chunk(2)
    columns = [model.vocab.labels.index(opposite(label) or label) for label in model.vocab.labels]
    second = torch.stack([row if e.label == "Other" else row[columns] for e, row in zip(EXAMPLES, second)])
    torch.testing.assert_close(losses["rdrop"], compute_symmetric_kl(first, second).mean())


def test_a_teachers_targets_are_reversed_with_the_pair():
    """With one-hot targets, the distillation loss must equal the loss on the labels, in either order of the pair."""
    model = build_randomized(create_tiny_model("cnn", word_dropout=0, entity_dropout=0, label_smoothing=0), EXAMPLES)
    examples = [*EXAMPLES, *REVERSED]
    labels = torch.tensor([model.vocab.labels.index(example.label) for example in examples])
    batch = (
        model.eval().featurizer.encode(examples).batch().replace(targets=F.one_hot(labels, model.num_labels).float())
    )
    assert not torch.equal(batch.labels, labels)
    expected, actual = (
        DuplicatedStep(step, True, 0)(model, batch).losses for step in (TrainingStep(model), DistillationStep(model, 0))
    )
    torch.testing.assert_close(actual["teacher"], expected["labels"])


@pytest.mark.parametrize("name", HASHED_MODELS)
def test_a_model_with_hashed_features_is_rejected(name):
    model = build_randomized(create_tiny_model(name, reverse_pairs=True), EXAMPLES[:8])
    with pytest.raises(OptionError, match="reverse_pairs false"):
        model.losses(model.featurizer.encode(EXAMPLES[:8]).batch())


def test_a_custom_column_encoder_is_reversed_with_the_pair():
    class EntityLengthColumn(ColumnEncoder):
        def encode(self, inputs, dataset):
            dataset.dense_columns["entity_lengths"] = inputs.spans[:, 1::2] - inputs.spans[:, ::2]

        def swap_roles(self, batch):
            return {"entity_lengths": batch.entity_lengths.flip(1)}

    class CustomCNN(CNN):
        def make_featurizer(self):
            featurizer = super().make_featurizer()
            featurizer.column_encoders.append(EntityLengthColumn())
            return featurizer

        def forward(self, batch):
            self.entity_lengths = batch.entity_lengths.tolist()
            return super().forward(batch)

    model = build_randomized(CustomCNN(word_size=12, filters=12, reverse_pairs=True), EXAMPLES)
    model.losses(model.featurizer.encode([NESTED]).batch())
    assert sorted(model.entity_lengths) == [[2, 3], [3, 2]]
