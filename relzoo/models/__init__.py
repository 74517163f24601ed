"""`RelationModel`, and one module for each paper."""

from relzoo.models.aggcn import AGGCN
from relzoo.models.att_blstm import AttBLSTM
from relzoo.models.base import RelationModel
from relzoo.models.blstm import BLSTM
from relzoo.models.brnn import BRNN
from relzoo.models.cnn import CNN
from relzoo.models.cr_cnn import CRCNN
from relzoo.models.entity_markers import EntityMarkerModel
from relzoo.models.entity_pair_gru import EntityPairGRU
from relzoo.models.fcgcn import FCGCN
from relzoo.models.gcn import GCN
from relzoo.models.logistic import Logistic
from relzoo.models.multi_cnn import MultiCNN
from relzoo.models.mv_rnn import MVRNN
from relzoo.models.pa_lstm import PALSTM
from relzoo.models.pcnn import PCNN
from relzoo.models.pretrained_base import PretrainedModel
from relzoo.models.r_bert import RBERT
from relzoo.models.sdp_lstm import SDPLSTM
from relzoo.models.span_pair import SpanPair
from relzoo.models.svm import SVM
from relzoo.models.tree_lstm import TreeLSTM

__all__ = [
    "AGGCN",
    "BLSTM",
    "BRNN",
    "CNN",
    "CRCNN",
    "FCGCN",
    "GCN",
    "MVRNN",
    "PALSTM",
    "PCNN",
    "RBERT",
    "SDPLSTM",
    "SVM",
    "AttBLSTM",
    "EntityMarkerModel",
    "EntityPairGRU",
    "Logistic",
    "MultiCNN",
    "PretrainedModel",
    "RelationModel",
    "SpanPair",
    "TreeLSTM",
]
