"""How text becomes index terms: no case, no accents, English stems, and pairs for unspaced scripts."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache, partial

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from searcharena.core.text import encodable

STOP_WORDS = frozenset(
    """a an and are as at be but by did do does for from had has have how if in into is it its no not of on
    or s such that the their then there these they this to was were what when where which who whom whose
    why will with""".split()
)

_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")  # `re` finds this faster than it finds [...]+
# Marks that writers may leave out: Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points.
_ACCENTS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670]")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U000323af]+"
)


def fold(text: str) -> str:
    """Text made ready for `analyzer`, which deals with ASCII alone."""
    return text if text.isascii() else _NOT_ASCII.sub(partial(_fold_run, str.casefold), text)


def fold_keeping_capitals(text: str) -> str:
    """Gives `analyzer` the same terms as `fold`, but "Émile" stays "Emile"."""
    return text if text.isascii() else _NOT_ASCII.sub(partial(_fold_run, _casefold_odd_letters), text)


def _casefold_odd_letters(text: str) -> str:
    """Only those such as "ß" and "ς", for which the analyzer's lower case is not enough."""
    if text.casefold() == text.lower():
        return text
    return "".join(sign if sign.casefold() == sign.lower() else sign.casefold() for sign in text)


def _fold_run(fold_case: Callable[[str], str], run: re.Match[str]) -> str:
    text = run[0]
    return _fold_sign(text, fold_case) if len(text) == 1 else _fold_signs(text, fold_case)


def _fold_signs(signs: str, fold_case: Callable[[str], str]) -> str:
    text = fold_case(unicodedata.normalize("NFKD", encodable(signs).replace("™", " ")))
    return _UNSPACED.sub(_singles_and_pairs, unicodedata.normalize("NFC", _ACCENTS.sub("", text)))


_fold_sign = lru_cache(4096)(_fold_signs)


def _singles_and_pairs(run: re.Match[str]) -> str:
    text = run[0]
    return " ".join(["", *text, *(text[i : i + 2] for i in range(len(text) - 1)), ""])


@cache
def analyzer(drop_stop_words: bool = False) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(200))
    builder = builder.filter(Filter.lowercase()).filter(Filter.ascii_fold())
    if drop_stop_words:
        builder = builder.filter(Filter.custom_stopword(sorted(STOP_WORDS)))
    return builder.filter(Filter.stemmer("english")).build()


def terms(query: str) -> list[str]:
    """A text's plain terms. Stop words count only when there is nothing else: "The Who"."""
    folded = fold(query)
    return analyzer(True).analyze(folded) or analyzer().analyze(folded)
