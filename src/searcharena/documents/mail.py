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

from searcharena.documents import pdf
from searcharena.documents.markup import mark_raised, parse_html, text_of
from searcharena.documents.readers import SUFFIXES, read_file
from searcharena.documents.web_styles import apply_styles
from searcharena.files.decoding import declared_encoding, decode
from searcharena.files.runs import void_notes
from searcharena.files.sheets import CSV_SUFFIXES

MAIL_SUFFIXES = (".eml", ".msg")
"""Of files that hold one message."""

_HEADER_LINES = re.compile(rb"(?:[!-9;-~]+:.*\n?(?:[ \t].*\n?)*)+")
_SHOWN = ("From", "To", "Cc", "Date", "Subject")
_ADDED_IN_TRANSIT = {b"message-id", b"received", b"mime-version", b"content-type", b"in-reply-to"}
_IN_THREAD_IDS = ".txt .text .md .markdown .mdx .rst .html .htm .xhtml .docx".split()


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
    notes: tuple[str, ...] = ()
    """Sentences for the account, such as on an attachment that can't be read."""
    file: str = ""


class _Attachment(NamedTuple):
    text: str
    text_for_id: str


class _Decoded(email.policy.Compat32):
    """Headers as decoded text. The default policy builds a parse tree of each, at many times the cost."""

    encoding: str | None = None

    def header_fetch_parse(self, name: str, value: str) -> Any:
        if not value.isascii():
            value = decode(value.encode("utf-8", "surrogateescape"), self.encoding)
        value = " ".join(value.split())
        if "=?" in value and not name.lower().startswith("content-"):
            return str(email.policy.default.header_factory("Subject", value))
        return value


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


def read_mbox(path: Path, encoding: str | None = None) -> Iterator[Message | str]:
    """Each message, or else why it is skipped."""
    count = 0
    for count, data in enumerate(_split(path), 1):
        try:
            yield read_message(re.sub(rb"(?m)^>(>*From )", rb"\1", data), encoding)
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


def read_message(data: bytes, encoding: str | None = None) -> Message:
    """`encoding` is for the parts that name none."""
    policy = _Decoded(encoding=encoding)  # type: ignore[call-arg]
    parsed = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), policy=policy)
    if not any(name in parsed for name in _SHOWN):
        raise ValueError("it has no mail headers")
    links = " ".join(parsed.get(name, "") for name in ("References", "In-Reply-To"))
    people = " ".join(parsed.get(name, "") for name in ("From", "To", "Cc")).lower()
    parts = _Parts(encoding)
    body, attached = parts.body(parsed), parts.attached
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
        notes=tuple(dict.fromkeys(parts.notes)),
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


class _Parts:
    """Reads the parts of one message."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding, self._struck_count = encoding, 0
        self.attached: list[_Attachment] = []
        self.notes: list[str] = []

    def body(self, part: Any) -> str:
        """The text of a part. What is attached under it is added to `attached`."""
        kind = part.get_content_type()
        if kind == "message/rfc822" and part.is_multipart():
            return "\n\n".join(
                f"Attached message:\n{_header(m)}\n\n{self.body(m)}" for m in part.get_payload()
            )
        if part.is_multipart():
            struck_before = self._struck_count
            texts = list(filter(None, map(self.body, part.get_payload())))
            if kind != "multipart/alternative" or not texts:
                return "\n\n".join(texts)
            if self._struck_count > struck_before:  # the plain part has the struck words too, unmarked
                return texts[-1]
            is_stub = len(texts[0]) < 200 < len(texts[-1]) / 2  # such as "View this in a browser"
            return max(texts, key=len) if is_stub else texts[0]
        data, name = part.get_payload(decode=True) or b"", part.get_filename() or ""
        if name or part.get_content_disposition() == "attachment":
            self._attach(part.policy.header_fetch_parse("Subject", name), part, data)
        elif kind in ("text/plain", "text/html") or part.get_content_maintype() == "multipart":
            return self._text(part, data)
        return ""

    def _encoding_of(self, part: Any) -> str | None:
        return declared_encoding(part.get_content_charset()) or self._encoding

    def _text(self, part: Any, data: bytes) -> str:
        text = decode(data, self._encoding_of(part), self.notes.append).replace("\0", "")
        if part.get_content_type() != "text/html":
            return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.splitlines())).strip()
        root = parse_html(text)
        count = apply_styles(root, drops_hidden=False)  # a message's stylesheet hides things by screen size
        self._struck_count += count
        self.notes += void_notes(count)
        mark_raised(root)
        return text_of(root)

    def _attach(self, name: str, part: Any, data: bytes) -> None:
        suffix, kind = Path(name).suffix.lower(), part.get_content_maintype()
        text, for_id, notes = "", "", tuple[str, ...]()
        try:
            if kind == "text":
                text = for_id = self._text(part, data)
            if suffix in SUFFIXES and (kind != "text" or suffix in (*CSV_SUFFIXES, ".rtf")):
                text = ""
                if suffix == ".pdf":
                    for_id = pdf.bare_text(data)
                found = read_file(name, data, self._encoding_of(part))
                text, notes = found.text, found.notes
                if suffix in _IN_THREAD_IDS:
                    for_id = text
            elif kind not in ("text", "image"):  # pictures are mostly the logos of signatures
                notes = ("there is no reader for this kind of file",)
        except Exception as error:  # each format's library has errors of its own
            notes = (str(error),)
        heading = f"Attachment: {name}\n"
        self.attached.append(_Attachment((heading + text).strip(), (heading + for_id).strip()))
        self.notes += [f"the attachment {name}: {note}" for note in notes]
