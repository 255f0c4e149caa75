import re
from typing import Any

from workbench import ToolContext, tool

HEADINGS = ("## Steps", "## Expected", "## Actual", "## Where and how often")
QUOTATION = re.compile(r'["“]([^"“”]+)["”]')
NUMBER = re.compile(r"\d+(?:\.\d+)*")
LIST_MARK = re.compile(r"^ *\d+[.)] ", re.MULTILINE)


@tool
def interview_check_report(report: str, context: ToolContext) -> str | None:
    """Objects to a missing section, and to a quotation or number that the person did not give."""
    talk = context.input
    said = _plain(" ".join([talk["opening"], *(turn["answer"] for turn in talk["transcript"])]))
    # A number may come from a question that they answered with a plain yes.
    numbers = NUMBER.findall(" ".join([said, *(turn["question"] for turn in talk["transcript"])]))
    lines = {line.strip() for line in report.splitlines()}
    faults = [f"The section {heading!r} is missing." for heading in HEADINGS if heading not in lines]
    faults += [
        f'The person never said "{quotation}". Quote them exactly, or use no quotation marks.'
        for quotation in QUOTATION.findall(report)
        if _plain(quotation).rstrip(".,") not in said
    ]
    faults += [
        f"The person never gave the number {number}. Take it out, or write it as they did."
        for number in dict.fromkeys(NUMBER.findall(LIST_MARK.sub("", report)))
        if number not in numbers
    ]
    return "\n".join(faults) or None


@tool
def interview_attach_transcript(report: str, talk: dict[str, Any]) -> str:
    """The report, and below it all that the person said."""
    turns = [f"{turn['question']}\n{_quoted(turn['answer'])}" for turn in talk["transcript"]]
    return "\n\n".join([report, f"## In their words\n{_quoted(talk['opening'])}", *turns])


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
