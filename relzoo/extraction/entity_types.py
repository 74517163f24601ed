"""Maps an entity finder's types to the types that a relation model was trained with."""

import logging
from collections.abc import Collection, Mapping, Sequence
from itertools import product

from relzoo.errors import OptionError, make_unknown_name_error

log = logging.getLogger(__name__)

TypeOption = Mapping[str, str | Sequence[str]]
TypePair = tuple[str | None, str | None]

_SYNONYMS = (  # across OntoNotes, CoNLL-2003, CoNLL04, TACRED and CrossRE
    {"person", "per", "peop"},
    {"organization", "organisation", "org"},
    {"location", "loc", "gpe"},
    {"nationality", "norp"},
    {"number", "cardinal"},
)


class TypeMapping:
    """The model's types for each of the entity finder's types.

    Args:
        finder_types: The types that the entity finder assigns.
        trained_pairs: The (subject, object) types of the model's training examples.
        overrides: The user's mapping. Other types are matched by name, ignoring case, or else by a common synonym.

    Attributes:
        model_types: The model's types for each finder type that has any.
        pairs: The model's type pair for each pair of finder types that the model was trained with.
    """

    def __init__(
        self, finder_types: Collection[str], trained_pairs: Sequence[Sequence[str]], overrides: TypeOption
    ) -> None:
        known_pairs = set(map(tuple, trained_pairs))
        trained_types = sorted({name for pair in known_pairs for name in pair})
        matches = {name: _match_by_name(name, trained_types) for name in finder_types}
        for finder_type, names in overrides.items():
            if finder_type not in finder_types:
                raise make_unknown_name_error("recognizer's type in --types", finder_type, sorted(finder_types))
            matches[finder_type] = [name for name in ([names] if isinstance(names, str) else names) if name]
            for name in set(matches[finder_type]).difference(trained_types):
                raise make_unknown_name_error("model's type in --types", name, trained_types)
        self.model_types = {name: names for name, names in sorted(matches.items()) if names}

        self.pairs: dict[TypePair, TypePair] = {}
        for subject_type, object_type in product(self.model_types, repeat=2):
            for pair in product(self.model_types[subject_type], self.model_types[object_type]):
                if pair in known_pairs:
                    self.pairs.setdefault((subject_type, object_type), pair)
        if not self.pairs:
            raise OptionError(
                f"the recognizer's entity types ({', '.join(sorted(finder_types))}) make no pair of the model's "
                f"({', '.join(trained_types)}). Map them with --types FOUND=TRAINED,..."
            )

        assignments = [(finder_type, name) for finder_type, names in self.model_types.items() for name in names]
        if any(finder_type != name for finder_type, name in assignments):
            log.info("Entity types: %s", ",".join(map("=".join, assignments)))
        if unmapped := sorted(set(trained_types) - {name for _, name in assignments}):
            log.warning("No entity will get the model's types %s. --types FOUND=TRAINED maps them", ", ".join(unmapped))


def _match_by_name(finder_type: str, trained_types: Sequence[str]) -> list[str]:
    key = finder_type.lower()
    synonyms = next((names for names in _SYNONYMS if key in names), set())
    exact_matches = [name for name in trained_types if name.lower() == key]
    return exact_matches or [name for name in trained_types if name.lower() in synonyms]
