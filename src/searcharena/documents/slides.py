"""PowerPoint files, by python-pptx: each slide's text, tables, charts, diagrams and speaker's notes."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from searcharena.documents.file_text import FileText, paged
from searcharena.documents.formulas import linear
from searcharena.documents.grids import grid_text
from searcharena.documents.numbering import numeral
from searcharena.files.packed import Element, open_zip, parse_xml
from searcharena.files.runs import Look, Run, count_void, text_of_runs, void_notes
from searcharena.files.workbooks.number_formats import GENERAL, as_shown

HIDDEN_SLIDE = "(hidden slide)"

_ON = ("1", "true")
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def read_slides(data: bytes) -> FileText:
    from pptx.package import Package

    open_zip(data).close()
    slides = list(Package.open(io.BytesIO(data)).presentation_part.presentation.slides)
    notes = [slide.notes_slide for slide in slides if slide.has_notes_slide]
    void_count = sum(_drop_void(part.element) for part in [*slides, *notes])
    heading = slides[0].shapes.title if slides else None
    found = paged("slide", enumerate(map(_slide_text, slides), 1)).with_notes(*void_notes(void_count))
    return found._replace(title=" ".join(heading.text.split()) if heading is not None else "")


def drawn_text(root: Element) -> str:
    """The paragraphs of a shape, a diagram or a chart, which Word stores as PowerPoint does."""
    return "\n".join(filter(None, [*_numbered_lines(root), _chart_table(root)]))


def _numbered_lines(root: Element) -> Iterator[str]:
    """A list counts on until a paragraph at its depth, or above, is marked in another way."""
    lists: dict[int, tuple[tuple[str, str], int]] = {}  # by depth: its scheme and start, and its last number
    for paragraph in root.iter("{*}p"):
        if not (text := _paragraph(paragraph)):
            continue
        properties, mark = paragraph.find("{*}pPr"), paragraph.find("{*}pPr/{*}buAutoNum")
        depth = 0 if properties is None else int(properties.get("lvl", 0))
        earlier, number = lists.get(depth, (None, 0))
        lists = {at: found for at, found in lists.items() if at < depth}
        if mark is None:
            yield text
            continue
        scheme, start = kind = mark.get("type", ""), mark.get("startAt", "1")
        number = number + 1 if kind == earlier else int(start)
        lists[depth] = kind, number
        label = numeral(number, _NUMERALS.get(scheme[:7], ""))
        yield f"{'(' * scheme.endswith('Both')}{label}{')' if 'Paren' in scheme else '.'} {text}"


def _drop_void(slide: Element) -> int:
    """Takes out the hidden shapes and the struck text, and says in how many places."""
    count = 0
    for about in slide.findall(".//{*}cNvPr[@hidden]"):
        shape = about.getparent().getparent()
        if about.get("hidden") in _ON and shape.getparent() is not None:
            count += any(text.text for text in shape.iter("{*}t"))
            shape.getparent().remove(shape)
    for paragraph in slide.iter("{*}p"):
        runs = {element: _run(element) for element in paragraph.iter("{*}t")}
        count += count_void(runs.values())
        for element, run in runs.items():
            if run.look.is_void:
                element.text = ""
    return count


def _slide_text(slide: Any) -> str:
    for choice in list(slide.element.iterfind(".//{*}AlternateContent/{*}Choice")):
        wrapper = choice.getparent()  # hides from python-pptx any shape that has an equation
        for shape in list(choice):
            wrapper.addprevious(shape)
        wrapper.getparent().remove(wrapper)
    texts = list(_shape_texts(slide.shapes))
    for link in slide.part.rels.values():
        if link.reltype.endswith(("/diagramData", "/chart")):
            texts.append(drawn_text(parse_xml(link.target_part.blob)))
        elif link.reltype.endswith("/comments"):
            comments = parse_xml(link.target_part.blob).iter("{*}text", "{*}t")
            texts += [f"Comment: {comment.text}" for comment in comments if comment.text]
    notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    if notes is not None and (spoken := drawn_text(notes.element)):
        texts.append(f"Notes: {spoken}")
    text = "\n".join(filter(None, texts))
    return f"{HIDDEN_SLIDE}\n{text}" if text and slide.element.get("show") in ("0", "false") else text


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_texts(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield grid_text(_table_rows(shape.element))
        else:
            yield drawn_text(shape.element)
            described = shape.element.find(".//{*}cNvPr[@descr]")
            if described is not None and described.get("descr"):
                yield f"[{described.get('descr')}]"


def _table_rows(table: Element) -> Iterator[list[str]]:
    """A cell that is merged downward counts in each of its rows. The cells that it covers show nothing."""
    above: dict[int, str] = {}
    for row in table.iter("{*}tr"):
        cells = row.findall("{*}tc")
        for column, cell in enumerate(cells):
            if cell.get("vMerge") not in _ON:
                above[column] = "" if cell.get("hMerge") in _ON else drawn_text(cell)
        yield [above.get(column, "") for column in range(len(cells))]


def _paragraph(paragraph: Element) -> str:
    runs = []
    for element in paragraph.iter("{*}t", "{*}br", "{*}oMath"):
        if element.tag.endswith("}oMath"):
            runs.append(Run(linear(element)))
        elif element.tag.endswith("}br"):
            runs.append(Run("\n"))
        elif not element.tag.endswith("/math}t"):
            runs.append(_run(element))
    return re.sub("  +", " ", text_of_runs(runs)).strip()


def _run(text: Element) -> Run:
    style = text.getparent().find("{*}rPr")
    if style is None:
        return Run(text.text or "")
    is_raised = style.get("baseline", "0")[:1] not in ("0", "-")
    return Run(text.text or "", Look(style.get("strike", "noStrike") != "noStrike", is_raised))


def _shown(point: Element) -> str:
    """A chart stores 15% as 0.15, and a date as a count of days."""
    value: str = point.findtext("{*}v", "")
    number_format = point.get("formatCode") or point.getparent().findtext("{*}formatCode") or GENERAL
    try:
        return value if number_format == GENERAL else as_shown(float(value), number_format) or value
    except ValueError:
        return value


def _chart_table(root: Element) -> str:
    """A chart's figures: a column for each series."""

    def points(series: Element, *tags: str) -> dict[int, str]:
        found: dict[int, str] = {}
        for point in (point for tag in tags for point in series.iterfind(f"{{*}}{tag}//{{*}}pt")):
            at = int(point.get("idx"))
            found[at] = f"{_shown(point)} {found.get(at, '')}".strip()
        return found

    header, rows = [""], dict[tuple[int, str], dict[int, str]]()
    for column, series in enumerate(root.iter("{*}ser"), 1):
        header.append(series.findtext("{*}tx//{*}v", ""))
        labels = points(series, "cat", "xVal")
        for at, value in points(series, "val", "yVal").items():
            label = labels.get(at, "")
            rows.setdefault((at, label), {0: label})[column] = value
    return grid_text([header, *([row.get(n, "") for n in range(len(header))] for row in rows.values())])
