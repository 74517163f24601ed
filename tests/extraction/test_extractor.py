"""Extraction through the Python API, with small real spaCy and Stanza pipelines."""

import json
import random
import re
import shlex
import shutil
from dataclasses import replace

import pytest

import relzoo
from relzoo import RelzooError, Span
from relzoo.errors import DataError
from relzoo.extraction import MAX_ENTITIES, Document, EntityFinder, Extractor, SentenceEntities
from relzoo.extraction.entity_finders import find_noun_phrases
from relzoo.text.parser_base import Analysis, Parse
from relzoo.text.spacy_parser import SpacyParser
from relzoo.text.stanza_parser import StanzaParser


def get_pairs(relations):
    records = [relation.to_record() for relation in relations]
    return [(record["subject"]["text"], record["object"]["text"]) for record in records]


class PatternFinder(EntityFinder):
    version = "1"

    def get_entity_types(self):
        return ["person", "location"]

    def find_entities(self, texts, words):
        matches = (re.finditer("(?P<person>Mira)|(?P<location>Oslo)", text) for text in texts)
        return [SentenceEntities([Span(*match.span(), match.lastgroup) for match in row]) for row in matches]


def test_names_with_punctuation_are_found_whole(predictor):
    relations = predictor.extract("John F. Kennedy left St. Louis, and AT&T too.", types={"ORG": "firm"})
    assert get_pairs(relations) == [("John F. Kennedy", "St. Louis"), ("John F. Kennedy", "AT&T")]


def test_entity_inside_a_word_splits_the_word(predictor):
    [relation] = predictor.extract("Mira's firm is Oslo-based.")
    tokens = relation.prediction.example.tokens
    assert tokens.words == ["Mira", "'s", "firm", "is", "Oslo", "-based", "."]
    assert (tokens.subject, tokens.object) == ((0, 1), (4, 5))


def test_offsets_are_correct_in_a_paragraph_that_is_split_into_passages(predictor):
    text = f"Mira left Oslo {'on' * 200}. " * 120
    assert [relation.offset for relation in predictor.extract(text)] == list(range(0, len(text), len(text) // 120))


def test_offsets_slice_random_documents(predictor):
    rng = random.Random(0)
    parts = ["Mira", "Oslo", "Zoë Hart", "😀", "-", "'s", ". ", " ", " ", " ", "\r\n", "\n\n", "\u00a0", "(", "e\u0301"]
    texts = ["".join(rng.choices(parts, k=40)) for _ in range(100)]
    records = [relation.to_record() for relation in predictor.extract(texts)]
    assert len(records) > 20
    for record in records:
        text = texts[int(record["document"]) - 1]
        assert text[record["offset"] :].startswith(record["text"])
        for entity in (record["subject"], record["object"]):
            assert record["text"][entity["start"] : entity["end"]] == entity["text"]
            assert text[entity["document_start"] : entity["document_end"]] == entity["text"]


def test_only_sentences_with_pairs_are_parsed_and_only_once(predictor, monkeypatch):
    parsed, run = [], SpacyParser.run
    monkeypatch.setattr(SpacyParser, "run", lambda self, sentences: parsed.extend(sentences) or run(self, sentences))
    assert len(predictor.extract("Zoë Hart and Mira left Oslo. Nobody saw Mira.")) == 2
    assert parsed == [("Zoë", "Hart", "and", "Mira", "left", "Oslo", ".")]


def test_pair_takes_the_first_mapped_type_that_it_was_trained_with(predictor):
    [relation] = predictor.extract("Tarn Glass left Oslo.", types={"ORG": ["firm", "person"]})
    assert relation.prediction.example.subject.type == "person"


def test_negatives_and_relations_below_the_threshold_are_omitted(predictor, make_predictor):
    [label] = [relation.prediction.label for relation in make_predictor().extract("Mira left Oslo.", negatives=True)]
    assert make_predictor(negative=label).extract("Mira left Oslo.") == []
    [relation] = predictor.extract("Mira left Oslo.", top_k=2)
    assert len(relation.prediction.top) == 2
    assert predictor.extract("Mira left Oslo.", threshold=relation.prediction.score + 1e-3) == []


def test_symmetric_relation_is_reported_once(make_predictor):
    extractor = Extractor(make_predictor(type_pairs=[("person", "person")], negative=None))
    both = [relation.prediction for relation in extractor.stream("Mira met Zoë Hart.")]
    assert both[0].label == both[1].label
    extractor.schema = replace(extractor.schema, symmetric=[both[0].label])
    [relation] = extractor.stream("Mira met Zoë Hart.")
    assert relation.prediction.score == max(prediction.score for prediction in both)


def test_text_without_pairs_has_no_relations(predictor):
    assert predictor.extract(["", " \n\n ", "Mira", "Nobody came."], negatives=True) == []


def test_sentence_at_the_entity_limit_has_all_its_pairs(predictor):
    assert len(list(Extractor(predictor).generate_pairs("Mira " * (MAX_ENTITIES - 1) + "Oslo"))) == MAX_ENTITIES - 1


def test_token_limit_error_without_handler_is_raised_after_preceding_results(predictor):
    relations = Extractor(predictor).stream(f"Mira left Oslo.\n\n{'on ' * 1001}")
    assert next(relations).offset == 0
    with pytest.raises(DataError, match=r"document 1, offset 17: .* 1,001 tokens"):
        next(relations)


def test_sentence_that_the_model_rejects_is_reported_and_skipped(predictor, monkeypatch):
    def predict(examples, *options, predict=predictor.predict):
        if any("saw" in example.text for example in examples):
            raise DataError("too many subwords")
        return predict(examples, *options)

    monkeypatch.setattr(predictor, "predict", predict)
    errors = []
    relations = Extractor(predictor, on_error=errors.append).stream("Mira left Oslo. Mira saw Oslo. Mira won Oslo.")
    assert [relation.offset for relation in relations] == [0, 31]
    assert list(map(str, errors)) == ["document 1, offset 16: too many subwords"]


def test_custom_entity_finder_needs_no_parser(make_predictor):
    extractor = Extractor(make_predictor("spacy:absent"), PatternFinder())
    examples = extractor.generate_pairs("Mira left Oslo. Dr. Mira saw Oslo.")
    assert [(example.offset, example.text) for example in examples] == [
        (0, "Mira left Oslo."),
        (16, "Dr. Mira saw Oslo."),
    ]


def test_noun_phrase_is_a_noun_with_its_compounds_and_names():
    words = ["An", "old", "steam", "engine", "pulled", "Mira", "Hart", "'s", "cart"]
    deprels = ["det", "amod", "compound", "nsubj", "root", "nmod:poss", "flat", "case", "obj"]
    noun_mask = [word in ("steam", "engine", "Mira", "Hart", "cart") for word in words]
    ranges = find_noun_phrases(Analysis(Parse([3, 3, 3, 4, -1, 8, 5, 5, 4], deprels, []), noun_mask))
    assert [" ".join(words[start:end]) for start, end in ranges] == ["steam engine", "Mira Hart", "cart"]


@pytest.mark.parametrize("tokenizer", ["regex", "stanza"])
def test_nouns_are_paired_once_if_labels_encode_the_direction(trained_run, tokenizer):
    predictor = relzoo.load(trained_run)
    task = predictor.featurizer.task
    predictor.featurizer.task = replace(task, annotator=replace(task.annotator, tokenizer=tokenizer))
    relations = predictor.extract(Document("d", "The spark caused fires. A baker made bread."), negatives=True)
    assert get_pairs(relations) == [("spark", "fires"), ("baker", "bread")]
    assert [(relation.document, relation.offset) for relation in relations] == [("d", 0), ("d", 24)]


def test_nouns_are_paired_in_both_orders_for_other_labels(make_predictor, tiny_stanza):
    relations = make_predictor(tiny_stanza, [(None, None)]).extract("A baker made bread.", negatives=True)
    assert get_pairs(relations) == [("baker", "bread"), ("bread", "baker")]


def test_cached_pairs_are_equal_and_run_no_parser(make_predictor, tiny_stanza, monkeypatch):
    extractor, text = Extractor(make_predictor(tiny_stanza, [(None, None)])), "Rain filled the well."
    expected = list(extractor.generate_pairs(text))
    assert expected[0].tokens.heads == [1, -1, 3, 1, 1]
    assert list(extractor.generate_pairs(text, use_cache=True)) == expected
    for method in ("split_sentences", "analyze_sentences"):
        monkeypatch.setattr(StanzaParser, method, None)
    assert list(extractor.generate_pairs(text, use_cache=True)) == expected


def test_stanza_finds_named_entities_if_it_has_a_recognizer(make_predictor, tiny_stanza, tmp_path):
    from stanza.models import ner_tagger

    with pytest.raises(RelzooError, match="has no named-entity recognizer"):
        make_predictor(tiny_stanza).extract("Mira lives in Oslo.")

    directory = shutil.copytree(tiny_stanza.removeprefix("stanza:"), tmp_path / "stanza")
    tags = {"Mira": "S-PERSON", "lives": "O", "in": "O", "Oslo": "S-GPE", ".": "O"}
    (data := tmp_path / "ner.json").write_text(json.dumps([[{"text": w, "ner": t} for w, t in tags.items()]] * 8))
    options = "--save_name tiny.pt --shorthand en_tiny --cpu --no_pretrain --no_char --hidden_dim 8 --word_emb_dim 8"
    options += " --dropout 0 --word_dropout 0 --optim adam --lr 0.05 --max_steps 30 --eval_interval 30"
    ner_tagger.main(
        [f"--train_file={data}", f"--eval_file={data}", f"--save_dir={directory}/en/ner", *shlex.split(options)]
    )
    resources = json.loads((directory / "resources.json").read_text())
    resources["en"]["ner"], resources["en"]["packages"]["default"]["ner"] = {"tiny": {}}, "tiny"
    (directory / "resources.json").write_text(json.dumps(resources))

    relations = make_predictor(f"stanza:{directory}").extract(["Mira lives in Oslo."] * 2, negatives=True)
    assert get_pairs(relations) == [("Mira", "Oslo")] * 2
    assert StanzaParser(str(directory), "english").get_entity_types() == ["GPE", "PERSON"]
