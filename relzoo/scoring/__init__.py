"""Scores of predicted labels. `matching` aligns the labels, `scorer` counts them and `formatting` prints the report."""

from relzoo.scoring.formatting import METRIC_NAMES, describe_no_predictions, format_end_to_end, format_report
from relzoo.scoring.matching import PairKey, find_symmetric_labels, make_pair_key, match_label_sets, merge_symmetric
from relzoo.scoring.scorer import SEMEVAL_LABELS, SEMEVAL_RELATIONS, Metric, Scorer, score_predictions

__all__ = [
    "METRIC_NAMES",
    "SEMEVAL_LABELS",
    "SEMEVAL_RELATIONS",
    "Metric",
    "PairKey",
    "Scorer",
    "describe_no_predictions",
    "find_symmetric_labels",
    "format_end_to_end",
    "format_report",
    "make_pair_key",
    "match_label_sets",
    "merge_symmetric",
    "score_predictions",
]
