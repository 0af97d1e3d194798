"""Jupyter notebooks."""

import json
import re
from typing import Any

from searcharena.documents.file_text import FileText
from searcharena.documents.plain_text import heading_of, with_table_headers
from searcharena.documents.webpages import html_text

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def read_notebook(source: str) -> FileText:
    """Each cell, and what it printed."""
    notebook = json.loads(source)
    if not isinstance(notebook, dict) or "cells" not in notebook:
        raise ValueError("it is not a notebook of format 4. Open it in Jupyter, and save it")
    texts = []
    for cell in notebook["cells"]:
        texts.append(re.sub(r"data:image/[\w+.-]+;base64,[\w+/=]+", "", "".join(cell.get("source", ""))))
        texts += map(_output_text, cell.get("outputs", ()))
    text = "\n\n".join(filter(None, map(str.strip, texts)))
    return FileText(with_table_headers(text), heading_of(text))


def _output_text(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename')}: {output.get('evalue')}"
    shown = output.get("data", {})
    if "text/html" in shown and (text := html_text("".join(shown["text/html"]))):
        return text
    return _COLOURS.sub(
        "", "".join(output.get("text") or shown.get("text/markdown") or shown.get("text/plain", ""))
    )
