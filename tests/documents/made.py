"""Small office files, written out by hand or by other libraries than those that read them."""

import io
import zipfile

import xlsxwriter

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{run(text)}</w:p>"


def docx(body, **parts):
    """Each of `parts` is a kind, such as footnotes, with what goes inside its root."""
    links = "".join(f'<Relationship Id="{k}" Type="{RELATIONS}/{k}" Target="{k}7.xml"/>' for k in parts)
    return zipped(
        {
            "word/document.xml": f"<w:document {W}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>",
            **{f"word/{kind}7.xml": f"<w:{kind} {W}>{xml}</w:{kind}>" for kind, xml in parts.items()},
        }
    )


def xlsx(sheets):
    """Each sheet is its rows by the cell that they start at."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cell, row in rows.items():
                sheet.write_row(cell, row)
    return file.getvalue()


def pdf(*texts):
    shown = (" T* ".join(f"({line}) Tj" for line in text.split("\n")) for text in texts)
    return drawn_pdf(
        *(f"BT /F1 12 Tf 14 TL 72 720 Td {lines} ET" if lines != "() Tj" else "" for lines in shown)
    )


def drawn_pdf(*streams, page="", catalog="", fonts="", more=()):
    """A page for each content stream. /F1 is Helvetica, and `more` are the objects from number 100 on."""
    font = f"<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>{fonts}>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(streams)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(streams)}>>",
    ]
    for stream in streams:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]{contents}/Resources{font}{page}>>")
        objects.append(pdf_stream(stream))
    body = "".join(
        f"{n} 0 obj\n{item}\nendobj\n" for n, item in [*enumerate(objects, 1), *enumerate(more, 100)]
    )
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def pdf_stream(content):
    return f"<</Length {len(content)}>>stream\n{content}\nendstream"
