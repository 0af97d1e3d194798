"""Mail messages as plain text: decoded headers, one body, and the text of the attachments."""

import codecs
import email
import email.message
import email.policy
import email.utils
import mailbox
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from searcharena.documents.markup import parse_html, text_of
from searcharena.documents.pages import READERS, decode

_HEADER_LINES = re.compile(rb"(?:[!-9;-~]+:.*\n?(?:[ \t].*\n?)*)+")
_SHOWN = ("From", "To", "Cc", "Date", "Subject")
# Mail programs name the narrower character set and send the wider.
_WIDER = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_ADDED_IN_TRANSIT = {b"message-id", b"received", b"mime-version", b"content-type", b"in-reply-to"}
_IN_THREAD_IDS = (
    ".txt",
    ".text",
    ".md",
    ".markdown",
    ".mdx",
    ".rst",
    ".html",
    ".htm",
    ".xhtml",
    ".pdf",
    ".docx",
)


class Message(NamedTuple):
    id: str
    parents: tuple[str, ...]
    sent: datetime | None
    subject: str
    people: frozenset[str]
    header: str
    body: str
    attached: str
    attached_for_id: str = ""
    """The part that decides a thread's id, which must not change when more kinds of file can be read."""
    gaps: tuple[str, ...] = ()
    """What is missing from `attached`, and why."""
    file: str = ""


class _Attachment(NamedTuple):
    text: str
    text_for_id: str
    gaps: list[str]


class _Decoded(email.policy.Compat32):
    """Headers as decoded text. The default policy builds a parse tree of each, at many times the cost."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        if not value.isascii():
            value = decode(value.encode("utf-8", "surrogateescape"))
        value = " ".join(value.split())
        if "=?" in value and not name.lower().startswith("content-"):
            return str(email.policy.default.header_factory("Subject", value))
        return value


_POLICY = _Decoded()


def is_message(head: bytes) -> bool:
    names = _header_names(head)
    return b"from" in names and not names.isdisjoint((b"date", b"message-id", b"subject", b"to"))


def was_sent(head: bytes) -> bool:
    """Whether a mail program wrote it, and not a person who typed From and To."""
    return is_message(head) and not _header_names(head).isdisjoint(_ADDED_IN_TRANSIT)


def _header_names(head: bytes) -> set[bytes]:
    block = _HEADER_LINES.match(head.removeprefix(codecs.BOM_UTF8).lstrip())
    return set(re.findall(rb"(?m)^([\w-]+):", block[0].lower())) if block else set()


def is_mbox(head: bytes) -> bool:
    return head.startswith(b"From ") and bool(_HEADER_LINES.match(head.partition(b"\n")[2]))


def read_mbox(path: Path) -> Iterator[Message | str]:
    """Each message, or else why it is skipped."""
    count = 0
    for count, data in enumerate(_split(path), 1):
        try:
            yield read_message(re.sub(rb"(?m)^>(>*From )", rb"\1", data))
        except (ValueError, RecursionError) as error:
            yield f"message {count} is skipped: {error}"
    if not count:
        raise ValueError("it has no messages")


def _split(path: Path) -> Iterator[bytes]:
    message = b""
    with closing(mailbox.mbox(path, create=False)) as box:
        for key in box.iterkeys():
            piece = box.get_file(key, from_=True).read()
            envelope, _, rest = piece.partition(b"\n")
            if (is_mbox(piece) and re.search(rb"\d\d:\d\d", envelope)) or is_message(rest):
                if message:
                    yield message
                message = rest
            else:  # a line of the body that starts with "From ", which its writer should have escaped
                message += b"\n" + piece
    if message:
        yield message


def read_message(data: bytes) -> Message:
    parsed = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), policy=_POLICY)
    if not any(name in parsed for name in _SHOWN):
        raise ValueError("it has no mail headers")
    links = " ".join(parsed.get(name, "") for name in ("References", "In-Reply-To"))
    people = " ".join(parsed.get(name, "") for name in ("From", "To", "Cc")).lower()
    attached: list[_Attachment] = []
    body = _body(parsed, attached)
    return Message(
        id=parsed.get("Message-ID", "").strip("<> "),
        parents=(*re.findall(r"<([^<>]+)>", links), *parsed.get_all("X-GM-THRID", ())),
        sent=_sent(parsed),
        subject=parsed.get("Subject", ""),
        people=frozenset(re.findall(r"[\w.+-]+@[\w.-]+", people) or re.findall(r"\w+", people)),
        header=_header(parsed),
        body=body,
        attached="\n\n".join(attachment.text for attachment in attached),
        attached_for_id="\n\n".join(attachment.text_for_id for attachment in attached),
        gaps=tuple(gap for attachment in attached for gap in attachment.gaps),
    )


def _sent(message: email.message.Message) -> datetime | None:
    try:
        sent = email.utils.parsedate_to_datetime(message.get("Date", ""))
    except (ValueError, OverflowError):
        return None
    return sent if sent.tzinfo else sent.replace(tzinfo=UTC)


def _header(message: email.message.Message) -> str:
    values = {name: ", ".join(message.get_all(name, ())) for name in (*_SHOWN, "Sent")}
    if sent := _sent(message):  # both ways that a date is searched for
        values["Date"] = f"{sent:%A} {sent.day} {sent:%B %Y} ({sent:%Y-%m-%d %H:%M %z})"
    return "\n".join(f"{name}: {value}" for name, value in values.items() if value)


def _body(part: Any, attached: list[_Attachment]) -> str:
    """The text of a part. What is attached under it is added to `attached`."""
    kind = part.get_content_type()
    if part.is_multipart():
        if kind == "message/rfc822":
            return "\n\n".join(
                f"Attached message:\n{_header(m)}\n\n{_body(m, attached)}" for m in part.get_payload()
            )
        texts = list(filter(None, (_body(inner, attached) for inner in part.get_payload())))
        if (
            kind == "multipart/alternative" and texts
        ):  # the plain one, unless it only says "view this as HTML"
            return max(texts, key=len) if len(texts[0]) < 200 < len(texts[-1]) / 2 else texts[0]
        return "\n\n".join(texts)
    data, name = part.get_payload(decode=True) or b"", part.get_filename() or ""
    if name or part.get_content_disposition() == "attachment":
        attached.append(_attachment(_POLICY.header_fetch_parse("Subject", name), part, data))
    elif kind in ("text/plain", "text/html") or part.get_content_maintype() == "multipart":
        return _text(part, data)
    return ""


def _text(part: Any, data: bytes) -> str:
    try:
        charset = codecs.lookup(part.get_content_charset("ascii")).name
        text = data.decode(_WIDER.get(charset, charset))
    except (LookupError, ValueError):  # mail often names no character set, or a wrong one
        text = decode(data)
    if part.get_content_type() == "text/html":
        return text_of(parse_html(text))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.splitlines())).strip()


def _attachment(name: str, part: Any, data: bytes) -> _Attachment:
    suffix, kind = Path(name).suffix.lower(), part.get_content_maintype()
    text, gaps = "", []
    try:
        if kind == "text":
            text = _text(part, data)
        elif suffix in READERS:
            found = READERS[suffix](data)
            text, gaps = found.text, list(found.gaps())
        elif kind != "image":  # these are mostly the logos of signatures
            gaps = ["there is no reader for this kind of file"]
    except Exception as error:  # each format's library has errors of its own
        gaps = [str(error)]
    for_id = text if kind == "text" or suffix in _IN_THREAD_IDS else ""
    heading = f"Attachment: {name}\n"
    gaps = [f"the attachment {name}: {gap}" for gap in gaps]
    return _Attachment((heading + text).strip(), (heading + for_id).strip(), gaps)
