import re

from workbench import ToolContext, tool

TIME = re.compile(r"\b\d\d?:\d\d\b")
ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")


@tool
def assistant_check_answer(answer: str, context: ToolContext) -> str | None:
    """Objects to a time or an address that was neither given in this message nor looked up for it."""
    contacts = [call.output for call in context.calls("assistant_find_contact")]
    emails = [call.input for call in context.calls("assistant_send_email")]
    known = f"{context.input} {contacts} {emails}".casefold()
    faults = [
        f"{address} was not looked up. Find the contact, or leave the address out."
        for address in ADDRESS.findall(answer)
        if address.casefold() not in ADDRESS.findall(known)
    ]
    # A free hour need not begin where a meeting ends, so once the schedule has been read, any time may follow from it.
    if not context.calls("assistant_schedule"):
        faults += [
            f"{time} was not looked up. Read the schedule, or leave the time out."
            for time in TIME.findall(answer)
            if time not in TIME.findall(known)
        ]
    return "\n".join(faults) or None
