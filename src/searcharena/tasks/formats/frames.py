"""FRAMES: a fact is a Wikipedia page, which a corpus may have under its address or its title."""

import re
from urllib.parse import unquote

from searcharena.files.rows import Row
from searcharena.tasks.cells import answers_in
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft, Label, Need
from searcharena.tasks.row_reader import RowReader

NAME = "FRAMES"

_BEFORE_AN_ADDRESS = re.compile(r"[,\s]+(?=https?://)")


def fits(row: Row) -> bool:
    return row.has("wiki_links") and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    # The eleventh item holds all the later links too.
    links = [link for item in answers_in(row.get("wiki_links")) for link in _BEFORE_AN_ADDRESS.split(item)]
    needs = []
    for url in dict.fromkeys(link.partition("#")[0].strip(", ") for link in links):
        title = unquote(url.rpartition("/wiki/")[2]).replace("_", " ")
        needs.append(Need([Label(url, title=title, url=url)]))
    return [reader.draft(row, needs, expects_evidence=False, is_open_domain=True)]
