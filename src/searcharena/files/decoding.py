"""Bytes to text, for every file that users give us."""

# What editors and spreadsheets save today. With every encoding a candidate, short Western text is misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "euc_jis_2004", "iso2022_jp_2", "gb18030", "big5hkscs", "cp949"),
)


def decode(data: bytes) -> str:
    """The text, less a byte order mark. Line ends stay, and bytes that are no text become U+FFFD."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, prefer_superset=True)
    return data.decode(found["encoding"] or "utf-8", "replace")
