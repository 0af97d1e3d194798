"""Mail messages as plain text: decoded headers, one body, and the text of the attachments."""

import codecs
import email
import email.message
import email.policy
import email.utils
import logging
import mailbox
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from searcharena.corpus.readers.markup import parse_html, text_of
from searcharena.corpus.readers.pages import READERS, decode

_HEADER_LINES = re.compile(rb"(?:[!-9;-~]+:.*\n?(?:[ \t].*\n?)*)+")
_SHOWN = ("From", "To", "Cc", "Date", "Subject")
# Mail programs name the narrower character set and send the wider.
_WIDER = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}

log = logging.getLogger(__name__)


class Message(NamedTuple):
    id: str
    parents: tuple[str, ...]
    sent: datetime | None
    subject: str
    people: frozenset[str]
    header: str
    body: str
    attached: str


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
    block = _HEADER_LINES.match(head.removeprefix(codecs.BOM_UTF8).lstrip())
    names = set(re.findall(rb"(?m)^([\w-]+):", block[0].lower())) if block else set()
    return b"from" in names and not names.isdisjoint((b"date", b"message-id", b"subject", b"to"))


def is_mbox(head: bytes) -> bool:
    return head.startswith(b"From ") and bool(_HEADER_LINES.match(head.partition(b"\n")[2]))


def read_mbox(path: Path) -> Iterator[Message]:
    count = 0
    for count, data in enumerate(_split(path), 1):
        try:
            yield read_message(re.sub(rb"(?m)^>(>*From )", rb"\1", data))
        except (ValueError, RecursionError) as error:
            log.warning("Skipped message %d of %s: %s", count, path, error)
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
    attached: list[str] = []
    body = _body(parsed, attached)
    return Message(
        id=parsed.get("Message-ID", "").strip("<> "),
        parents=(*re.findall(r"<([^<>]+)>", links), *parsed.get_all("X-GM-THRID", ())),
        sent=_sent(parsed),
        subject=parsed.get("Subject", ""),
        people=frozenset(re.findall(r"[\w.+-]+@[\w.-]+", people) or re.findall(r"\w+", people)),
        header=_header(parsed),
        body=body,
        attached="\n\n".join(attached),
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


def _body(part: Any, attached: list[str]) -> str:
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


def _attachment(name: str, part: Any, data: bytes) -> str:
    reader, text = READERS.get(Path(name).suffix.lower()), ""
    try:
        if part.get_content_maintype() == "text":
            text = _text(part, data)
        elif reader:
            text = reader(data).text
    except Exception as error:  # each format's library has errors of its own
        log.warning("Skipped the attachment %s: %s", name, error)
    return f"Attachment: {name}\n{text}".strip()
