"""A table that is read as CSV is, except that the tab is the first choice of separator."""

from functools import partial

from relzoo.formats import csv, table

read_records = partial(csv.read_records, separators="\t,;|")
parse = table.parse
