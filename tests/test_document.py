from itertools import pairwise

import pytest
import sentencex
from hypothesis import given, settings
from hypothesis import strategies as st

from relzoo import Span
from relzoo.document import MAX_SENTENCE_LENGTH, Document, Link, split_sentences

FRAGMENTS = st.sampled_from(
    ["Ada", "left", " ", ". ", "? ", "\n", "\r\n", "\n\n", '"', "(", ")", "火。", "🎉", "x" * 900]
)


def select_sentences(text, *arguments, **options):
    return [text[start:end] for start, end in split_sentences(text, *arguments, **options)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. John F. Kennedy 🎉 went to St. Louis.", "It cost 3.5 dollars."],
        ["Sie wohnt in Köln.", "Er nicht!"],
        ["林茂森创办了玻璃厂。", "他住在青岚。"],
        ["यह घर है।", "वह पेड़ है।"],
        ["A wrapped\nline ends.", "Another follows."],
    ],
)
def test_sentences_are_split_in_any_script(sentences):
    assert select_sentences(" ".join(sentences) + "\n") == sentences


def test_a_boundary_inside_an_entity_is_removed():
    text = "They saw Mamma Mia! Here We Go Again. It ended."
    assert len(select_sentences(text.replace("!", "."))) == 3
    assert select_sentences(text.replace("!", "."), [Span(9, 36)]) == [
        "They saw Mamma Mia. Here We Go Again.",
        "It ended.",
    ]


def test_line_breaks_end_sentences_on_request():
    assert select_sentences("Title\r\nAda left", at_line_breaks=True) == ["Title", "Ada left"]


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(FRAGMENTS, max_size=30), st.booleans(), st.data())
def test_sentences_cover_the_text_and_contain_each_entity(fragments, at_line_breaks, data):
    text = "a" + "".join(fragments)
    offsets = [index for index, character in enumerate(text) if not character.isspace()]
    first, last = sorted(data.draw(st.tuples(st.sampled_from(offsets), st.sampled_from(offsets))))
    sentences = split_sentences(text, [Span(first, last + 1)], at_line_breaks)
    assert "".join("".join(text[start:end].split()) for start, end in sentences) == "".join(text.split())
    assert all(a[1] <= b[0] for a, b in pairwise(sentences))
    assert any(start <= first and last < end for start, end in sentences)
    assert all(end - start <= MAX_SENTENCE_LENGTH for start, end in split_sentences(text, (), at_line_breaks))


def test_the_splitter_reads_bounded_windows_of_a_long_text(monkeypatch):
    lengths, find_boundaries = [], sentencex.get_sentence_boundaries
    monkeypatch.setattr(
        sentencex,
        "get_sentence_boundaries",
        lambda lang, text: lengths.append(len(text)) or find_boundaries(lang, text),
    )
    sentence = 'The committee (then) discussed "it" and took no vote.'
    text = f"{sentence} " * 2000
    assert select_sentences(text) == [sentence] * 2000
    assert max(lengths) <= 2 * MAX_SENTENCE_LENGTH
    assert sum(lengths) < 1.1 * len(text)


def test_an_example_is_the_run_of_sentences_with_offsets_into_the_document():
    text = "It rained. Ada left. Brill wept. The end."
    entities = [Span(11, 14, "PER"), Span(21, 26, "ORG")]
    document = Document("d", text, entities, [Link(1, 0, "missed")], split_sentences(text))
    (example,) = document.make_examples()
    assert (example.text, example.document, example.offset) == ("Ada left. Brill wept.", "d", 11)
    assert (example.subject, example.object) == (Span(10, 15, "ORG"), Span(0, 3, "PER"))
