"""Writes a reply as a mail that is ready to send."""

from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path

from workbench import ToolContext, tool

OUTBOX = Path(__file__).parents[1] / "data" / "outbox"
OUR_DOMAIN = "rotaberry.example"


def reply_to(mail: dict, body: str, key: str) -> EmailMessage:
    """Make the reply, so that the customer's mail program shows it in the thread of their own mail."""
    subject = _one_line(mail["subject"])
    reply = EmailMessage()
    reply["From"] = f"Rotaberry Support <help@{OUR_DOMAIN}>"
    reply["To"] = _one_line(mail["from"])
    reply["Subject"] = subject if subject.lower().startswith("re:") else f"Re: {subject}"
    reply["Date"] = formatdate(localtime=True)
    reply["Message-ID"] = f"<{key}@{OUR_DOMAIN}>"
    if mail.get("message_id"):
        reply["In-Reply-To"] = reply["References"] = _one_line(mail["message_id"])
    reply.set_content(body)
    return reply


@tool(acts=True, idempotent=True)
def helpdesk_send(mail: dict, body: str, context: ToolContext) -> str:
    """Puts the reply to a mail in the outbox."""
    # The name is the run's, so a repeat after a crash replaces the file, and nothing in it comes from the sender.
    file = OUTBOX / f"{context.run_id}.eml"
    OUTBOX.mkdir(exist_ok=True)
    unfinished = file.with_suffix(".part")
    unfinished.write_bytes(bytes(reply_to(mail, body, context.key)))
    unfinished.replace(file)
    return f"The reply to {_one_line(mail['from'])} is in {file}"


def _one_line(text: str) -> str:
    """A line break in a header would let the sender add headers of their own."""
    return " ".join(text.split())
