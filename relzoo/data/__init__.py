"""`RelationDataModule`, and one module for each dataset."""

from relzoo.data.base import RelationDataModule, Split
from relzoo.data.conll04 import CoNLL04
from relzoo.data.crossre import CrossRE
from relzoo.data.ddi2013 import DDI2013
from relzoo.data.files import Files
from relzoo.data.kbp37 import KBP37
from relzoo.data.sample import Sample
from relzoo.data.scierc import SciERC
from relzoo.data.semeval import SemEval
from relzoo.data.tacred import ReTacred, Tacred, TacRev

__all__ = [
    "DDI2013",
    "KBP37",
    "CoNLL04",
    "CrossRE",
    "Files",
    "ReTacred",
    "RelationDataModule",
    "Sample",
    "SciERC",
    "SemEval",
    "Split",
    "TacRev",
    "Tacred",
]
