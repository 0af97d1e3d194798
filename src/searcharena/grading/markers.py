"""Takes the one answer out of a reply. One that hedges around its marker is left whole, and so is wrong."""

import contextlib
import html
import json
import re

from searcharena.core.text import encodable, without_thinking
from searcharena.grading.numerals import with_digits
from searcharena.grading.remembering import remembered_if_short

MAX_NESTING = 8
_CONTEXT_CHARS = 300
_MAX_VALUE_CHARS = 2000

_SPECIAL_TOKEN = re.compile(
    r"<\|(?:im_start|start)\|>assistant|<\|start_header_id\|>assistant|<start_of_turn>model"
    r"|<[|｜][\w▁]{1,40}[|｜]>|^<s>|(?<!<s>)</s>|<(?:bos|eos|pad|end_of_turn|turn\|)>|\[/?INST\]"
)
_CITATION = re.compile(r"\[[^\[\]\s]{1,200}_chunk_\d{1,9}\]")
_NOTE_MARK = re.compile(
    r"(?<=[^\s\[:])[ \t]?(?:\[(?:\^|c|(?i:doc(?:ument)?|source|ref) ?)?\d{1,3}(?:[,;+–-] ?c?\d{1,3}){0,20}\]"
    r"(?:\(\S{1,500}\))?"
    r"|\[[^\[\]\n]{1,200}_chunk_\d{1,9}\]|【[^【】]{0,99}†[^【】]{0,99}】|\(\[[^\[\]\n]{1,200}\]\(\S{1,500}\)\)"
    r"|[(\[](?i:sources?): [^()\[\]\n]{1,300}[)\]]|\([^()\n]{1,200}_chunk_\d{1,9}\))"
)
"""A citation after some text. Alone, [41] is an answer."""
_HEADING = re.compile(r"^(?:#{1,6} |\*\*)((?:final )?answer)(?:\*\*)?(?=\r?\n)", re.IGNORECASE | re.MULTILINE)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,6}|#x[0-9a-fA-F]{1,5});")

_FINAL = re.compile(r"(?:(?:final|exact)[ \t]++answer|最终答案)[*_ \t]*+[:：]", re.IGNORECASE)
_PLAIN = re.compile(r"(?:(?<![^\W_])(?<!sub-)answer|答案)[*_ \t]*+[:：]", re.IGNORECASE)
_SENTENCE = re.compile(r"\b(?:the|my) (?:final |correct )?answer is\b:?", re.IGNORECASE)
_TAG = re.compile(r"<((?:final_)?answer)>((?:(?!</?\1>).)*+)(</\1>)?", re.IGNORECASE | re.DOTALL)
_KEY = re.compile(r"""[{,]\s*+["'](?:final_)?answer["']\s*+:\s*+""", re.IGNORECASE)
# A string ends at the quote before the next key, since models leave the one in O'Connell unescaped.
_VALUE = re.compile(r"""(?:(["'])(.*?)\1|([^"'{}]*?))(?:,\s*+["']\w++["']\s*+:|\s*+,?\s*+\})""", re.DOTALL)
_BOXED = re.compile(
    r"(?:(?:\$\$?|\\[(\[]) ?)?\\(boxed|fbox) ?"
    r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}(?: ?(?:\$\$?|\\[)\]]))?"
)
_BOLD = re.compile(r"(\*\*)([^*\n]++)\*\*")
_CODE_BLOCK = re.compile(r"```(?:\w++\n)?([^`]++)```")
_MATHS = re.compile(r"\$\$?((?:[^$\\]|\\.)++)\$\$?|\\[(\[](.+)\\[)\]]")
_LATEX = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:text|textbf|textit|textrm|mathrm|mathbf|mbox)\{([^{}]*+)\}", r"\1"),
        (r"\\[dt]?frac\{(\d++)\}\{(\d++)\}", r" \1/\2"),
        (r"\^\\circ|\^\{\\circ\}", "°"),
        (r"\^\{(-?\d++)\}", r"^\1"),
        (r"\{,\}", ","),
        (r"\\times\b", "×"),
        (r"\\([$%&#])", r"\1"),
        (r"\\[,;! ]", " "),
    )
]

DOUBT = re.compile(
    r"\b(?:or|nor|either|neither|not|no|never|cannot|except|unless|if|whether|versus|vs|maybe|perhaps"
    r"|possibl[ey]|probabl[ey]|(?:un)?likely|might|could|may be|guess(?:es)?|unsure|uncertain|unknown|doubt"
    r"|wrong|incorrect|false|alternative(?:ly)?|another|otherwise|also|candidates?|options?|rather than"
    r"|instead of|other than|anything but|ruled? out|at (?:least|most))\b|n['’]t\b|[?？≠~]|或|不是|可能",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(
    r"\W*+(?:or|alternative(?:ly)?|otherwise|maybe|perhaps|possibly|actually"
    r"|no(?=, )|not (?:sure|certain)|wait"
    r"|(?:but )?(?:it|that|this) (?:could|might|may|is (?:not|wrong))|i(?: a|['’])m not sure)\b",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:or|not)\W*$", re.IGNORECASE)
_UNFINISHED_LINE = re.compile(r"(?<!answer)(?<=\w)\s*\n[\W\d]*$", re.IGNORECASE)
_BOUND = re.compile(
    r"(?:\b(?:than|over|under|above|below|about|around|approximately|approx|roughly|nearly|almost|circa"
    r"|before"
    r"|after|since|until|by|to|between|minus|negative|half|twice)|[<>≤≥≈±])\W*$",
    re.IGNORECASE,
)
_LIST_BEFORE = re.compile(r"(?:\b(?:and|plus)|[&/|]|\d ?[,-]|[^.!\s] [A-Z]\w+ ?[,;])\W*$")
_LIST_AFTER = re.compile(
    r" ?(?:[&/|+]|,? ?(?:and|plus|to)\b(?! (?:it|this|that|he|she|they|I)\b)|[,;(–—-]? ?(?!I\b)[A-Z\d])"
    r"|[,;] ?\w+$"
)
_GRAMMAR = re.compile(
    r"\b(?:is|are|was|were|be|has|have|had|it|the|a|an|in|on|of|by|at|so|i|answer|therefore|thus|after|for"
    r"|from|with|as)\b|[:：=是]",
    re.IGNORECASE,
)
_NEXT_WORD = re.compile(r"(?! (?:when|because|that|which|according|based|during|and)\b) ?[^\s.,;:!)*]+")
_SENTENCE_END = re.compile(r"[.!](?=\s|$)|[\n。]")
_CLAUSE_END = re.compile(r"[,;:] (?=so|thus|therefore|the|it)", re.IGNORECASE)
_CORRECTION = re.compile(r"(?<=\*\*), no,|\bwait\b", re.IGNORECASE)


def final_answer(reply: str) -> str:
    """The answer that a reply commits to, without thinking, special tokens, markers or citations."""
    return _final_answer(reply)


@remembered_if_short
def _final_answer(reply: str) -> str:
    text = reply = encodable(reply)
    for _ in range(MAX_NESTING):
        inner = _unwrapped(_cleaned(text)).strip()
        if inner == text and (inner := _NOTE_MARK.sub("", text)) == text:
            return text
        text = inner
    return reply


def _cleaned(text: str) -> str:
    text = _CITATION.sub(" ", _SPECIAL_TOKEN.sub(" ", without_thinking(text)))
    text = _HEADING.sub(r"\1:", text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()


def _unwrapped(text: str) -> str:
    """Takes off one marker. `Answer:` also marks the hops on the way, so the other markers beat it."""
    final, key = _last(_FINAL, text), _last(_KEY, text)
    tags, boxes = list(_TAG.finditer(text)), list(_BOXED.finditer(text)) if "box" in text else []
    if final and key and key.end() <= final.start() and _is_inside_object(text, key, final):
        final = None
    tag_start = tags[-1].start() if tags else -1
    final_start = final.start() if final else -1
    if key and key.start() > max(final_start, tag_start) and (value := _value(text, key)) is not None:
        return text if _is_hedged_object(text, key, value) else value
    if tags and (tags[-1].end() if tags[-1][3] else tag_start) > final_start:
        return _only(text, tags)
    if final:
        return _line_after(text, final)
    if boxes:
        return _only(text, boxes)
    if plain := _last(_PLAIN, text):
        return _line_after(text, plain)
    if spans := [span for span in _BOLD.finditer(text) if not span[2].endswith(":")]:
        return _last_bold(text, spans)
    if sentence := _last(_SENTENCE, text):
        return _line_after(text, sentence)
    return _without_typesetting(text)


def _last(marker: re.Pattern[str], text: str) -> re.Match[str] | None:
    return max(marker.finditer(text), key=lambda found: found.start(), default=None)


def _is_hedged_object(text: str, key: re.Match[str], value: str) -> bool:
    first = _KEY.search(text) or key
    before = text[: key.start() + 1].rpartition("{")[0]
    return bool(
        _value(text, first) != value
        or _DENIAL.search(before[-_CONTEXT_CHARS:])
        or _SECOND_THOUGHT.match(text.rpartition("}")[2])
    )


def _is_inside_object(text: str, key: re.Match[str], final: re.Match[str]) -> bool:
    return "}" not in text[key.end() : final.end()] and "}" in text[final.end() :]


def _value(text: str, key: re.Match[str]) -> str | None:
    if not (found := _VALUE.match(text[key.end() : key.end() + _MAX_VALUE_CHARS])):
        return None
    value = found[2] or found[3] or ""
    with contextlib.suppress(ValueError):
        value = json.loads('"' + value.replace("\\'", "'") + '"')
    return encodable(value)


def _line_after(text: str, marker: re.Match[str]) -> str:
    """The rest of the marker's line, or the next paragraph if that is empty."""
    if _DENIAL.search(_before(text, marker)):
        return text
    before = _before(text, marker).rpartition("\n")[2]
    lead_in = _CLAUSE_END.split(_SENTENCE_END.split(before + marker[0])[-1])[-1]
    line, _, below = text[marker.end() :].partition("\n")
    if not line.strip("*_ \t\r"):
        line, _, below = below.strip().replace("\r", "").partition("\n\n")
    if DOUBT.search(lead_in) or marker.re.search(before) or _SECOND_THOUGHT.match(below):
        return text
    # The marker may itself be in bold, alone or with its answer.
    if line.count("**") % 2 or line.startswith(("** ", "__ ")):
        line = line[2:] if line.startswith(("**", "__")) else line.replace("**", "", 1)
    return line


def _only(text: str, spans: list[re.Match[str]]) -> str:
    """What tags or boxes hold, if they all hold the same."""
    if len({span[2].strip().casefold() for span in spans}) > 1:
        return text
    before, after = _sentence_around(text, spans[-1])
    if spans[-1].re is _TAG and re.match(" ?[A-Z]", after):  # a closing tag also ends the sentence
        after = ""
    return _in_context(text, spans[-1], _CLAUSE_END.split(before)[-1], after)


def _last_bold(text: str, spans: list[re.Match[str]]) -> str:
    """Earlier sentences may stress other things, if the last span stands in a sentence unlike theirs."""
    last = spans[-1]
    before, after = _sentence_around(text, last)
    if not _GRAMMAR.search(f"{before} {after}") and _UNFINISHED_LINE.search(_before(text, last)):
        return text  # the last item of a list
    before = _CORRECTION.split(before)[-1]
    if "**" in _BOLD.sub(lambda span: "" if span[2].endswith(":") or span[2] == last[2] else "**", before):
        return text
    if others := [span for span in spans if span[2].casefold() != last[2].casefold()]:
        rival = _sentence_around(text, others[-1])
        if not _GRAMMAR.search(before + " " + after) and not _CORRECTION.search(text[others[-1].start() :]):
            return text
        if re.sub(r"[\W\d]", "", "".join(rival)) == re.sub(r"[\W\d]", "", before + after):
            return text
    return _in_context(text, last, before, after)


def _before(text: str, span: re.Match[str]) -> str:
    return text[max(0, span.start() - _CONTEXT_CHARS) : span.start()]


def _sentence_around(text: str, span: re.Match[str]) -> tuple[str, str]:
    before = _before(text, span)
    after = text[span.end() : span.end() + _CONTEXT_CHARS]
    return _SENTENCE_END.split(before + "|")[-1][:-1], _SENTENCE_END.split(after)[0]


def _in_context(text: str, span: re.Match[str], before: str, after: str) -> str:
    """What a span holds, unless the words around it deny it, bound it or add to it."""
    inner, around = span[2], f"{before} {after}"
    is_prose = _GRAMMAR.search(around) or len(around.split()) > 2 or not re.search(r"\w", around)
    if not is_prose or DOUBT.search(around):
        return text
    if _LIST_BEFORE.search(before) or _LIST_AFTER.match(after):
        return text
    if _SECOND_THOUGHT.match(text, span.end() + len(after)):
        return text
    if not re.search(r"\d", with_digits(inner[:_CONTEXT_CHARS].lower())):
        is_cut = before[-1:].isascii() and before[-1:].isalpha()
        return text if is_cut or re.match(r"[a-z#-]", after) else inner
    if _BOUND.search(before):
        return text
    # A sign, a currency, a scale or a unit may stand outside the marker.
    prefix = before.rpartition(" ")[2].lstrip("*(\"“'")
    following = _NEXT_WORD.match(after)
    suffix = following[0] if following and not _GRAMMAR.search(following[0]) else ""
    return ("" if prefix.endswith((":", "：", "是", "=")) else prefix) + inner + suffix


def _without_typesetting(text: str) -> str:
    if whole := _CODE_BLOCK.fullmatch(text) or _MATHS.fullmatch(text.removesuffix(".")):
        return whole[1] or whole[2]
    if "\\" in text or "{" in text:
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
    return text
