"""Compressed files, refused before they are unpacked if they are locked or would fill the memory."""

import gzip
import io
import posixpath
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

Element = Any
"""One of lxml's, which has no type annotations."""

MAX_GROWTH_BYTES = 200_000_000
MAX_GZIP_RATIO = 100
MAX_MARKUP_RATIO = 400
OLE_MARK = b"\xd0\xcf\x11\xe0"
"""Opens the Office formats of before 2007, and later ones that have a password."""

ENCRYPTED = "it is encrypted. Save a copy without the password"
_OFFICE_ENCRYPTION = "EncryptedPackage".encode("utf-16-le")
_TAR_MARKS, _TAR_MARK_AT = (b"ustar\0", b"ustar  \0"), 257
_MARKUP_SUFFIXES = (".xml", ".rels", ".bin", "html")
_MARKUP_ALWAYS_ALLOWED_BYTES = 2_000_000


class Relationship(NamedTuple):
    """How one part of an Office file names another."""

    id: str
    kind: str
    """The last word of its type, such as "styles"."""
    member: str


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
    markup = sum(member.file_size for member in members if member.filename.endswith(_MARKUP_SUFFIXES))
    if markup > _MARKUP_ALWAYS_ALLOWED_BYTES + MAX_MARKUP_RATIO * len(data):
        raise ValueError(f"it unpacks to {markup / 1e6:,.0f} MB, over {MAX_MARKUP_RATIO} times its size")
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
        unpacked = file.seek(MAX_GROWTH_BYTES)
        packed = raw.tell()
    if unpacked == MAX_GROWTH_BYTES and unpacked > packed * MAX_GZIP_RATIO:
        raise ValueError(
            f"it unpacks to over {MAX_GROWTH_BYTES / 1e6:.0f} MB, and over {MAX_GZIP_RATIO} times its size"
        )


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, out of gzip, and out of tar whatever its name says, as in Search-R1's wiki-18.jsonl."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as opened:
        raw = cast(IO[bytes], opened)
        is_tar = raw.read(tarfile.BLOCKSIZE).startswith(_TAR_MARKS, _TAR_MARK_AT)
        raw.seek(0)
        if not is_tar:
            yield raw
            return
        not_one_file = tarfile.ReadError("it is a tar archive, and not of one plain file. Unpack it first")
        with tarfile.open(fileobj=raw, mode="r:") as archive:
            members = (member for member in archive if not member.isdir())
            if not (first := next(members, None)) or not first.isfile() or first.issparse():
                raise not_one_file
            yield cast(IO[bytes], archive.extractfile(first))
            if next(members, None):  # only now, since looking past a member unpacks all of it
                raise not_one_file


def parse_xml(data: bytes) -> Element:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(data, parser)


def stream_xml(archive: zipfile.ZipFile, member: str, *tags: str) -> Iterator[Element]:
    """Each element with one of `tags`, as it ends. It is emptied after use, so that no tree builds up."""
    from lxml import etree

    with archive.open(member) as file:
        patterns = ["{*}" + tag for tag in tags]
        for _, element in etree.iterparse(file, tag=patterns, resolve_entities=False, remove_comments=True):
            yield element
            element.clear()


def local_name(element: Element) -> str:
    """Its tag without the namespace, which differs between the versions of a format."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Element, name: str) -> str:
    """The value of an attribute in any namespace, or else nothing."""
    return next((str(value) for key, value in element.items() if key.endswith("}" + name)), "")


def beside(member: str, target: str) -> str:
    """The name of the member that `member` points to by a relative path."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), target)).lstrip("/")


def relationships(archive: zipfile.ZipFile, member: str) -> list[Relationship]:
    """The parts that `member` names, or with "" those that the whole file does."""
    listing = beside(member, f"_rels/{member.rpartition('/')[2]}.rels")
    links = parse_xml(archive.read(listing)) if listing in archive.NameToInfo else ()
    return [
        Relationship(link.get("Id"), link.get("Type").rpartition("/")[2], beside(member, link.get("Target")))
        for link in links
    ]
