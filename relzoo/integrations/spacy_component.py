"""Registers the spaCy component `relzoo`. spaCy imports this module for every pipeline, so it loads no model code."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span

RELATIONS_KEY = "relzoo.relations"
"""The key of `Doc.user_data` that stores the relations as tuples, so that a `Doc` can be serialized."""


class SpanRelation(NamedTuple):
    """An element of `doc._.relations`."""

    subject: Span
    object: Span
    label: str
    score: float


@Language.factory("relzoo", requires=["doc.ents", "token.is_sent_start"], assigns=["doc._.relations"])
def create_component(
    nlp: Language,
    name: str,
    model: str,
    threshold: float = 0.0,
    types: dict[str, Any] | None = None,
    use_parse: bool | None = None,
    device: str | None = None,
) -> Callable[[Doc], Doc]:
    """Create the component that sets `doc._.relations`.

    Args:
        nlp: The pipeline.
        name: The component's name in the pipeline.
        model: A model, as for `relzoo.load`.
        threshold: The minimum probability of a relation.
        types: The model's type for each of the pipeline's entity labels, as for `Predictor.extract`.
        use_parse: Give the model the pipeline's tags and dependency tree, so that it does not run its own parser.
            By default, only if it was trained with a spaCy parser: Stanza's trees follow other conventions.
        device: By default, the GPU if there is one.
    """
    from relzoo.integrations.spacy_extraction import RelationComponent
    from relzoo.predictor import load

    return RelationComponent(nlp, load(model, device=device), RELATIONS_KEY, threshold, types, use_parse)


def _get_relations(doc: Doc) -> list[SpanRelation]:
    return [
        SpanRelation(Span(doc, *subject), Span(doc, *object), label, score)
        for subject, object, label, score in doc.user_data.get(RELATIONS_KEY, ())
    ]


Doc.set_extension("relations", getter=_get_relations, force=True)
