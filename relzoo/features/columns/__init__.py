"""Column encoders: one class for each group of batch fields."""

from relzoo.features.columns.base import ColumnEncoder, ColumnInputs
from relzoo.features.columns.entities import EntityTypeColumn, SpanColumn
from relzoo.features.columns.lexical import FeatureExtractor, HashedFeatureColumn, WordNetColumn
from relzoo.features.columns.subwords import MarkedTextColumn, Markers, SubwordColumn
from relzoo.features.columns.syntax import PathColumn, TagColumn, TreeColumn
from relzoo.features.columns.words import WordColumn

__all__ = [
    "ColumnEncoder",
    "ColumnInputs",
    "EntityTypeColumn",
    "FeatureExtractor",
    "HashedFeatureColumn",
    "MarkedTextColumn",
    "Markers",
    "PathColumn",
    "SpanColumn",
    "SubwordColumn",
    "TagColumn",
    "TreeColumn",
    "WordColumn",
    "WordNetColumn",
]
