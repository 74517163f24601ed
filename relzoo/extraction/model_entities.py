"""The entities that a trained model finds, as candidates for its own or another model's relations."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from relzoo._utils.cache import hash_json
from relzoo.errors import OptionError
from relzoo.example import Span
from relzoo.extraction.entity_finders import EntityFinder, SentenceEntities
from relzoo.features import Batches, EncodedDataset
from relzoo.features.sentence_featurizer import SentenceFeaturizer, SentenceMetadata
from relzoo.features.vocab import RESERVED
from relzoo.objectives.spans import decode_entities

if TYPE_CHECKING:
    from relzoo.predictor import Predictor

_BATCH_SIZE = 32  # the activations of all spans of a sentence are larger than the encoder's
_PROBE_TEXT = "Ada Lovelace wrote the first program in London."


def can_find_entities(predictor: "Predictor") -> bool:
    """Return whether `ModelEntityFinder` accepts `predictor`."""
    return isinstance(predictor.featurizer, SentenceFeaturizer)


class ModelEntityFinder(EntityFinder):
    """Finds entities with a `span-pair` model. It needs no parser."""

    def __init__(self, predictor: "Predictor") -> None:
        if not can_find_entities(predictor):
            name = type(predictor.model).__name__
            raise OptionError(f"--entities needs a span-pair model, and {name} does not find entities")
        self.featurizer, self.backend = predictor.featurizer, predictor.backend

    @cached_property
    def version(self) -> str:
        """The logits of a fixed sentence identify the weights, whichever backend has them."""
        logits = self.backend.compute_logits(self._encode_texts([_PROBE_TEXT]).batch(), "entity_logits")
        return hash_json(self.featurizer.vocab.tags, logits.tolist())

    def get_entity_types(self) -> Sequence[str]:
        return self.featurizer.vocab.tags["span_types"][len(RESERVED) :]

    def find_entities(self, texts: Sequence[str], words: Sequence[Sequence[str]] = ()) -> list[SentenceEntities]:
        entities: dict[str, list[Span]] = {text: [] for text in texts}
        for batch in Batches(self._encode_texts(texts), _BATCH_SIZE) if any(map(str.strip, texts)) else ():
            assert isinstance(batch.metadata, SentenceMetadata)
            rows = [batch.metadata.rows[index] for index in batch.index.tolist()]
            logits = self.backend.compute_logits(batch, "entity_logits")
            for row, spans in zip(rows, decode_entities(logits, rows, self.featurizer.vocab)):
                entities[row.key[2]] += spans
        return [SentenceEntities(sorted(entities[text], key=lambda span: span[:2])) for text in texts]

    def _encode_texts(self, texts: Sequence[str]) -> EncodedDataset:
        return self.featurizer.encode_split([], lambda: {(None, 0, text): [] for text in texts})
