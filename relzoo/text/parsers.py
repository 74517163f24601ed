"""Creates a parser backend from its name."""

from functools import cache

from relzoo.errors import OptionError
from relzoo.text.parser_base import Parser
from relzoo.text.spacy_parser import SpacyParser
from relzoo.text.stanza_parser import StanzaParser

__all__ = ["Parser", "create_parser", "get_parser"]


def create_parser(name: str, lang: str = "en", device: str | None = None, tags_only: bool = False) -> Parser:
    """Create a parser.

    Args:
        name: `stanza`, `stanza:PACKAGE`, `stanza:DIRECTORY` or `spacy:PIPELINE`.
        lang: Stanza's language code. A spaCy pipeline has its own language.
        device: Stanza's torch device. The default is the GPU if there is one. spaCy runs on the CPU.
        tags_only: Run the part-of-speech tagger but not the dependency parser.
    """
    backend, _, source = name.partition(":")
    if backend == "stanza":
        return StanzaParser(source, lang, device, tags_only)
    if backend == "spacy" and source:
        return SpacyParser(source, tags_only)
    raise OptionError(f"unknown parser {name!r}. Use stanza, stanza:PACKAGE, stanza:DIRECTORY or spacy:PIPELINE")


_get_shared_parser = cache(create_parser)


def get_parser(name: str, lang: str = "en", device: str | None = None, tags_only: bool = False) -> Parser:
    """Return the process's shared instance of `create_parser(...)`, so that its models are loaded only once."""
    return _get_shared_parser(name, lang, device, tags_only)
