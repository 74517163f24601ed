"""The tokenizer, real Stanza and spaCy pipelines, and the cache of their parses."""

import random
import shutil
from dataclasses import asdict, replace

import pytest
import tiny_stanza as stanza_training

from relzoo import Example
from relzoo.errors import RelzooError
from relzoo.example import Tokens
from relzoo.text.annotate import Annotator
from relzoo.text.multiword import collapse_analysis
from relzoo.text.parser_base import Analysis, Parse
from relzoo.text.parsers import Parser, create_parser
from relzoo.text.spacy_package import load_spacy_pipeline
from relzoo.text.tokenizer import split_words, tokenize

WORDS = ["Smoke", "fills", "the", "room", "."]
TREE = {"heads": [1, 1, 3, 1, 1], "deps": ["nsubj", "ROOT", "det", "dobj", "punct"]}
TAGS = ["NN", "VBZ", "DT", "NN", "."]
COLUMNS = ["heads", "deprels", "pos"]


def make_row(words):
    return Tokens(list(words), (0, 1), (len(words) - 1, len(words)))


def make_numbered_rows(count):
    return [make_row(["Smoke", "fills", str(number), "rooms"]) for number in range(count)]


def train_spacy(directory, tags):
    """A real pipeline that has memorized one sentence."""
    import spacy
    from spacy.tokens import Doc
    from spacy.training import Example as TrainingExample

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    nlp.add_pipe("tagger")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    examples = [TrainingExample.from_dict(Doc(nlp.vocab, WORDS), {"words": WORDS, "tags": tags, **TREE})]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(30):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(directory)


@pytest.fixture(scope="module")
def tiny_spacy(build_shared_directory):
    return f"spacy:{build_shared_directory('spacy-parser', lambda directory: train_spacy(directory, TAGS))}"


@pytest.fixture
def parsed_sentences(tmp_path, monkeypatch):
    """The sentences that are passed to a parser, starting from an empty cache."""
    monkeypatch.setenv("RELZOO_CACHE", str(tmp_path / "cache"))
    recorded, run = [], Parser.run
    monkeypatch.setattr(Parser, "run", lambda self, sentences: recorded.extend(sentences) or run(self, sentences))
    return recorded


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The cat's toy isn't here.", "The cat 's toy is n't here ."),
        ("U.S. firms paid $1,200.50 (5%) at 10:30", "U.S. firms paid $ 1,200.50 ( 5 % ) at 10:30"),
        ("O'Neill's well-known\u00a0cafe\u0301", "O'Neill 's well-known cafe\u0301"),
        ("हिन्दी भाषा।", "हिन्दी भाषा ।"),
    ],
)
def test_words_are_split_as_in_treebanks(text, words):
    assert split_words(text) == words.split(" ")


def test_entity_boundary_ends_a_word():
    tokens = tokenize(Example.from_tagged("The <e2>door</e2>knob of a<e1>red barn</e1>."))
    assert tokens == Tokens(["The", "door", "knob", "of", "a", "red", "barn", "."], (5, 7), (1, 2))


@pytest.mark.parametrize("backend", ["tiny_stanza", "tiny_spacy"])
def test_each_example_gets_one_tree_over_its_words(request, backend):
    sentences = [WORDS * 3, ["New York", "is", "10\u00a0km", "away"], ["a", "b"], WORDS]
    annotator = Annotator(request.getfixturevalue(backend))
    rows = annotator.parse([make_row(words) for words in sentences], COLUMNS)
    assert [tokens.words for tokens in rows] == sentences
    for tokens in rows:
        assert tokens.heads.count(-1) == 1
        assert len(tokens.heads) == len(tokens.deprels) == len(tokens.pos) == len(tokens.words)
    assert annotator.parse([make_row(WORDS)], COLUMNS) == rows[-1:]


def test_spacy_heads_count_from_zero(tiny_spacy):
    [tokens] = Annotator(tiny_spacy).parse([make_row(WORDS)], COLUMNS)
    assert (tokens.heads, tokens.deprels, tokens.pos) == ([1, -1, 3, 1, 1], TREE["deps"], TAGS)


def test_stanza_tokenizer_splits_at_entity_boundaries(tiny_stanza):
    example = Example.from_tagged("The <e1>door</e1>knob came from a <e2>barn</e2>.")
    [tokens] = Annotator(tiny_stanza, tokenizer="stanza").tokenize([example])
    assert "".join(tokens.words) == example.text.replace(" ", "")
    assert ["".join(tokens.words[slice(*span)]) for span in (tokens.subject, tokens.object)] == ["door", "barn"]


def test_existing_tree_is_kept_and_loads_no_parser(tiny_spacy):
    annotated = Tokens(WORDS, (0, 1), (3, 4), heads=[-1, 0, 1, 2, 3])
    assert Annotator("spacy:absent").parse([annotated], ["heads"], use_cache=True) == [annotated]
    [tagged] = Annotator(tiny_spacy).parse([annotated], ["heads", "pos"])
    assert (tagged.heads, tagged.pos) == (annotated.heads, TAGS)


def test_sentence_is_parsed_once_and_an_edit_invalidates_one_shard(tiny_spacy, parsed_sentences):
    annotator, rows = Annotator(tiny_spacy), make_numbered_rows(40)
    first = annotator.parse(rows * 2, COLUMNS, use_cache=True)
    assert annotator.parse(rows * 2, COLUMNS, use_cache=True) == first
    assert len(parsed_sentences) == 40
    edited = annotator.parse([make_row(WORDS), *rows[1:]], COLUMNS, use_cache=True)
    assert (edited[0].pos, edited[1:]) == (TAGS, first[1:40])
    assert 40 < len(parsed_sentences) < 55


def test_corrupt_parses_are_recomputed(tiny_spacy, parsed_sentences, tmp_path):
    first = Annotator(tiny_spacy).parse(make_numbered_rows(5), COLUMNS, use_cache=True)
    for number, path in enumerate(tmp_path.glob("cache/parses/*.gz")):
        path.write_bytes(path.read_bytes()[: 30 * (number % 2)])
    assert Annotator(tiny_spacy).parse(make_numbered_rows(5), COLUMNS, use_cache=True) == first
    assert len(parsed_sentences) == 10


def test_retrained_spacy_pipeline_invalidates_the_cache(tiny_spacy, parsed_sentences, tmp_path):
    directory = shutil.copytree(tiny_spacy.partition(":")[2], tmp_path / "pipeline")
    annotator = Annotator(f"spacy:{directory}")
    assert annotator.parse([make_row(WORDS)], COLUMNS, use_cache=True)[0].pos == TAGS
    train_spacy(directory, list("ABCDE"))
    assert annotator.parse([make_row(WORDS)], COLUMNS, use_cache=True)[0].pos == list("ABCDE")


@pytest.mark.parametrize("lang", ["en", "english"])
def test_changed_stanza_model_invalidates_the_cache(tiny_stanza, parsed_sentences, tmp_path, lang):
    directory = shutil.copytree(tiny_stanza.partition(":")[2], tmp_path / "stanza")
    for _ in range(2):
        Annotator(f"stanza:{directory}", lang).parse([make_row(WORDS)], COLUMNS, use_cache=True)
    assert len(parsed_sentences) == 1
    model = next(directory.glob("en/depparse/*.pt"))
    model.write_bytes(model.read_bytes())
    Annotator(f"stanza:{directory}", lang).parse([make_row(WORDS)], COLUMNS, use_cache=True)
    assert len(parsed_sentences) == 2


def test_invalid_parser_error_suggests_a_fix(tiny_stanza, tmp_path):
    import spacy

    spacy.blank("xx").to_disk(tmp_path / "blank")
    (tmp_path / "config.cfg").write_text("[nlp")
    cases = {
        Annotator("corenlp"): "Use stanza, ",
        Annotator("stanza:no/such/directory"): "resources.json",
        Annotator(tiny_stanza, "de"): "Check the language",
        Annotator("spacy:json"): "is not installed",
        Annotator(f"spacy:{tmp_path / 'blank'}"): "no dependency parser",
        Annotator(f"spacy:{tmp_path}"): "could not load",
    }
    for annotator, message in cases.items():
        with pytest.raises(RelzooError, match=message):
            annotator.parse([make_row(WORDS)], COLUMNS)


def test_override_changes_only_the_copy_and_the_device_is_not_stored(tiny_stanza):
    original = Annotator()
    copy = original.override(tiny_stanza, "cpu")
    assert (original.parser, original.device) == ("stanza", None)
    assert replace(copy, lang="english").device == "cpu"
    assert asdict(copy) == {"parser": tiny_stanza, "lang": "en", "tokenizer": "auto"}
    with pytest.raises(RelzooError, match="unknown parser"):
        original.override("corenlp")


@pytest.mark.parametrize("use_cache", [False, True])
def test_stanza_runs_on_the_selected_device(tiny_stanza, parsed_sentences, monkeypatch, use_cache):
    monkeypatch.setattr("stanza.pipeline.core.default_device", lambda: "cuda:99")  # as on a machine with a GPU
    annotator = Annotator(f"{tiny_stanza}/.", tokenizer="stanza")  # a name that no shared parser has yet
    example = Example.from_tagged("The <e1>spark</e1> caused <e2>fires</e2>.")
    with pytest.raises(RelzooError, match="could not load"):
        annotator.tokenize([example])
    annotator = annotator.override(device="cpu")
    assert annotator.parse(annotator.tokenize([example]), COLUMNS, use_cache)[0].heads == [1, 2, -1, 2, 2]


@pytest.mark.parametrize("backend", ["tiny_stanza", "tiny_spacy"])
def test_tags_are_the_same_without_the_dependency_parser(request, parsed_sentences, backend):
    annotator = Annotator(request.getfixturevalue(backend))
    [tagged] = annotator.parse([make_row(WORDS)], ["pos"], use_cache=True)
    [full] = annotator.parse([make_row(WORDS)], COLUMNS, use_cache=True)
    assert (tagged.pos, tagged.heads, len(full.heads)) == (full.pos, None, len(WORDS))


def test_threaded_spacy_parses_equal_those_of_the_whole_pipeline(tiny_spacy, tmp_path):
    import spacy
    from spacy.tokens import Doc
    from threadpoolctl import threadpool_limits

    nlp = spacy.load(tiny_spacy.partition(":")[2])
    ruler = nlp.add_pipe("attribute_ruler")
    ruler.add([[{"ORTH": "room"}]], {"TAG": "RULE", "DEP": "rule"})
    ruler.add([[{"TAG": "NN"}]], {"POS": "NOUN"})
    nlp.to_disk(tmp_path)
    rng = random.Random(0)
    sentences = [tuple(rng.choices(WORDS, k=rng.randint(2, 12))) for _ in range(200)]
    docs = nlp.pipe(Doc(nlp.vocab, list(words), sent_starts=[True] + [False] * (len(words) - 1)) for words in sentences)
    expected = [([t.head.i if t.head != t else -1 for t in d], [t.dep_ for t in d], [t.tag_ for t in d]) for d in docs]
    load_spacy_pipeline(str(tmp_path))
    with threadpool_limits(3, "blas"):
        assert create_parser(f"spacy:{tmp_path}").parse(sentences) == expected


def test_multiword_tokens_are_expanded_for_stanza_and_mapped_back(build_shared_directory):
    directory = build_shared_directory("stanza-french", stanza_training.train_french)
    parser = create_parser(f"stanza:{directory}", "fr")
    sentence = tuple(split_words("L'eau coule du robinet."))
    assert sentence == ("L'eau", "coule", "du", "robinet", ".")
    assert parser._expand_multiword_tokens([sentence]) == [[["L'", "eau"], ["coule"], ["de", "le"], ["robinet"], ["."]]]
    assert parser.parse([sentence]) == [
        ([1, -1, 3, 1, 1], ["nsubj", "root", "case", "obl", "punct"], ["NN", "VBZ", "IN", "NN", "."])
    ]


def test_collapsing_any_tree_gives_a_tree():
    rng = random.Random(0)
    for _ in range(300):
        expansions = [["part"] * rng.choice([1, 1, 2, 3]) for _ in range(rng.randint(2, 8))]
        part_count = sum(map(len, expansions))
        order, heads = rng.sample(range(part_count), part_count), [-1] * part_count
        for rank in range(1, part_count):
            heads[order[rank]] = rng.choice(order[:rank])
        labels = list(map(str, range(part_count)))
        parse, _ = collapse_analysis(Analysis(Parse(heads, labels, labels), [False] * part_count), expansions)
        assert parse.deprels[parse.heads.index(-1)] == str(order[0])
        assert parse.heads.count(-1) == 1
        Tokens(["word"] * len(expansions), (0, 1), (1, 2), *parse)  # raises for a cycle or a wrong length


def test_stanza_download_failure_is_a_relzoo_error(monkeypatch):
    import httpx

    def drop_connection(*args, **kwargs):
        raise httpx.RemoteProtocolError("peer closed connection")

    for name in ("download_resources_json", "load_resources_json"):
        monkeypatch.setattr(f"stanza.pipeline.core.{name}", drop_connection)
    with pytest.raises(RelzooError, match=r"peer closed connection.*network"):
        create_parser("stanza").parse([tuple(WORDS)])


def test_language_without_a_recognizer_is_not_blamed_on_the_network(tiny_stanza, monkeypatch):
    import stanza

    directory = tiny_stanza.partition(":")[2]
    local_options = {"dir": directory, "download_method": None}
    pipeline_class = stanza.Pipeline
    monkeypatch.setattr(stanza, "Pipeline", lambda *args, **options: pipeline_class(*args, **options | local_options))
    with pytest.raises(RelzooError, match="for the language 'en' has no named-entity recognizer"):
        create_parser("stanza").get_entity_types()
