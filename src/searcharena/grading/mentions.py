"""Whether a page or a query mentions a phrase, as whole words and whole numbers."""

import html
import re
import unicodedata
from urllib.parse import unquote

_DROPPED = re.compile("[\u00ad\u0300-\u036f\u200b-\u200d'‘’$€£¥]")
_POSSESSIVE = re.compile(r"['’][sS]\b")
_DASHES = re.compile("[\u2010-\u2013\u2212]")
_UNSPACED = "\u3041-\u30fa\u3400-\u9fff"
_WORD = re.compile(
    r"(?P<number>(?:(?<![^\W_])(?<!-)-)?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+))"
    rf"|(?P<unspaced>[{_UNSPACED}])"
    rf"|[^\s\d\x00-@\[-`{{-\xbf\u2000-\u2bff\u3000-\u303f{_UNSPACED}]+(?:\+\+|#(?!\w))?"
)


def words(text: str) -> list[str]:
    """Words with no case or accents, and numbers, each whole and in one spelling."""
    return [_spelling(found) for found in _WORD.finditer(_plain(text))]


def _plain(text: str) -> str:
    return _DASHES.sub("-", _DROPPED.sub("", unicodedata.normalize("NFKD", text).casefold()))


def _spelling(found: re.Match[str]) -> str:
    if not found["number"]:
        return found[0]
    whole, _, fraction = found[0].replace(",", "").partition(".")
    return f"{whole}{'0' * (whole in ('', '-'))}.{fraction.rstrip('0')}".removesuffix(".")


def spaced(text: str) -> str:
    """A form in which `in` finds whole words. "B7" stays one word, and "Usher's" has the word Usher."""
    pieces, end = [], -1
    for found in _WORD.finditer(_plain(_POSSESSIVE.sub(" s", text))):
        apart = found["unspaced"] is not None
        pieces += [" " * (apart or found.start() != end), _spelling(found)]
        end = -1 if apart else found.end()
    return "".join(pieces) + " "


def wrote(argument: str, phrase: str) -> bool:
    """Whether a query or a URL has all the words of `phrase`: in any order, run together or escaped."""
    wanted = words(_POSSESSIVE.sub(" s", phrase))
    for text in (argument, unquote(argument), html.unescape(unquote(unquote(argument)))):
        mine = words(_POSSESSIVE.sub(" s", text))
        pieces = {*mine, *re.findall(r"\d+", text), *(word.strip("-+#") for word in mine)}
        if pieces.issuperset(wanted) or (len(wanted) > 1 and "".join(wanted) in "".join(mine)):
            return True
    return False
