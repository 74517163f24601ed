"""Relations from plain text: split sentences, find their entities, and classify the pairs."""

from relzoo.candidates import MAX_ENTITIES
from relzoo.document import Document
from relzoo.extraction.documents import DOCUMENT_FORMATS, read_documents
from relzoo.extraction.entity_finders import Candidates, EntityFinder, SentenceEntities
from relzoo.extraction.entity_types import TypeOption
from relzoo.extraction.extractor import ExtractedDocument, Extractor, Relation

__all__ = [
    "DOCUMENT_FORMATS",
    "MAX_ENTITIES",
    "Candidates",
    "Document",
    "EntityFinder",
    "ExtractedDocument",
    "Extractor",
    "Relation",
    "SentenceEntities",
    "TypeOption",
    "read_documents",
]
