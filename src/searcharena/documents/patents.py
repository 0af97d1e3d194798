"""USPTO grants and applications, singly or in the weekly bulk files. Other XML is read for its text."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from searcharena.documents.document import Document, Omission
from searcharena.documents.markup import line_of, mark_raised, text_of
from searcharena.files.packed import Element

_ROOTS = ("us-patent-grant", "us-patent-application")


def read_xml(path: Path, name: str) -> Iterator[Document | Omission]:
    """A bulk file is many XML documents, one after another. A broken one among them is named and skipped."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with path.open("rb") as file:
        pieces = _pieces(file)
        first = list(itertools.islice(pieces, 2))
        bulk, known = len(first) > 1, set[str]()
        for line, data in itertools.chain(first, pieces):
            try:
                root = etree.fromstring(data, parser)
            except etree.XMLSyntaxError as error:
                if not bulk:
                    raise
                yield Omission(name, f"the XML document at line {line} is skipped: {error.msg}")
                continue
            if root.tag in _ROOTS:
                number, title, text = _patent(root)
                if number not in known:
                    known.add(number)
                    yield Document(f"{name}#{number}" if bulk else name, text, title, origin=str(path))
            elif not bulk:  # bulk files also hold gene sequences
                lines = filter(None, (" ".join(text.split()) for text in root.itertext()))
                if not (text := "\n".join(lines)):
                    raise ValueError("it has no text")
                yield Document(name, text, path.stem, origin=str(path))


def _pieces(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each XML document, with its first line's number."""
    start, piece = 1, list[bytes]()
    for number, line in enumerate(lines, 1):
        if line.startswith(b"<?xml ") and piece:
            yield start, b"".join(piece)
            piece = []
        if piece or line.strip():
            start = start if piece else number
            piece.append(line)
    yield start, b"".join(piece)


def _patent(root: Element) -> tuple[str, str, str]:
    """Its number, title and text."""
    mark_raised(root)
    published, filed = (f"*/{kind}-reference/document-id/" for kind in ("publication", "application"))
    number, invention = _number(root, published), line_of(root.find(".//invention-title"))
    inventors = root.xpath("*/*/inventors/inventor") or root.xpath("*/*/applicants/applicant")
    facts = {
        "Patent" if root.tag == _ROOTS[0] else "Patent application": number,
        "Title": invention,
        "Published": _date(root.findtext(published + "date", "")),
        "Application number": root.findtext(filed + "doc-number", ""),
        "Filed": _date(root.findtext(filed + "date", "")),
        "Inventors": "; ".join(map(_party, inventors)),
        "Assignee": "; ".join(map(_party, root.xpath("*/assignees/assignee"))),
        "Examiner": "; ".join(map(_party, root.xpath("*/examiners/primary-examiner"))),
    }
    sections = ["\n".join(f"{label}: {value}" for label, value in facts.items() if value)]
    for tag in ("abstract", "claims", "description"):
        sections += [f"{tag.title()}\n{text_of(element)}" for element in root.findall(tag)]
    cited = [
        f"{_number(citation, 'document-id/')} {citation.findtext('document-id/name', '')}".strip()
        for citation in root.iterfind("*/*/*/patcit")
    ]
    if cited := cited + [line_of(citation) for citation in root.iterfind("*/*/*/nplcit")]:
        sections.append("\n".join(["References cited", *cited]))
    return number, f"{number} {invention}", "\n\n".join(sections)


def _number(element: Element, at: str) -> str:
    country, digits, kind = (element.findtext(at + part, "") for part in ("country", "doc-number", "kind"))
    return f"{country}{digits.lstrip('0').replace('/', '')}{kind}"


def _date(digits: str) -> str:
    return re.sub(r"(\d{4})(\d\d)(\d\d)", r"\1-\2-\3", digits)


def _party(element: Element) -> str:
    def joined(separator: str, *tags: str) -> str:
        return separator.join(filter(None, (line_of(element.find(f".//{tag}")) for tag in tags)))

    name, place = joined(" ", "orgname", "first-name", "last-name"), joined(", ", "city", "state")
    return f"{name} ({place})" if place else name
