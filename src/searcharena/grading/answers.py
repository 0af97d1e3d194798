"""Finds the one marked answer in a reply, and compares texts without mangling their numbers."""

import contextlib
import html
import json
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

from searcharena.grading.squad import squad_f1
from searcharena.text import without_thinking

_FINAL = re.compile(r"final[ \t]+answer[*_ \t]*:", re.IGNORECASE)
_PLAIN = re.compile(r"(?<![^\W_])(?<!sub-)answer[*_ \t]*:", re.IGNORECASE)
_TAG = re.compile(r"<answer>", re.IGNORECASE)
_TAG_END = re.compile(r"</answer>", re.IGNORECASE)
_KEY = re.compile(r"""[{,]\s*+["']answer["']\s*+:\s*+""", re.IGNORECASE)
# A string ends at the quote before the next key, since models leave the one in O'Connell unescaped.
_VALUE = re.compile(r"""(?:(["'])(.*?)\1|([^"'{}]*?))(?:,\s*+["']\w++["']\s*+:|\s*+,?\s*+\})""", re.DOTALL)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
_MAX_VALUE_CHARS = 2000

_DROPPED = re.compile("[\u00ad\u0300-\u036f\u200b-\u200d'‘’$€£¥]")
_POSSESSIVE = re.compile(r"['’][sS]\b")
_DASHES = re.compile("[\u2010-\u2013\u2212]")
_UNSPACED = "\u3041-\u30fa\u3400-\u9fff"
_WORD = re.compile(
    r"(?P<number>(?:(?<![^\W_])(?<!-)-)?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+))"
    rf"|(?P<unspaced>[{_UNSPACED}])"
    rf"|[^\s\d\x00-@\[-`{{-\xbf\u2000-\u2bff\u3000-\u303f{_UNSPACED}]+(?:\+\+|#(?!\w))?"
)
_BFCL_DELETED = re.compile(r"[,./\-_*^()]")


def marked_answer(reply: str) -> str:
    """What the last marker gives. `Answer:` also marks the hops on the way, so the other markers beat it."""
    final, tag, key = _last(_FINAL, reply), _last(_TAG, reply), _last(_KEY, reply)
    if 0 <= key < final and "}" not in reply[key:final] and "}" in reply[final:]:
        final = -1  # it is part of the object's context
    if key > max(final, tag) and (value := _VALUE.match(reply[key : key + _MAX_VALUE_CHARS])):
        return _unescaped(value[2] or value[3] or "").strip()
    if tag > final:
        return _TAG_END.split(reply[tag:])[0].strip()
    if (start := final if final >= 0 else _last(_PLAIN, reply)) >= 0:
        line, _, below = _TAG_END.split(reply[start:])[0].partition("\n")
        return line.strip("*_ \t\r") or re.split(r"\n[ \t\r]*\n", below.strip())[0]
    return str([reply, *_BOLD.findall(reply)][-1].strip())


def _last(marker: re.Pattern[str], text: str) -> int:
    return max((found.end() for found in marker.finditer(text)), default=-1)


def _unescaped(text: str) -> str:
    with contextlib.suppress(ValueError):
        text = json.loads('"' + text.replace("\\'", "'") + '"')
    return text.encode(errors="replace").decode()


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


def same_answer(answer: str, accepted: Iterable[str]) -> bool:
    return bool(answer.strip()) and _key(answer) in map(_key, accepted)


def _key(answer: str) -> str:
    """Spaces count only beside numbers: "J. K." is "JK", but "3 5" is not "35"."""
    found = words(answer)
    if len(found) > 1 and found[0] == "the":
        del found[0]
    return "".join(f" {word} " if word[-1].isdigit() else word for word in found) or answer.strip()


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


def bfcl_correct(reply: str, accepted: Iterable[str]) -> bool:
    """The leaderboard's rule: a label anywhere in the reply."""

    def standard(text: str) -> str:
        return _BFCL_DELETED.sub("", text).lower()

    text = standard(reply)
    return any(re.search(rf"\b{re.escape(standard(label))}\b", text) for label in accepted)


def final_answer(reply: str) -> str:
    return marked_answer(without_thinking(reply))


def matches(answer: str, accepted: Iterable[str]) -> bool:
    return same_answer(final_answer(answer), accepted)


def answer_f1(answer: str, accepted: Iterable[str]) -> float:
    return squad_f1(final_answer(answer), accepted)
