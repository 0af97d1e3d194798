"""Groups messages into threads, each of which is one document."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta

from searcharena.documents.document import Document
from searcharena.documents.long_tables import OPENING
from searcharena.documents.mail import Message

REPLY_WINDOW = timedelta(days=60)

_LONGEST_SIGNATURE_LINE = 60
"""A name, a role or an address, which two writers may share and each must keep."""
_REPLY = re.compile(
    r"(?i)^(?:(?:\[[^\]]*\]\s*)?(?:re|fwd?|aw|wg|sv|tr|rv|回复|答复)\s*(?:\[\d+\])?\s*[:：]\s*)+"
)
_ORIGINAL = re.compile(r"(?i)\s*(?:-+ ?original message ?-+|_{20,}|from: .+)\s*")


def documents(messages: Iterable[Message]) -> Iterator[Document]:
    for thread in _threads(_distinct(messages)):
        first = thread[0]
        subject = _REPLY.sub("", first.subject)
        day = f"{first.sent:%Y-%m-%d}" if first.sent else ""
        slug = "-".join(re.findall(r"\w+", f"{day} {subject.lower()}"))[:50].rstrip("-")
        # Only the first message decides the id, so that a new reply leaves it as it is.
        body, attached = (text.replace(f"{OPENING}\n", "") for text in (first.body, first.attached_for_id))
        digest = hashlib.sha256(ascii((first.id, first.header, body, attached)).encode())
        thread_id = f"{slug or 'thread'}-{digest.hexdigest()[:8]}"
        yield Document(thread_id, _text(thread), subject, file=first.file)


def _distinct(messages: Iterable[Message]) -> list[Message]:
    """By date, and without the copies that lie in several folders, which may have ids of their own."""
    kept: dict[tuple[str, str, str], Message] = {}
    for message in messages:
        first = kept.setdefault(key := (message.header, message.body, message.attached), message)
        if message.id != first.id:
            kept[key] = first._replace(parents=(*first.parents, message.id))
    return sorted(kept.values(), key=lambda m: (m.sent is None, m.sent or 0, bool(_REPLY.match(m.subject))))


def _threads(messages: list[Message]) -> Iterable[list[Message]]:
    """Joined by their reference headers. A "Re:" that has none joins by subject, people and date."""
    leader = list(range(len(messages)))

    def root(number: int) -> int:
        while leader[number] != number:
            leader[number] = leader[leader[number]]
            number = leader[number]
        return number

    by_id: dict[str, int] = {}
    by_subject: dict[str, list[int]] = {}
    for number, message in enumerate(messages):
        linked = [by_id.setdefault(name, number) for name in (message.id, *message.parents) if name]
        subject = _REPLY.sub("", message.subject).casefold()
        earlier = by_subject.setdefault(subject, [])
        if subject and not message.parents and _REPLY.match(message.subject):
            linked += [n for n in earlier[-50:] if _may_answer(message, messages[n])][-1:]
        earlier.append(number)
        for other in linked:
            low, high = sorted((root(number), root(other)))
            leader[high] = low

    threads: dict[int, list[Message]] = {}
    for number, message in enumerate(messages):
        threads.setdefault(root(number), []).append(message)
    return threads.values()


def _may_answer(reply: Message, message: Message) -> bool:
    recent = not (reply.sent and message.sent) or reply.sent - message.sent <= REPLY_WINDOW
    return recent and len(reply.people & message.people) >= min(2, len(message.people))


def _text(thread: list[Message]) -> str:
    """The messages in order. A quoted line or a signature's notice is left out if the thread has said it."""
    texts, said = list[str](), " "
    for message in thread:
        lines, below_original, in_signature = [], False, False
        for line in message.body.split("\n"):
            below_original = below_original or bool(_ORIGINAL.fullmatch(line))
            words = " ".join(line.lstrip("> ").split())
            in_signature = in_signature or line == "--"
            is_notice = in_signature and len(words) > _LONGEST_SIGNATURE_LINE
            quoted = below_original or is_notice or line.startswith(">")
            if not (quoted and texts and (not words or said.rfind(f" {words} ") >= 0)):
                lines.append(line)
        said += " ".join(word for line in lines for word in line.lstrip("> ").split()) + " "
        texts.append("\n\n".join(filter(None, [message.header, "\n".join(lines).strip(), message.attached])))
    return "\n\n".join(texts)
