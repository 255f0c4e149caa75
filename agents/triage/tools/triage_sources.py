"""Holds a reply to the help pages that were read for it."""

import re
from dataclasses import dataclass
from typing import Literal

from workbench import ToolContext, tool

# A page's name or title, or a word or two from it, shows nothing.
FEWEST_QUOTED_WORDS = 6
QUOTATION = re.compile(r"(?:^ *>.*\n?)+", re.MULTILINE)
QUOTE_MARK = re.compile(r"^ *>", re.MULTILINE)
LIST_MARK = re.compile(r"^ *\d+[.)] ", re.MULTILINE)
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass
class Verdict:
    route: Literal["pass", "fail"]
    feedback: str


@tool
def triage_check_reply(reply: str, message: str, context: ToolContext) -> Verdict:
    """Passes a reply only if it quotes a help page that was read in this run, and gives no number of its own."""
    # These come from the run's own record, so nothing that the model claims can add to them.
    pages = [call.output for call in context.calls("triage-read-help")]
    if not pages:
        return Verdict("fail", "No help page was read. Search the help docs, read the page that matches, and quote it.")

    quotes = [QUOTE_MARK.sub("", quotation) for quotation in QUOTATION.findall(reply)]
    faults = [fault for quote in quotes if (fault := _quote_fault(quote, pages))]
    if not quotes:
        faults.append("The reply quotes no help page. Put the sentence that it rests on in a line that starts with >.")
    known = NUMBER.findall(" ".join([*pages, message]))
    faults += [
        f"The number {number} is in no page that was read. Give figures as the page does, or leave them out."
        for number in dict.fromkeys(NUMBER.findall(LIST_MARK.sub("", reply)))
        if number not in known
    ]
    return Verdict("fail" if faults else "pass", "\n".join(faults))


def _quote_fault(quote: str, pages: list[str]) -> str | None:
    shown = " ".join(quote.split())
    if len(_words(quote).split()) < FEWEST_QUOTED_WORDS:
        return f"{shown!r} is too short to show anything. Quote a whole sentence."
    if not any(f" {_words(quote)} " in f" {_words(page)} " for page in pages):
        return f"No page that was read says {shown!r}. Copy a sentence word for word."
    return None


def _words(text: str) -> str:
    """Line breaks, capitals and punctuation do not make a quotation false."""
    return " ".join(re.findall(r"\w+", text.casefold()))
