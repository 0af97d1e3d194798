"""Equations on one line, such as (a+b)/2 or x^2. Their bare text would read a+b2 and x2."""

import re

from searcharena.files.packed import Element

# Office names each part's role. In MathML, a part's place among its siblings tells it.
_OFFICE = {"num": "{}", "den": "/{}", "sup": "^{}", "sub": "_{}", "rad": "√{}"}
_MATHML = {"mfrac": "{}/{}", "msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}"}
_UNSEEN = ("annotation", "annotation-xml")


def linear(element: Element) -> str:
    name = element.tag.rpartition("}")[2].rpartition(":")[2]
    if name in _UNSEEN:
        return ""
    parts = [linear(child) for child in element.iterchildren("{*}*")]
    if name in _MATHML and len(parts) == _MATHML[name].count("{}"):
        return _MATHML[name].format(*map(_grouped, parts))
    text = (element.text or "").strip() + "".join(parts)
    if text and name in _OFFICE:
        return _OFFICE[name].format(_grouped(text))
    return {"msqrt": f"√{_grouped(text)}", "d": f"({text})", "mfenced": f"({text})"}.get(name, text)


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"\w*|\([^()]*\)", text) else f"({text})"
