"""Text without its case, accents and typographic marks, in any script."""

import re
import unicodedata

from searcharena.grading.remembering import remembered_if_short

_SUPERSCRIPT = re.compile("[⁺⁻]?[⁰¹²³⁴-⁹]+")
_OWN_NUMBER = re.compile(r"[¼-¾⅐-⅞]|(?<=\d)[₀-₉①-⑳]")
_BEFORE_DECOMPOSING = str.maketrans({"™": "", "®": "", "©": "", "º": "°", "´": "'", "ʼ": "'", "ʻ": "'"})
_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
_SIGNS = {"−": "-", "⁄": "/", "∕": "/", "‘": "'", "’": "'", "′": "'", "、": ",", "،": ",", "؟": "?"}
_ARABIC_SIGNS = {"٪": "%", "٫": ".", "٬": ","}
_SAME = {**_LETTERS, **_SIGNS, **_ARABIC_SIGNS}

# Other marks make another word: a vowel sign in Devanagari or Thai, voicing in kana, the breve of й.
_ACCENTS = re.compile(
    "(?<=[a-z\u0250-\u02af\u0370-\u03ff])[\u0300-\u036f]+"
    "|(?<=[\u0400-\u04ff])[\u0300\u0301]|(?<=е)\u0308"
    "|[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]"  # Hebrew points
    "|[\u0640\u064b-\u0652\u0670]|(?<=\u0627)[\u0653-\u0655]"  # Arabic short vowels, and hamza on alef
    "|[\ufe00-\ufe0f]"
)
_APOSTROPHE = re.compile(r"(?<!\d)'|'(?!\d)")
_INITIAL = re.compile(r"(?<=\b[a-z])\. ?(?=[a-z]\b)")


@remembered_if_short
def fold(text: str) -> str:
    """Lower case, with single spaces, ASCII digits and dashes, and no punctuation outside ASCII."""
    text = text.lower() if text.isascii() else _with_plain_signs(text)
    text = " ".join(_APOSTROPHE.sub("", text).split())
    return _INITIAL.sub("", text)


def _with_plain_signs(text: str) -> str:
    # Decomposing alone would make 102 of 10², and 11/2 of 1½.
    text = _OWN_NUMBER.sub(r" \g<0>", _SUPERSCRIPT.sub(r"^\g<0>", text))
    text = unicodedata.normalize("NFKD", text.translate(_BEFORE_DECOMPOSING)).casefold()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", "".join(map(_plain, text))))


def _plain(character: str) -> str:
    if character.isascii() or character in "‰‱":
        return character
    if character in _SAME:
        return _SAME[character]
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "Pd":
        return "-"
    if category == "Cf":
        return ""
    return " " if category.startswith("P") else character
