import json
from dataclasses import replace

import pytest
from models.zoo import EXAMPLES, build_randomized, create_tiny_model

from relzoo import Predictor
from relzoo.text.annotate import Annotator

ENTITY_TYPES = {
    **dict.fromkeys(["Mira", "Zoë Hart", "John F. Kennedy"], "PERSON"),
    **dict.fromkeys(["Oslo", "St. Louis"], "GPE"),
    **dict.fromkeys(["Tarn Glass", "AT&T"], "ORG"),
    "Monday": "DATE",
}
TRAINED_TYPE_PAIRS = [("person", "location"), ("person", "firm")]


@pytest.fixture(scope="session")
def rule_based_spacy(tmp_path_factory):
    """The `--parser` value of a pipeline that recognizes `ENTITY_TYPES`. Its parser is untrained."""
    import spacy
    from spacy.training import Example

    nlp = spacy.blank("en")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    tree = {"heads": [1, 1, 1], "deps": ["nsubj", "ROOT", "dobj"]}
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("Mira left Oslo"), tree)])
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"pattern": name, "label": label} for name, label in ENTITY_TYPES.items()]
    )
    nlp.to_disk(directory := tmp_path_factory.mktemp("spacy"))
    return f"spacy:{directory}"


@pytest.fixture(scope="session")
def make_predictor(rule_based_spacy):
    """A function that builds a GCN with random weights, as if it had been trained on `type_pairs`."""

    def make(parser=rule_based_spacy, type_pairs=TRAINED_TYPE_PAIRS, **task):
        examples = [
            replace(e, subject=e.subject._replace(type=a), object=e.object._replace(type=b), label=label)
            for e, (a, b), label in zip(EXAMPLES, type_pairs * 4, ["lives_in", "runs", "Other"])
        ]
        return Predictor(
            build_randomized(create_tiny_model("gcn"), examples, annotator=Annotator(parser), **task), precision="32"
        )

    return make


@pytest.fixture(scope="session")
def predictor(make_predictor):
    """A typed model without a negative label, so that every pair has a relation."""
    return make_predictor(negative=None)


@pytest.fixture(scope="session")
def export_directory(predictor, tmp_path_factory):
    return predictor.export(tmp_path_factory.mktemp("export") / "model")


@pytest.fixture
def run_extract(cli, export_directory):
    """A function that runs `relzoo extract`. Its result also has the JSON `records` and their entity `pairs`."""

    def run(*argv):
        result = cli("extract", export_directory, "--precision=32", *argv)
        result.records = [json.loads(line) for line in result.out.splitlines() if line.startswith("{")]
        result.pairs = [(record["subject"]["text"], record["object"]["text"]) for record in result.records]
        return result

    return run
