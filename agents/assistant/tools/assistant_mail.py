import csv
from email.message import EmailMessage
from pathlib import Path

from workbench import ToolContext, ToolError, tool

CONTACTS = Path(__file__).parents[1] / "data" / "contacts.csv"


@tool
def assistant_find_contact(name: str) -> list[dict[str, str]]:
    """The name, address and role of each contact whose name contains this text."""
    return [contact for contact in _contacts() if name.casefold() in contact["name"].casefold()]


# Idempotent, as a repeat writes the same file. Take that off if you hand the message to a mail server.
@tool(acts=True, idempotent=True)
def assistant_send_email(to: str, subject: str, body: str, context: ToolContext) -> str:
    """Puts a plain-text email to one contact's address in the outbox."""
    if to.casefold() not in {contact["email"].casefold() for contact in _contacts()}:
        raise ToolError(f"{to} is not a contact's address. Look the person up first.")
    message = EmailMessage()
    message["To"], message["Subject"] = to, subject
    message.set_content(body)
    path = context.output_dir / f"{context.key[:12]}.eml"
    path.write_bytes(bytes(message))
    return f"The email is in the outbox, as {path}"


def _contacts() -> list[dict[str, str]]:
    with CONTACTS.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
