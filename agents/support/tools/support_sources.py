import json
import re

from support_policy import Desk, Verdict, support_check_policy

from workbench import ToolContext, tool

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
LIST_MARK = re.compile(r"^ *\d+[.)] ", re.MULTILINE)
MENU = re.compile(r"\w+ > \w+")
FOUND_LINE = re.compile(r"^.+:\d+: ", re.MULTILINE)
SOURCES = {"billing": "support_invoices", "bug": "support-search-faults", "general": "support-search-help"}


@tool
def support_check_draft(draft: dict[Desk, str], ticket: str, context: ToolContext) -> Verdict:
    """Holds a draft to the policy, and to what its desk really looked up in this run."""
    [(desk, reply)] = draft.items()
    faults = _source_faults(desk, reply, ticket, context)
    verdict = support_check_policy(draft)
    if not faults:
        return verdict
    return Verdict("fail", desk, "\n".join([verdict.feedback, *faults]).strip(), reply)


def _source_faults(desk: Desk, reply: str, ticket: str, context: ToolContext) -> list[str]:
    found = [_text(call.output) for call in context.calls(SOURCES[desk])]
    if not found:
        return [f"Nothing was looked up. Call {SOURCES[desk]}, and answer from what it finds."]
    # Without a known fault a desk can still ask for details, but without a help page it has nothing to say.
    if desk == "general" and not any(map(FOUND_LINE.search, found)):
        return ["No search found a help page. Try other words."]

    history = [note["text"] for call in context.calls("recall") for note in call.output]
    known = FOUND_LINE.sub("", "\n".join([*found, *history, ticket]))
    numbers = set(map(_value, NUMBER.findall(known)))
    invented = [number for number in NUMBER.findall(LIST_MARK.sub("", reply)) if _value(number) not in numbers]
    invented += [menu for menu in MENU.findall(reply) if menu.casefold() not in known.casefold()]
    return [
        f'"{fact}" is not in what was looked up. Give it as the source does, or leave it out.'
        for fact in dict.fromkeys(invented)
    ]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _value(number: str) -> str:
    """The 03 of a date is 3, and $1,024.00 is 1024."""
    return number.replace(",", "").removesuffix(".00").lstrip("0")
