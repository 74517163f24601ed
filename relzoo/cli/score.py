"""`relzoo score`: compare predicted labels with a key."""

import argparse
import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any, get_args

from relzoo.cli.options import add_input_options
from relzoo.cli.score_extraction import score_extraction
from relzoo.cli.score_inputs import LabelFile, LabelRecord, make_records, read_label_file
from relzoo.errors import DataError, make_unknown_name_error
from relzoo.example import make_annotation_key
from relzoo.formats.fields import format_value, remove_whitespace
from relzoo.formats.labels import (
    DEFAULT_NEGATIVE,
    check_label_notation,
    describe_spellings,
    find_misspelling,
    reject_class_numbers,
    resolve_negative_label,
)
from relzoo.scoring import (
    SEMEVAL_LABELS,
    SEMEVAL_RELATIONS,
    Metric,
    Scorer,
    find_symmetric_labels,
    format_end_to_end,
    format_report,
    make_pair_key,
    match_label_sets,
    score_predictions,
)

log = logging.getLogger(__name__)

Records = dict[str, LabelRecord]


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("key", metavar="KEY", help="the gold labels: id<TAB>label lines or any format (--from)")
    parser.add_argument(
        "answers", metavar="ANSWERS", nargs="?", help="the predicted labels; omit it if KEY is test-predictions.jsonl"
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("--metric", choices=get_args(Metric), help="(semeval for SemEval's labels, else micro)")
    parser.add_argument("--negative", metavar="LABEL", help="the label for no relation, or '' if there is none")
    parser.add_argument("--symmetric", metavar="LABEL", action="append", help="a symmetric label; may be repeated")
    parser.add_argument(
        "--end-to-end", action="store_true", help="ANSWERS has its own entities (the default for the output of extract)"
    )
    add_input_options(parser)
    options = parser.parse_intermixed_args(argv)
    key = answers = read_label_file(options.key, options.format, options.encoding)
    if options.answers is not None:
        answers = read_label_file(options.answers, None, options.encoding)
    elif _get_labels(answers.gold):
        key = LabelFile(answers.gold, skipped_labels=answers.skipped_labels)
    else:
        parser.error("ANSWERS is required, because KEY is not a test-predictions.jsonl with gold labels")
    if options.end_to_end or answers.is_extraction:
        if options.metric not in (None, "micro"):
            parser.error(f"end-to-end scores are micro-averaged, got --metric {options.metric}")
        scorer = _make_scorer(key, answers, "micro", options.negative)
        symmetric = _resolve_symmetric(key, answers, options.symmetric, scorer)
        report = score_extraction(key, answers, scorer.negative, symmetric)
        print(json.dumps(report, indent=2) if options.json else "\n".join(format_end_to_end(report)))
        return
    report = _score_files(key, answers, options.metric, options.negative, options.symmetric)
    del report["confusion"]
    print(json.dumps(report, indent=2) if options.json else format_report(report))


def _score_files(
    key: LabelFile, answers: LabelFile, metric: Metric | None, negative: str | None, symmetric: list[str] | None
) -> dict[str, Any]:
    _check_labelled(key.records, answers.records)
    if answers.records:
        location = next(iter(answers.records.values())).location
        check_label_notation(_get_labels(answers.records), _get_labels(key.records), location, "the key")
    scorer = _make_scorer(key, answers, metric or answers.metric, negative)
    symmetric_labels = _resolve_symmetric(key, answers, symmetric, scorer)
    gold = key.records
    if key.parsed and scorer.negative is not None:
        gold = make_records(key.parsed.name, key.parsed.generate_candidates(scorer.negative, symmetric_labels))
    rows = _match_records(key, gold, answers.records, scorer.negative)
    if scorer.negative is None:
        log.info("There is no negative label, so every label counts. --negative sets one")
    if unknown_labels := sorted(_get_labels(answers.records) - _get_labels(gold) - {scorer.negative}):
        log.info("Labels that are in the answers and not in the key: %s", format_value(unknown_labels))
    pairs = [make_pair_key(row.example) if row.example else (index, 0, 1) for index, (row, _) in enumerate(rows)]
    indices, gold_labels, predicted = match_label_sets(
        [row.example and make_annotation_key(row.example) for row, _ in rows],
        [row.label or "" for row, _ in rows],
        [(answer.label, *answer.other_labels) if answer else (None,) for _, answer in rows],
        scorer.negative,
    )
    pairs = [pairs[index] for index in indices]
    return score_predictions(scorer, pairs, gold_labels, predicted, symmetric_labels, key.skipped_labels)


def _get_labels(records: Records) -> set[str]:
    return {record.label for record in records.values() if record.label}


def _check_labelled(key: Records, answers: Records) -> None:
    for label, location, *_ in key.values():
        if label is None:
            raise DataError(f"{location}: the key gives no label. KEY comes first, and must label every example")
    if answers and not _get_labels(answers):
        raise DataError(f"{next(iter(answers.values())).location}: no answer has a label. Give the output of predict")


def _make_scorer(key: LabelFile, answers: LabelFile, metric: Metric | None, negative: str | None) -> Scorer:
    key_labels = _get_labels(key.records)
    labels, records = key_labels | _get_labels(answers.records), [*key.records.values(), *answers.records.values()]
    if negative is None and answers.negative is not None:
        negative = answers.negative
        labels |= {negative} - {""}
    is_semeval = _is_semeval(key_labels if key_labels != {"Other"} else labels)
    if metric in (None, "semeval") and is_semeval and answers.metric is None:
        _check_semeval(records)
        return Scorer(SEMEVAL_LABELS, resolve_negative_label(SEMEVAL_LABELS, negative, "--negative"), "semeval")
    locations = {record.label: record.location for record in reversed(records) if record.label}
    if misspelling := find_misspelling(sorted(locations), key_labels):
        raise DataError(f"{locations[misspelling[0]]}, and the key: the labels {describe_spellings(*misspelling)}")
    if negative is None:
        reject_class_numbers(key_labels, "--negative")
    if negative != "" and key.parsed and key.parsed.documents:  # its unrelated pairs are generated
        labels.add(negative or resolve_negative_label(labels, None, "--negative") or DEFAULT_NEGATIVE)
    negative = resolve_negative_label(labels, negative, "--negative")
    return Scorer(sorted(labels), negative, metric or "micro")


def _resolve_symmetric(key: LabelFile, answers: LabelFile, symmetric: list[str] | None, scorer: Scorer) -> set[str]:
    """Return `--symmetric`, or the labels that `test` used, or those that the answers and the key indicate."""
    for label in symmetric or ():
        if label not in scorer.labels:
            raise make_unknown_name_error("--symmetric label", label, scorer.labels)
    if symmetric or answers.metric or not key.parsed:
        return set(symmetric or answers.symmetric)
    return {*answers.symmetric, *key.parsed.symmetric, *find_symmetric_labels(key.parsed.examples)} - {scorer.negative}


def _match_records(
    key: LabelFile, gold: Records, answers: Records, negative: str | None
) -> list[tuple[LabelRecord, LabelRecord | None]]:
    """Pair each gold record with its answer, by id or else by text and spans.

    An answer for another pair of a text in the key gets a gold record with the label `negative`.
    """
    predicted = {id: answer for id, answer in answers.items() if id in gold and _is_same_pair(gold[id], answer)}
    unmatched = [(id, answer) for id, answer in answers.items() if id not in predicted]
    unanswered_ids = defaultdict(list)
    for id, (_, _, example, _) in gold.items():
        if example and id not in predicted:
            unanswered_ids[make_pair_key(example)].append(id)
    documents = key.parsed.documents if key.parsed else []
    texts = {record.example.text for record in gold.values() if record.example}
    extra_rows = []
    for id, answer in unmatched:
        example = answer.example
        if example and (ids := unanswered_ids[make_pair_key(example)]):
            predicted[ids.pop(0)] = answer
        elif example and negative and (example.text in texts or any(example.text in d.text for d in documents)):
            extra_rows.append((answer._replace(label=negative), answer))
        else:
            problem = "the key has other entities under this id"
            problem = problem if id in gold else f"the id {format_value(id)} is not in the key"
            raise DataError(f"{answer.location}: {problem}. Score against the file that was answered")
    return [(record, predicted.get(id)) for id, record in gold.items()] + extra_rows


def _is_same_pair(first: LabelRecord, second: LabelRecord) -> bool:
    """Compare the entities' text, because offsets differ between tokenized and raw copies of a sentence."""
    examples = [record.example for record in (first, second) if record.example]
    return len({tuple(remove_whitespace(e.text_of(span)) for span in (e.subject, e.object)) for e in examples}) < 2


def _is_semeval(labels: Collection[str]) -> bool:
    """Whether at least half of `labels` are SemEval's, so that the others are misspellings."""
    return 2 * sum(label.partition("(")[0] in SEMEVAL_RELATIONS for label in labels) >= len({*labels} - {"Other"})


def _check_semeval(records: Iterable[LabelRecord]) -> None:
    for label, location, *_ in records:
        if label in SEMEVAL_RELATIONS:
            raise DataError(
                f"{location}: the label {label} has no direction, which the official score needs. "
                "Use TEST_FILE_FULL.TXT as the key, not TEST_FILE_KEY.TXT; or choose another --metric"
            )
        if label and label not in SEMEVAL_LABELS:
            nearest = get_close_matches(label[:60], SEMEVAL_LABELS, n=1, cutoff=0)[0]
            raise DataError(
                f"{location}: {format_value(label)} is not a SemEval label. Did you mean {nearest}? "
                "For custom labels, choose --metric micro or macro"
            )
