"""Derives relzoo's WordNet table and its LICENSE file from the WordNet 3.0 database.

Usage: python scripts/build_wordnet_table.py /usr/share/wordnet     (Debian's wordnet-base package)
"""

import json
import lzma
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from relzoo.text.wordnet import SENSE_COUNT, TABLE_PATH

MIN_DESCENDANT_COUNT = 8  # a hypernym with fewer descendants is too rare to be a useful feature


def read_rows(path: Path) -> Iterator[list[str]]:
    """The fields of each line after the licence header."""
    return (line.split() for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith(" "))


def read_synset_features(path: Path, pos: str) -> dict[str, tuple[str, ...]]:
    """Each synset's lexicographer file, and the frequent synsets on its first-hypernym chain."""
    files, parents = {}, {}
    for row in read_rows(path):
        pointers = row[5 + 2 * int(row[3], 16) : row.index("|")]
        hypernyms = [pointers[index + 1] for index in range(0, len(pointers), 4) if pointers[index] in ("@", "@i")]
        files[row[0]], parents[row[0]] = row[1], next(iter(hypernyms), None)
    chains = {}
    for synset in files:
        chain = chains[synset] = [synset]
        while (parent := parents[chain[-1]]) and parent not in chain:
            chain.append(parent)
    descendant_counts = Counter(ancestor for chain in chains.values() for ancestor in chain)
    return {
        synset: (files[synset], *(f"{pos}:{node}" for node in chain if descendant_counts[node] >= MIN_DESCENDANT_COUNT))
        for synset, chain in chains.items()
    }


def main(directory: Path) -> None:
    classes: dict[tuple[str, ...], int] = {(): 0}
    senses: dict[str, dict[str, str]] = {"noun": {}, "verb": {}}
    for pos, entries in senses.items():
        features = read_synset_features(directory / f"data.{pos}", pos)
        for row in read_rows(directory / f"index.{pos}"):
            if "_" not in row[0]:
                synsets = row[-int(row[2]) :][:SENSE_COUNT]
                entries[row[0]] = " ".join(str(classes.setdefault(features[key], len(classes))) for key in synsets)
        for form, lemma, *_ in read_rows(directory / f"{pos}.exc"):
            if lemma in entries and "_" not in form:
                entries.setdefault(form, entries[lemma])
    feature_indices: dict[str, int] = {}
    class_features = [[feature_indices.setdefault(name, len(feature_indices)) for name in names] for names in classes]
    header = [line for line in (directory / "data.noun").read_text(encoding="utf-8").splitlines() if line[0] == " "]
    notice = "".join(line.strip().partition(" ")[2] + "\n" for line in header)
    table = {"class_features": class_features, "senses": senses, "notice": notice}
    TABLE_PATH.write_bytes(lzma.compress(json.dumps(table, separators=(",", ":")).encode()))
    TABLE_PATH.with_name("LICENSE").write_text(notice, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
