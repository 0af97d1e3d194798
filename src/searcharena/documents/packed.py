"""Compressed files, refused before they are unpacked if they are locked or would fill the memory."""

import gzip
import io
import posixpath
import zipfile
from pathlib import Path

from searcharena.documents.markup import Element

MAX_GROWTH_BYTES = 200_000_000
MAX_GZIP_RATIO = 100
OLE_MARK = b"\xd0\xcf\x11\xe0"
"""Opens the Office formats of before 2007, and later ones that have a password."""

ENCRYPTED = "it is encrypted. Save a copy without the password"
_OFFICE_ENCRYPTION = "EncryptedPackage".encode("utf-16-le")


def refuse_if_encrypted(data: bytes) -> None:
    if data.startswith(OLE_MARK) and _OFFICE_ENCRYPTION in data:
        raise ValueError(ENCRYPTED)


def open_zip(data: bytes) -> zipfile.ZipFile:
    """An Office, OpenDocument or EPUB file. `zipfile` unpacks no member beyond the size that it states."""
    refuse_if_encrypted(data)
    if data.startswith(OLE_MARK):
        raise ValueError("it is in a format of before 2007, whatever its name says. Save it again")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        raise ValueError("it is damaged, or not the kind of file that its name says") from None
    members, names = archive.infolist(), archive.namelist()
    size = sum(member.file_size for member in members)
    if size > len(data) + MAX_GROWTH_BYTES:
        raise ValueError(
            f"it unpacks to {size / 1e6:,.0f} MB, and may grow by {MAX_GROWTH_BYTES / 1e6:.0f} MB at most"
        )
    manifest = archive.read("META-INF/manifest.xml") if "META-INF/manifest.xml" in names else b""
    if b"encryption-data" in manifest or any(member.flag_bits & 1 for member in members):
        raise ValueError(ENCRYPTED)
    return archive


def refuse_lying_sizes(archive: zipfile.ZipFile) -> None:
    """For libraries that unpack a member to its real end."""
    if name := archive.testzip():
        raise ValueError(f"it is damaged, in {name}")


def refuse_gzip_bomb(path: Path) -> None:
    """A gzipped corpus may be of any size, so it is judged by how tightly its beginning is packed."""
    with path.open("rb") as raw, gzip.open(raw) as file:
        packed_too_tightly = file.seek(MAX_GROWTH_BYTES) == MAX_GROWTH_BYTES > raw.tell() * MAX_GZIP_RATIO
    if packed_too_tightly:
        raise ValueError(
            f"it unpacks to over {MAX_GROWTH_BYTES / 1e6:.0f} MB, and over {MAX_GZIP_RATIO} times its size"
        )


def parse_xml(data: bytes) -> Element:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(data, parser)


def beside(member: str, target: str) -> str:
    """The name of the member that `member` points to by a relative path."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), target)).lstrip("/")
