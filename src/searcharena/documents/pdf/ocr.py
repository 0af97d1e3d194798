"""Reads a page from its picture, by RapidOCR. Its models come in its package, so nothing is downloaded."""

import importlib.util
import math
import os
import statistics
from functools import cache
from typing import Any

from searcharena.core.errors import require

_LONGER_SIDE_PIXELS = 2000
"""RapidOCR shrinks any larger picture to this. It is 180 dots an inch on a letter page."""


@cache
def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("rapidocr", "onnxruntime"))


def read(page: Any) -> str:
    picture = page.render(scale=_LONGER_SIDE_PIXELS / max(page.get_size())).to_numpy()
    if picture.min() == picture.max():
        return ""
    found = _engine()(picture)
    return _in_lines(found.boxes.tolist(), found.txts) if getattr(found, "txts", None) else ""


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to its maker
    return require("rapidocr", "ocr").RapidOCR(params={"Global.log_level": "error"})


def _in_lines(boxes: list[list[list[float]]], texts: tuple[str, ...]) -> str:
    """Pieces at one height, such as a table's cells, make one line, though the page may lie askew.

    Each box is its corners, clockwise from the top left.
    """
    widest = sorted(boxes, key=lambda box: math.dist(box[0], box[1]))[len(boxes) // 2 :]
    slope = statistics.median((b[1][1] - b[0][1]) / max(b[1][0] - b[0][0], 1) for b in widest)
    pieces = []
    for box, text in zip(boxes, texts, strict=True):
        x, y = (statistics.fmean(axis) for axis in zip(*box, strict=True))
        pieces.append((y - slope * x, x, math.dist(box[0], box[3]), text))
    lines: list[list[tuple[float, str]]] = []
    line_y = -math.inf
    for y, x, height, text in sorted(pieces):
        if y - line_y > height / 2:
            lines.append([])
            line_y = y
        lines[-1].append((x, text))
    return "\n".join(" ".join(text for _, text in sorted(line)) for line in lines)
