"""Turns a mail, however badly it was made, into an event."""

import codecs
import hashlib
import mimetypes
from contextlib import suppress
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import Message
from email.utils import parsedate_to_datetime

import webencodings

from workbench.errors import WorkbenchError
from workbench.records.attachments import Attachment
from workbench.records.triggers import Arrival
from workbench.triggers.base import require_mail_extra
from workbench.values import clean_text

MAX_MAIL_BYTES = 70 * 1024 * 1024
"""This is room for all that a run may have attached, written in base64."""
_START_BYTES = 1024 * 1024
"""How much is kept of a mail that is over the limit. Its text comes before its files."""
# Every header is read as plain text, because the parsers of addresses and ids raise on some malformed ones.
_POLICY = policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))


def read_mail(raw: bytes) -> Arrival:
    """Make the event of a mail. To show that one is over the limit, its first `MAX_MAIL_BYTES + 1` will do."""
    is_too_large = len(raw) > MAX_MAIL_BYTES
    raw = raw.removeprefix(codecs.BOM_UTF8)  # An editor's mark would make all the headers pass for text.
    files: list[Attachment] = []
    fault = None
    try:
        message = message_from_bytes(raw[:_START_BYTES] if is_too_large else raw, policy=_POLICY)
        text = _text_of(message, files)
    except WorkbenchError:
        raise
    except Exception as error:  # The parsers raise almost anything, and one mail must not hold up its mailbox.
        message = message_from_bytes(raw[:_START_BYTES].replace(b"\r\n", b"\n").partition(b"\n\n")[0], policy=_POLICY)
        text = ""
        fault = f"The body of the mail cannot be read: {error}. A retry runs it with only its headers."
    if is_too_large:
        files = []
        fault = f"The mail is over the limit of {MAX_MAIL_BYTES >> 20} MB. A retry runs it without its files."
    elif not (message.keys() or text or files):
        fault = "The mail is empty."

    sender = _addresses(message, "from")
    subject = _header(message, "subject")
    message_id = _header(message, "message-id")
    return Arrival(
        identity=message_id.strip("<> ") or hashlib.sha256(raw).hexdigest(),
        title=f"{subject or '(no subject)'}, from {sender or 'nobody'}",
        data={
            "from": sender,
            "to": _addresses(message, "to"),
            "subject": subject,
            "date": _date(message),
            "message_id": message_id or None,
            "text": text,
        },
        files=files,
        fault=fault,
        passed_over="The mail was sent automatically (Auto-Submitted)." if _is_automatic(message) else None,
    )


def _header(message: Message, name: str) -> str:
    """Return a header on one line, so that a line break encoded in it cannot become a header of a reply."""
    return _on_one_line(str(message.get(name, "")))


def _addresses(message: Message, name: str) -> str:
    """Return a header of addresses so that it can be replied to.

    As plain text, an encoded name such as `Müller, Jörg` would lack its quotes, and stand for two addresses.
    """
    written = next((value for key, value in message.raw_items() if key.lower() == name), "")
    with suppress(Exception):  # The parser raises almost anything on a malformed one.
        header = policy.default.header_fetch_parse(name, written)
        if all(address.domain for address in header.addresses):
            return _on_one_line(str(header))
    return _header(message, name)


def _on_one_line(text: str) -> str:
    return " ".join(clean_text(text).split())


def _date(message: Message) -> str | None:
    try:
        return parsedate_to_datetime(_header(message, "date")).isoformat()
    except (ValueError, OverflowError):
        return None


def _is_automatic(message: Message) -> bool:
    """By RFC 3834, any value but `no` marks a mail as automatic. A parameter or a comment may follow it."""
    value = _header(message, "auto-submitted").partition(";")[0].partition("(")[0]
    return value.strip().lower() not in ("", "no")


def _text_of(part: Message, files: list[Attachment]) -> str:
    """Return the text of a part and of all within it, and add their files to the list."""
    kind = part.get_content_type()
    if part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        texts = [text for child in children if (text := _text_of(child, files))]
        if kind == "multipart/alternative":
            return next(iter(texts), "")  # The plainest form comes first.
        if kind == "message/rfc822" and children:
            headers = [f"{name}: {_header(children[0], name)}" for name in ("From", "Date", "Subject")]
            texts.insert(0, "\n".join(["--- Forwarded message ---", *headers]))
        return "\n\n".join(texts)

    content = part.get_payload(decode=True)
    if not isinstance(content, bytes) or not content:
        return ""
    name = part.get_filename()
    # A multipart that comes this far has lost its boundaries, and is best shown as it is.
    is_text = kind in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    if name or not is_text or part.get_content_disposition() == "attachment":
        files.append(Attachment(name or f"part-{len(files) + 1}{mimetypes.guess_extension(kind) or ''}", content))
        return ""
    text = _decoded(content, part.get_content_charset())
    if kind == "text/html":
        require_mail_extra("html_text", "Mail that is written in HTML")
        from html_text import extract_text

        return extract_text(text)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _decoded(content: bytes, charset: str | None) -> str:
    """Mail that names ASCII, no charset or one that does not exist is read as UTF-8."""
    label = "utf-8" if charset in (None, "us-ascii") else str(charset)
    try:
        # Mail programs mean by a label what browsers do: `iso-8859-1` has the euro sign, and `gb2312` all of GBK.
        if encoding := webencodings.lookup(label):
            return clean_text(webencodings.decode(content, encoding)[0])
        return clean_text(content.decode(label, "replace"))
    except (LookupError, ValueError):
        return content.decode("utf-8", "replace")
