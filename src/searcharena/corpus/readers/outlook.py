"""Outlook's .msg files, by python-oxmsg. Each is made an ordinary message, and read as one."""

import email.utils
import io
from email.message import EmailMessage

from searcharena.corpus.readers import mail

_PROPERTIES = {"To": 0x0E04, "Cc": 0x0E03, "Message-ID": 0x1035, "In-Reply-To": 0x1042, "References": 0x1039}


def read_message(data: bytes) -> mail.Message:
    from oxmsg import Message

    stored, made = Message.load(io.BytesIO(data)), EmailMessage()
    # Only a message that has travelled has headers. Outlook's own fields stand in for them.
    headers = {name.lower(): value for name, value in stored.message_headers.items()}
    fields = {name: stored.properties.str_prop_value(number) for name, number in _PROPERTIES.items()}
    sent = email.utils.format_datetime(stored.sent_date) if stored.sent_date else ""
    lines = [
        f"{name}: {' '.join(value.replace(chr(0), '').split())}\n"
        for name, field in {"From": stored.sender, "Subject": stored.subject, "Date": sent, **fields}.items()
        if (value := headers.get(name.lower()) or field)
    ]
    body = (stored.body or "").strip("\0")
    made.set_content(body or stored.html_body or "", "plain" if body else "html", cte="base64")
    for attachment in stored.attachments:
        content = attachment.file_bytes if attachment.attached_by_value else None
        name = " ".join((attachment.file_name or "an Outlook item").strip("\0").split())
        made.add_attachment(content or b"", "application", "octet-stream", filename=name)
    return mail.read_message("".join(lines).encode(errors="replace") + made.as_bytes())
