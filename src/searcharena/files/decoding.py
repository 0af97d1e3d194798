"""Bytes to text, for every file that users give us. chardet is called here, and nowhere else."""

import codecs
import io
from collections.abc import Callable
from typing import IO

from searcharena.core.errors import UsageError

Note = Callable[[str], object]
"""Takes a sentence about a file that its user should read, such as which encoding was guessed."""

SAMPLE_BYTES = 2**21
"""The encoding of a file that is read line by line is chosen from this much of it."""

_CERTAIN = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# What editors and spreadsheets save today. With every encoding a candidate, short Western text is misread.
_CANDIDATES = (
    *("ascii", *_CERTAIN, "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "euc_jis_2004", "iso2022_jp_2", "gb18030", "big5hkscs", "cp949"),
)
# Mail programs and web servers name the narrower character set and send the wider.
_WIDER = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_NO_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape", "undefined")


def decode(data: bytes, encoding: str | None = None, note: Note | None = None) -> str:
    """The text, less a byte order mark. Line ends stay, and bytes that are no text become U+FFFD.

    `encoding` takes the place of a guess. UTF-8, and text with a byte order mark, need neither.
    """
    return data.decode(_choose_encoding(data, encoding, note), "replace")


def open_text(raw: IO[bytes], encoding: str | None = None, note: Note | None = None) -> IO[str]:
    """`decode`, for a file of any size. Its sample is the first block that is more than ASCII.

    Where the rest of the file belies an encoding that the user didn't give, reading raises UnicodeError.
    """
    first = block = raw.read(SAMPLE_BYTES)
    while block and block.isascii():
        block = raw.read(SAMPLE_BYTES)
    sample = block + raw.read(4) if block else first  # the block may end within a character
    is_whole = len(first) < SAMPLE_BYTES
    raw.seek(0)
    chosen = _choose_encoding(sample, encoding, note)
    return io.TextIOWrapper(
        raw, chosen, "replace" if is_whole or chosen == encoding else "strict", newline=""
    )


def check_encoding(name: str | None) -> str | None:
    """Python's name for the encoding that a user gave."""
    if name is None:
        return None
    if not (codec := _codec(name)):
        raise UsageError(f"Unknown encoding {name[:40]!r}. Give one such as cp1252, shift_jis or utf-8.")
    return codec


def declared_encoding(charset: str | None) -> str | None:
    """The encoding to pass for the character set that a message or a server names, if that helps.

    ASCII and UTF-8 are often claimed wrongly, and are recognised without the claim.
    """
    codec = _codec(charset or "ascii")
    return None if codec in (None, "ascii", "utf-8") else _WIDER.get(codec, codec)


def _codec(name: str) -> str | None:
    try:
        b"a".decode(name, "ignore")  # refuses codecs that give no text, such as base64
        codec = codecs.lookup(name).name
    except (LookupError, ValueError):
        return None
    return None if codec in _NO_CHARSETS else codec


def _choose_encoding(data: bytes, given: str | None, note: Note | None) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_CANDIDATES, compat_names=False)
    guess = found["encoding"] or "utf-8"
    if guess in _CERTAIN and found["encoding"]:
        if note and not guess.startswith("utf-8"):
            note(f"it is not UTF-8, and was read as {guess}, which its byte order mark names")
        return guess
    if data.isascii() and not guess.startswith(("utf-16", "iso2022")):
        return given if given and not given.startswith(("utf-16", "utf-32")) else "utf-8"
    if note and not given:
        note(
            f"it is not UTF-8, and was read as {guess}, which is a guess. To give another, set encoding, "
            """as in -a '{"encoding": "cp1252"}'"""
        )
    elif note and given and "\ufffd" in data.decode(given, "replace"):
        note(f"some of its bytes are not {given}, and were read as \ufffd")
    return given or guess
