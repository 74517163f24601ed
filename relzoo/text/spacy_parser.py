"""The spaCy backend. It runs only the pipeline components that a result depends on."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import chain
from threading import Lock
from typing import Any

from relzoo.errors import OptionError, import_extra
from relzoo.example import Span
from relzoo.text.parser_base import NOUN_TAGS, Analysis, Parse, Parser, make_missing_recognizer_error
from relzoo.text.spacy_package import get_spacy_version, load_spacy_pipeline

_BATCH_SIZE = 32
_MAX_THREADS = 8  # about a quarter of the work holds the GIL, so more threads gain nothing
_THREAD_SAFE_FACTORIES = {"tok2vec", "tagger", "morphologizer", "parser", "ner", "attribute_ruler"}
# These acquire the GIL for every transition. In the parser, two threads take over twice as long as one.
_TRANSITION_FACTORIES = {"parser", "ner"}
_WHITESPACE = re.compile(r"\s")


class SpacyParser(Parser):
    """An installed spaCy pipeline, such as `en_core_web_lg`, or a pipeline directory."""

    @property
    def version(self) -> str:
        return get_spacy_version(self.source)

    def analyze_sentences(self, sentences: Sequence[Sequence[str]], find_nouns: bool = True) -> Iterator[Analysis]:
        nlp = load_spacy_pipeline(self.source)
        from spacy.tokens import Doc

        skipped_names = {"ner", "lemmatizer", *(["parser"] if self.tags_only else [])}
        components = {name: component for name, component in nlp.pipeline if name not in skipped_names}
        if not find_nouns and "tagger" in components and list(components)[-1] == "attribute_ruler":
            components["attribute_ruler"] = _copy_tag_and_dep_rules(nlp, components["attribute_ruler"])
        docs = (Doc(nlp.vocab, list(words), sent_starts=[True] + [False] * (len(words) - 1)) for words in sentences)
        for doc in _run_components(nlp, components, docs):
            tags = [token.tag_ or token.pos_ for token in doc]
            if self.tags_only:
                if not any(tags):
                    raise OptionError(f"the spaCy pipeline {self.source} has no tagger. Use one that has")
                parse = Parse([], [], tags)
            elif doc.has_annotation("DEP"):
                heads = [-1 if token.head.i == token.i else token.head.i for token in doc]
                parse = Parse(heads, [token.dep_ for token in doc], tags)
            else:
                raise OptionError(f"the spaCy pipeline {self.source} has no dependency parser. Use one that has")
            yield Analysis(parse, list(map(_is_noun, doc)) if find_nouns else [])

    def split_sentences(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        nlp = load_spacy_pipeline(self.source)
        from spacy.pipeline import Sentencizer

        docs = Sentencizer().pipe(map(nlp.tokenizer, texts))  # the tokenizer keeps abbreviations whole
        return [[(sentence.start_char, sentence.end_char) for sentence in doc.sents] for doc in docs]

    def find_entities(self, texts: Sequence[str]) -> list[list[Span]]:
        nlp = load_spacy_pipeline(self.source)
        components, recognizers = dict(nlp.pipeline), self._get_recognizers()
        if list(recognizers) == ["ner"]:  # unlike a rule-based recognizer, it reads no tags, lemmas or trees
            components = {
                name: component
                for name, component in components.items()
                if name == "ner" or "ner" in getattr(component, "listening_components", ())
            }
        # A line break inside a sentence would be a token. The replacement keeps all offsets.
        docs = (nlp.make_doc(_WHITESPACE.sub(" ", text)) for text in texts)
        return [
            [Span(entity.start_char, entity.end_char, entity.label_) for entity in doc.ents]
            for doc in _run_components(nlp, components, docs)
        ]

    def get_entity_types(self) -> list[str]:
        return sorted({label for recognizer in self._get_recognizers().values() for label in recognizer.labels})

    def _get_recognizers(self) -> dict[str, Any]:
        nlp = load_spacy_pipeline(self.source)
        recognizers = {name: pipe for name, pipe in nlp.pipeline if "doc.ents" in nlp.get_pipe_meta(name).assigns}
        if not recognizers:
            raise make_missing_recognizer_error(f"the spaCy pipeline {self.source}")
        return recognizers


def _is_noun(token: Any) -> bool:
    return bool(token.pos_ in NOUN_TAGS if token.pos else token.tag_.startswith(("NN", *NOUN_TAGS)))


def _copy_tag_and_dep_rules(nlp: Any, ruler: Any) -> Any:
    """Copy an attribute ruler without its rules for coarse tags, morphology and lemmas, which take most of its time."""
    from spacy.pipeline import AttributeRuler

    copy = AttributeRuler(nlp.vocab)
    copy.add_patterns(rule for rule in ruler.patterns if {"TAG", "DEP"} & {str(key).upper() for key in rule["attrs"]})
    return copy


def _run_components(nlp: Any, components: dict[str, Any], docs: Iterable[Any]) -> Iterator[Any]:
    """Apply `components` to `docs` in order. Batches run in parallel, on as many threads as BLAS may use."""
    from spacy.util import minibatch

    factories, lock = {name: nlp.get_pipe_meta(name).factory for name in components}, Lock()

    def process_batch(batch: list[Any]) -> list[Any]:
        for name, component in components.items():
            with lock if factories[name] in _TRANSITION_FACTORIES else nullcontext():
                batch = list(component.pipe(batch) if hasattr(component, "pipe") else map(component, batch))
        return batch

    batches = minibatch(docs, _BATCH_SIZE)
    if not _THREAD_SAFE_FACTORIES.issuperset(factories.values()):
        return chain.from_iterable(map(process_batch, batches))
    blas = import_extra("threadpoolctl", "spacy").ThreadpoolController().select(user_api="blas")
    thread_count = min([_MAX_THREADS, *(library["num_threads"] for library in blas.info())])
    with blas.limit(limits=1), ThreadPoolExecutor(thread_count) as executor:
        return chain.from_iterable(list(executor.map(process_batch, batches)))
