"""`relzoo check`: describe data files and list all their errors."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from relzoo import formats
from relzoo.cli.options import add_input_options
from relzoo.errors import DataError
from relzoo.example import Example
from relzoo.formats.fields import make_sentence_key
from relzoo.text.tokenizer import tokenize

_MAX_LISTED_IDS = 10


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="the files, such as a dataset's splits")
    add_input_options(parser)
    options = parser.parse_args(argv)
    sentence_ids: dict[str, dict[str, str | None]] = {}
    error_count = 0
    for path in options.files:
        errors: list[DataError] = []
        try:
            parsed_file = formats.load(path, options.format, options.encoding, errors.append)
        except (DataError, OSError) as error:
            errors.append(DataError(f"{path}: {error.strerror}") if isinstance(error, OSError) else error)
            print(f"{path}: cannot be read to its end")
        else:
            examples = parsed_file.examples
            print(f"{path}: {len(examples):,} valid examples, read as {parsed_file.format}")
            for line in _describe_examples(examples):
                print(f"  {line}")
            if skipped := [f"{pair.location}: {pair.label}: {pair.reason}" for pair in parsed_file.skipped]:
                print(f"  skipped pairs: {len(skipped):,}", *skipped, sep="\n    ")
            sentence_ids[path] = {make_sentence_key(example.text): example.id for example in examples}
        print(f"  errors: {len(errors):,}", *errors, sep="\n    ", end="\n\n")
        error_count += len(errors)
    for (first_path, first_ids), (second_path, second_ids) in combinations(sentence_ids.items(), 2):
        shared = [f"{id} = {second_ids[key]}" for key, id in first_ids.items() if key in second_ids]
        print(_format_ids(f"sentences in both {first_path} and {second_path}", shared))
    if error_count:
        noun = "error" if error_count == 1 else "errors"
        raise DataError(f"found {error_count:,} {noun}. The report gives the location of each")


def _describe_examples(examples: list[Example]) -> Iterator[str]:
    if not examples:
        return
    yield "labels:"
    for label, count in Counter(example.label or "(no label)" for example in examples).most_common():
        yield f"{count:9,} {count / len(examples):7.1%}  {label}"
    types = Counter(span.type for example in examples for span in (example.subject, example.object))
    if any(types):
        yield "entity types: " + ", ".join(f"{name or '(none)'} {count:,}" for name, count in types.most_common())
    lengths = sorted(len((example.tokens or tokenize(example)).words) for example in examples)
    yield f"tokens: shortest {lengths[0]}, median {lengths[len(lengths) // 2]}, longest {lengths[-1]}"
    pairs = defaultdict(list)
    for example in examples:
        pairs[example.text, example.subject[:2], example.object[:2]].append(example)
    duplicates, conflicts = [], []
    for group in (group for group in pairs.values() if len(group) > 1):
        if len({example.label for example in group}) == 1:
            duplicates.append(" = ".join(str(example.id) for example in group))
        else:
            conflicts.append(" / ".join(f"{example.id} {example.label}" for example in group))
    yield _format_ids("duplicate pairs", duplicates)
    yield _format_ids("pairs with conflicting labels", conflicts)


def _format_ids(title: str, ids: Sequence[str]) -> str:
    listed = "; ".join([*ids[:_MAX_LISTED_IDS], *(["..."] if len(ids) > _MAX_LISTED_IDS else [])])
    return f"{title}: {len(ids):,}" + (f" (ids {listed})" if ids else "")
