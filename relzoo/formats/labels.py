"""Labels as files spell them: the one that means "no relation", class numbers, and variant spellings."""

import re
from collections.abc import Collection, Iterable

from relzoo.errors import DataError, Option, OptionError, make_unknown_name_error
from relzoo.example import make_label_key
from relzoo.formats.fields import format_value

DEFAULT_NEGATIVE = "no_relation"
"""The label of unrelated pairs, when the data has no negative label of its own."""

_CLASS_NUMBER = re.compile(r"(?:label_)?-?\d+(?:\.0)?", re.IGNORECASE)
_USUAL_NEGATIVES = {"norelation", "norel", "other", "na", "none", "null", "nil", "unrelated"}


def is_usual_negative(label: str) -> bool:
    """Whether `label` is a usual spelling of "no relation"."""
    return re.sub(r"[\W_]", "", label).lower() in _USUAL_NEGATIVES


def describe_spellings(first: str, second: str) -> str:
    """Return the error message for two labels that have the same `make_label_key`."""
    difference = "letter case" if first.casefold() == second.casefold() else f"Unicode form ({first!a}, {second!a})"
    return f"{format_value(first)} and {format_value(second)} differ only in {difference}. Use one"


def find_misspelling(labels: Iterable[str], expected: Collection[str]) -> tuple[str, str] | None:
    """Return the first of `labels` that is in `expected` only under another spelling, with that spelling."""
    spellings = {make_label_key(label): label for label in expected}
    unknown = (label for label in labels if label not in expected)
    return next(((label, spellings[key]) for label in unknown if (key := make_label_key(label)) in spellings), None)


def resolve_negative_label(labels: Collection[str], value: str | None, option: str) -> str | None:
    """Return the `value` of `option` (None if it is empty), or by default the usual negative among `labels`."""
    if value and value not in labels:
        raise make_unknown_name_error(f"{option} label", value, sorted(labels))
    if value is not None:
        return value or None
    usual = sorted(filter(is_usual_negative, labels))
    if len(usual) > 1:
        message = f"each of the labels {format_value(usual)} could mean 'no relation'. Name one with "
        raise OptionError(message, Option(option))
    return usual[0] if usual else None


def are_class_numbers(labels: Collection[str]) -> bool:
    """Whether `labels` is not empty and contains only numbers, such as `0` or `LABEL_0`."""
    return bool(labels) and all(map(_CLASS_NUMBER.fullmatch, labels))


def reject_class_numbers(labels: Collection[str], option: str) -> None:
    """Raise an `OptionError` that asks for `option` if `labels` are class numbers, which identify no negative."""
    if are_class_numbers(labels):
        raise OptionError(
            f"the labels are class numbers, such as {min(labels)}, so the one that means 'no relation' is unknown. "
            f"Set {option} to it (0 in TACRED and Re-TACRED), or to '' if every class is a relation"
        )


def check_label_notation(labels: Collection[str], expected: Collection[str], source: str, reference: str) -> None:
    """Raise a `DataError` if exactly one of `labels` and `expected` consists of class numbers, so that none can match.

    `source` and `reference` name the origins of the two sets in the message.
    """
    has_numbers = are_class_numbers(labels)
    if labels and expected and has_numbers != are_class_numbers(expected) and not {*labels} & {*expected}:
        actual_notation, expected_notation = ("class numbers", "names") if has_numbers else ("names", "class numbers")
        raise DataError(
            f"{source}: the labels are {actual_notation}, such as {format_value(min(labels))}, but {reference} has "
            f"{expected_notation}. Use names in both. A Hugging Face dataset keeps its names in a Parquet export"
        )
