"""Reading and writing data files. Each format is one module, and `detect` lists them."""

from relzoo.formats.detect import FORMATS
from relzoo.formats.jsonl import to_record
from relzoo.formats.reader import ParsedFile, load, read, stream
from relzoo.formats.writer import WRITERS, write

__all__ = ["FORMATS", "WRITERS", "ParsedFile", "load", "read", "stream", "to_record", "write"]
