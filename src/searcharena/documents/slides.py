"""PowerPoint files, by python-pptx: each slide's text, tables, charts, diagrams and speaker's notes."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from searcharena.documents.file_text import FileText, paged
from searcharena.documents.formulas import linear
from searcharena.documents.grids import grid_text
from searcharena.documents.markup import Element
from searcharena.documents.packed import open_zip, parse_xml


def read_slides(data: bytes) -> FileText:
    from pptx.package import Package

    open_zip(data).close()
    slides = list(Package.open(io.BytesIO(data)).presentation_part.presentation.slides)
    heading = slides[0].shapes.title if slides else None
    pages = ((f"slide {number}", _slide_text(slide)) for number, slide in enumerate(slides, 1))
    return paged(pages, " ".join(heading.text.split()) if heading is not None else "")


def drawn_text(root: Element) -> str:
    """The paragraphs of a shape, a diagram or a chart, which Word stores as PowerPoint does."""
    lines = [_paragraph(paragraph) for paragraph in root.iter("{*}p")]
    return "\n".join(filter(None, [*lines, _chart_table(root)]))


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
    return "\n".join(filter(None, texts))


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_texts(shape.shapes)
        elif getattr(shape, "has_table", False):
            rows = shape.element.iter("{*}tr")
            yield grid_text([drawn_text(cell) for cell in row.iter("{*}tc")] for row in rows)
        else:
            yield drawn_text(shape.element)
            if (described := shape.element.find(".//{*}cNvPr[@descr]")) is not None and described.get(
                "descr"
            ):
                yield f"[{described.get('descr')}]"


def _paragraph(paragraph: Element) -> str:
    pieces = []
    for element in paragraph.iter("{*}t", "{*}br", "{*}oMath"):
        if element.tag.endswith("}oMath"):
            pieces.append(linear(element))
        if element.tag.endswith(("}oMath", "/math}t")):
            continue
        style = element.getparent().find("{*}rPr")
        raised = style is not None and style.get("baseline", "0")[:1] not in ("0", "-")
        text = "\n" if element.tag.endswith("}br") else element.text or ""
        pieces.append(f"^{text}" if raised and text.lstrip("-−")[:1].isdigit() else text)
    return "".join(pieces).strip()


def _chart_table(root: Element) -> str:
    """A chart's figures: a column for each series."""

    def points(series: Element, *tags: str) -> dict[int, str]:
        found: dict[int, str] = {}
        for point in (point for tag in tags for point in series.iterfind(f"{{*}}{tag}//{{*}}pt")):
            at = int(point.get("idx"))
            found[at] = f"{point.findtext('{*}v', '')} {found.get(at, '')}".strip()
        return found

    header, rows = [""], dict[tuple[int, str], dict[int, str]]()
    for column, series in enumerate(root.iter("{*}ser"), 1):
        header.append(series.findtext("{*}tx//{*}v", ""))
        labels = points(series, "cat", "xVal")
        for at, value in points(series, "val", "yVal").items():
            label = labels.get(at, "")
            rows.setdefault((at, label), {0: label})[column] = value
    return grid_text([header, *([row.get(n, "") for n in range(len(header))] for row in rows.values())])
