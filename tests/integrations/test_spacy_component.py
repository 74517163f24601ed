"""The spaCy component uses the pipeline's sentences, entities and parse."""

import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import spacy
from models.zoo import EXAMPLES, build_randomized, create_tiny_model, make_parsed_example
from spacy.tokens import Doc

import relzoo
from relzoo import Predictor
from relzoo.integrations import spacy_component

TEXT = "It rained.  The fire came from a\nspark. The key was in a box."
EXPECTED = [("fire", "spark", "Cause-Effect(e2,e1)"), ("key", "box", "Content-Container(e1,e2)")]


def summarize_relations(doc):
    return [(relation.subject.text, relation.object.text, relation.label) for relation in doc._.relations]


@pytest.fixture(scope="module")
def nlp():
    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    patterns = [{"label": "THING", "pattern": word} for word in ("fire", "spark", "key", "box")]
    pipeline.add_pipe("entity_ruler").add_patterns(patterns)
    pipeline.add_pipe("relzoo", config={"model": "semeval-small"})
    return pipeline


def test_relations_connect_the_pipelines_entities(nlp):
    doc = nlp(TEXT)
    assert summarize_relations(doc) == EXPECTED
    assert [span for relation in doc._.relations for span in relation[:2]] == list(doc.ents)
    [expected] = relzoo.load("semeval-small").predict("The <e1>key</e1> was in a <e2>box</e2>.")
    assert doc._.relations[1].score == pytest.approx(expected.score, abs=0.02)


def test_pipe_keeps_each_documents_relations(nlp):
    docs = nlp.pipe(["", TEXT, "A fire.", "The key was in a box.", " "], batch_size=3)
    assert list(map(summarize_relations, docs)) == [[], EXPECTED, [], EXPECTED[1:], []]


def test_docs_and_pipelines_can_be_serialized(nlp, tmp_path):
    assert summarize_relations(Doc(nlp.vocab).from_bytes(nlp(TEXT).to_bytes())) == EXPECTED
    nlp.to_disk(tmp_path)
    assert summarize_relations(spacy.load(tmp_path)(TEXT)) == EXPECTED
    assert summarize_relations(spacy.load(tmp_path, config={"components.relzoo.threshold": 1.0})(TEXT)) == []


@pytest.mark.parametrize(("parser", "use_parse"), [("spacy:absent", None), ("stanza", True), ("stanza", None)])
def test_a_model_gets_mapped_types_and_the_parse_that_it_was_trained_with(tmp_path, tiny_stanza, parser, use_parse):
    labelled = [replace(example, label=f"relation-{index}") for index, example in enumerate(EXAMPLES)]
    model = build_randomized(create_tiny_model("gcn"), labelled, negative=None, mask_entities=True)
    predictor = Predictor(model, tiny_stanza if parser == "stanza" else parser)
    config = {"model": str(predictor.export(tmp_path)), "types": {"OBJECT": "THING"}, "use_parse": use_parse}
    pipeline = spacy.blank("en")
    pipeline.add_pipe("relzoo", config=config)
    example = make_parsed_example("the spark caused a fire", (1, 2), (4, 5), [1, 2, -1, 4, 2])
    deprels, tags = example.tokens.deprels, example.tokens.pos
    doc = Doc(  # `fire` depends on a whitespace token
        pipeline.vocab,
        ["the", "spark", "caused", "a", "fire", "\n"],
        heads=[1, 2, 2, 4, 5, 2],
        deps=[*deprels, "dep"],
        tags=[*tags, "_SP"],
        ents=["O", "B-OBJECT", "O", "O", "B-OBJECT", "O"],
    )
    forward, backward = pipeline(doc)._.relations
    assert (forward.subject.text, backward.subject.text, forward.subject.label_) == ("spark", "fire", "OBJECT")
    uses_own_parser = (parser, use_parse) == ("stanza", None)
    [expected] = predictor.predict(replace(example, tokens=None) if uses_own_parser else example)
    assert (forward.label, forward.score) == (expected.label, pytest.approx(expected.score, abs=1e-5))


def test_the_entry_point_imports_no_model_code():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["spacy_factories"] == {"relzoo": f"{spacy_component.__name__}:create_component"}
    script = f"import sys, {spacy_component.__name__}; assert 'relzoo.models' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
