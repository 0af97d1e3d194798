"""Word files, by mammoth. What mammoth leaves out is first written into the body as ordinary text."""

import io
import zipfile

from searcharena.documents.file_text import FileText
from searcharena.documents.formulas import linear
from searcharena.documents.grids import is_like_next_row
from searcharena.documents.markup import parse_html
from searcharena.documents.numbering import ClauseCounter
from searcharena.documents.slides import drawn_text
from searcharena.documents.webpages import visible_text
from searcharena.documents.word_styles import WordStyles, is_on
from searcharena.files.packed import Element, attribute, beside, open_zip, parse_xml, relationships
from searcharena.files.runs import void_notes

MAX_XML_BYTES = 50_000_000
"""mammoth holds it all as a tree of Python objects, at many times the size."""

_NOTES = ("footnotes", "endnotes", "comments")
_SHAPES_UNKNOWN_TO_MAMMOTH = [
    f"{{urn:schemas-microsoft-com:vml}}{name}" for name in ("oval", "polyline", "arc", "curve", "line")
]
_UNMERGED = "it has an embedded part that is not read. Open it in Word, and save it"


def read_word(data: bytes) -> FileText:
    import mammoth

    with open_zip(data) as archive:
        parts = _Parts(archive)
        document = parts.read(parts.main)
        body = document.find("{*}body")
        if body is None:
            raise ValueError("it is damaged, or not a Word document")
        styles = parts.one("styles")
        _write_clause_numbers(body, ClauseCounter(parts.one("numbering"), styles))
        body[:0] = parts.margins("header")
        body.extend(parts.margins("footer"))
        notes = {kind: root for kind in _NOTES if (root := parts.one(kind)) is not None}
        drawings = [drawn_text(root) for kind in ("diagramData", "chart") for root in parts.all(kind)]

    void_count = sum(map(WordStyles(styles).apply, [document, *notes.values()]))
    plain = _package({"document": document, **notes})
    html = mammoth.convert_to_html(
        plain, style_map="comment-reference => sup", include_embedded_style_map=False
    )
    root = parse_html(html.value)
    for back_link in root.xpath("//a[contains(@href, '-ref-')][. = '↑']"):
        back_link.drop_tree()
    for number, note in enumerate(root.xpath("//li[contains(@id, 'note-')]"), 1):
        note.getparent().tag = "div"  # numbered as its mark is, and not as a clause
        first = note[0] if len(note) else note
        first.text = f"[{number}] {first.text or ''}"
    for first_row in root.xpath("//table/tr[1][following-sibling::tr]"):  # few writers mark it as the header
        texts, below = ([cell.text_content() for cell in row] for row in (first_row, first_row.getnext()))
        for cell in () if is_like_next_row(texts, below) else first_row:
            cell.tag = "th"
    found = FileText("\n".join(filter(None, [visible_text(root), *drawings])), notes=void_notes(void_count))
    return found if body.find(".//{*}altChunk") is None else found.with_notes(_UNMERGED)


class _Parts:
    """The main part of the file, and those that it names."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._bytes_read = archive, 0
        self.main = (
            self._named_by("", "officeDocument")[0] if self._has("_rels/.rels") else "word/document.xml"
        )

    def read(self, name: str) -> Element:
        self._bytes_read += self._archive.getinfo(name).file_size
        if self._bytes_read > MAX_XML_BYTES:
            raise ValueError(f"its text unpacks to over {MAX_XML_BYTES / 1e6:.0f} MB of XML. Split it")
        return parse_xml(self._archive.read(name))

    def all(self, kind: str) -> list[Element]:
        names = self._named_by(self.main, kind) or [beside(self.main, f"{kind}.xml")]
        return [self.read(name) for name in names if self._has(name)]

    def one(self, kind: str) -> Element | None:
        return next(iter(self.all(kind)), None)

    def margins(self, kind: str) -> list[Element]:
        """The blocks of the headers or of the footers, each once, though many sections repeat it."""
        distinct = {"".join(root.itertext()): root for root in self.all(kind)}
        return [block for root in distinct.values() for block in root]

    def _has(self, name: str) -> bool:
        return name in self._archive.NameToInfo

    def _named_by(self, part: str, kind: str) -> list[str]:
        return [link.member for link in relationships(self._archive, part) if link.kind == kind]


def _run(root: Element, text: str) -> Element:
    namespace = root.tag.rpartition("}")[0] + "}"
    run = root.makeelement(namespace + "r")
    run.append(root.makeelement(namespace + "t"))
    run[0].text = text
    return run


def _write_clause_numbers(body: Element, counter: ClauseCounter) -> None:
    for paragraph in list(body.iter("{*}p")):
        marks = (paragraph.find(f"{{*}}pPr/{{*}}rPr/{{*}}{name}") for name in ("del", "moveFrom", "vanish"))
        # A heading that runs on into its clause has a hidden end too, and keeps its number.
        runs_on = paragraph.find("{*}pPr/{*}rPr/{*}specVanish") is not None
        deleted = not runs_on and any(mark is not None and is_on(mark) for mark in marks)
        # A text box is stored twice, and mammoth reads the second.
        twin = next(paragraph.iterancestors("{*}Choice"), None) is not None
        if not deleted and not twin and (label := counter.label(paragraph)):
            paragraph.insert(1, _run(body, f"{label} "))


def _package(parts: dict[str, Element]) -> io.BytesIO:
    """A Word file of text alone: no styles, pictures or links, which mammoth would only spend time on."""
    from lxml import etree

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, root in parts.items():
            _flatten(root)
            etree.strip_tags(
                root, "{*}fldSimple", "{*}hyperlink", "{*}bdo", "{*}dir", "{*}ruby", "{*}rubyBase"
            )
            etree.strip_tags(root, *_SHAPES_UNKNOWN_TO_MAMMOTH)
            etree.strip_elements(root, "{*}numPr", "{*}imagedata", "{*}rt")
            archive.writestr(f"word/{name}.xml", etree.tostring(root))
    return file


def _flatten(root: Element) -> None:
    """Turns equations, drawings and aligning tabs into runs of text."""
    for equation in list(root.iter("{*}oMath")):
        outer = equation.getparent()
        place = outer if outer.tag.endswith("}oMathPara") else equation
        place.addprevious(_run(root, f" {linear(equation)} "))
    for drawing in list(root.iter("{*}drawing")):
        described = drawing.find(".//{*}docPr[@descr]")
        boxes = drawing.findall(".//{*}txbxContent")
        drawing[:] = [] if described is None else [_run(root, f" [{described.get('descr')}] ")]
        for box in boxes:
            drawing.append(root.makeelement(drawing.tag.replace("}drawing", "}pict")))
            drawing[-1].append(box)
    for gap in list(root.iter("{*}ptab", "{*}cr", "{*}br")):
        if not gap.tag.endswith("}br") or attribute(gap, "type") in ("page", "column"):
            gap.addnext(_run(root, " ")[0])
