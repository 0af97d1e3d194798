"""Outlook's .msg files, by python-oxmsg. Each is made an ordinary message, and read as one."""

import email.utils
import io
from email.message import EmailMessage

from searcharena.documents import mail
from searcharena.files.packed import OLE_MARK

_PROPERTIES = {"To": 0x0E04, "Cc": 0x0E03, "Message-ID": 0x1035, "In-Reply-To": 0x1042, "References": 0x1039}
_SENDER_ADDRESS, _RECIPIENT_TYPE = 0x0C1F, 0x0C15


def read_message(data: bytes, encoding: str | None = None) -> mail.Message:
    from oxmsg import Message

    if not data.startswith(OLE_MARK):
        raise ValueError("it is damaged, or not an Outlook message")
    stored, made = Message.load(io.BytesIO(data)), EmailMessage()
    # Only a message that has travelled has headers. Outlook's own fields stand in for them.
    headers = {name.lower(): value for name, value in stored.message_headers.items()}
    fields = {name: stored.properties.str_prop_value(number) for name, number in _PROPERTIES.items()}
    sent = email.utils.format_datetime(stored.sent_date) if stored.sent_date else ""
    fields |= {"From": stored.sender, "Subject": stored.subject, "Date": sent}
    values = {name: headers.get(name.lower()) or field or "" for name, field in fields.items()}
    _add_address(values, "From", stored.properties.str_prop_value(_SENDER_ADDRESS))
    for person in stored.recipients:
        is_copied = person.properties.int_prop_value(_RECIPIENT_TYPE) not in (None, 1)
        _add_address(values, "Cc" if is_copied else "To", person.email_address)
    lines = [
        f"{name}: {' '.join(value.split())}\n".replace("\0", "") for name, value in values.items() if value
    ]
    body = (stored.body or "").strip("\0")
    made.set_content(body or stored.html_body or "", "plain" if body else "html", cte="base64")
    for attachment in stored.attachments:
        content = attachment.file_bytes if attachment.attached_by_value else None
        name = " ".join((attachment.file_name or "an Outlook item").strip("\0").split())
        made.add_attachment(content or b"", "application", "octet-stream", filename=name)
    return mail.read_message("".join(lines).encode(errors="replace") + made.as_bytes(), encoding)


def _add_address(values: dict[str, str], name: str, address: str | None) -> None:
    address = (address or "").strip("\0")
    if "@" in address and address.lower() not in values[name].lower():
        values[name] = ", ".join(filter(None, [values[name], address]))
