"""Holds an answer to its citations."""

import re
from typing import Literal

from course_helper_sections import Section
from pydantic import BaseModel

from workbench import tool

FEWEST_WORDS = 5
PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"")


class Citation(BaseModel):
    section: str
    quote: str


class Answer(BaseModel):
    answer: str | None
    citations: list[Citation]


class Verdict(BaseModel):
    route: Literal["pass", "fail", "unanswered"]
    feedback: str = ""
    reply: str = ""
    cited: str = ""


@tool
def course_helper_check(answer: Answer, sections: list[Section]) -> Verdict:
    """Passes an answer, set out for the student, only if each quote is in the section that it cites."""
    if not (answer.answer or "").strip():
        return Verdict(route="unanswered")
    if not answer.citations:
        return Verdict(route="fail", feedback="The answer cites nothing. Quote the passage that supports it.")
    texts = {section.name: _plain(section.text) for section in sections}
    if faults := [fault for citation in answer.citations if (fault := _fault(citation, texts))]:
        return Verdict(route="fail", feedback="\n".join(faults))
    quotes = [f"> {' '.join(citation.quote.split())}\n> ({citation.section})" for citation in answer.citations]
    cited = "; ".join(dict.fromkeys(citation.section for citation in answer.citations))
    return Verdict(route="pass", reply="\n\n".join([answer.answer, *quotes]), cited=cited)


def _fault(citation: Citation, texts: dict[str, str]) -> str | None:
    quote = _plain(citation.quote)
    if citation.section not in texts:
        return f"You were given no section {citation.section!r}. Cite one of: {'; '.join(texts)}."
    if len(quote.split()) < FEWEST_WORDS:
        return f"{citation.quote!r} is too short to show anything. Quote at least {FEWEST_WORDS} words."
    # Whole words only: "biased" must not be found in "unbiased".
    holders = [name for name, text in texts.items() if re.search(rf"(?<!\w){re.escape(quote)}(?!\w)", text)]
    if citation.section in holders:
        return None
    advice = f"It is in {holders[0]!r}." if holders else "Copy a passage word for word, or drop the claim."
    return f"{citation.quote!r} is not in {citation.section!r}. {advice}"


def _plain(text: str) -> str:
    """Line breaks, capitals and curly quotes do not make a quotation false."""
    return " ".join(text.translate(PLAIN_MARKS).casefold().split())
