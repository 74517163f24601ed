"""SpERT's layout with a BILOU, BIOES or BIO tag for each token in place of `entities`."""

from typing import Any

from relzoo.document import Document
from relzoo.errors import DataError
from relzoo.formats import spert
from relzoo.formats.fields import format_value, validate_strings


def matches(record: dict[str, Any]) -> bool:
    return "tokens" in record and "tags" in record and "entities" not in record


def parse(record: dict[str, Any]) -> Document:
    tags, token_count = validate_strings(record["tags"], "tags"), len(record["tokens"])
    if len(tags) != token_count:
        raise DataError(f"there are {token_count} tokens but {len(tags)} tags. Make the lengths agree")
    entities: list[dict[str, Any]] = []
    open_type = None  # the type of the entity that the next tag may continue
    for index, tag in enumerate(tags):
        prefix, _, entity_type = tag.partition("-")
        if tag != "O" and not (entity_type and prefix in ("B", "I", "L", "U", "E", "S")):
            raise DataError(f"tags[{index}] is {format_value(tag)}; expected O or a tag such as B-PER")
        if prefix in ("I", "L", "E") and entity_type == open_type:
            entities[-1]["end"] = index + 1
        elif tag != "O":
            entities.append({"start": index, "end": index + 1, "type": entity_type})
        open_type = entity_type if prefix in ("B", "I") else None
    return spert.parse(record | {"entities": entities})
