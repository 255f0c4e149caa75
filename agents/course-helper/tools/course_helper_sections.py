"""Finds the sections of the course that share the most telling words with a question."""

import math
import re
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from workbench import tool

COURSE = Path(__file__).parents[1] / "data" / "course"
FILLER = re.compile(
    r"an?|about|and|are|as|at|be|by|can|do|does|for|from|how|i|if|in|is|it|me|my|not|of|on|or|should|than|that|the"
    r"|this|to|we|what|when|where|which|who|why|with|you"
)


class Section(BaseModel):
    name: str
    text: str


@tool
def course_helper_find(question: str, limit: int = 3) -> list[Section]:
    """The sections of the course that best match a question, the best first."""
    sections = _sections()
    # The heading counts for more than the text, and a rare word for more than a common one.
    counts = [Counter(_terms(section.name) * 3 + _terms(section.text)) for section in sections]
    spread = Counter(term for count in counts for term in count)
    weights = {term: math.log(1 + len(sections) / spread[term]) for term in _terms(question) if term in spread}
    scores = [sum(weight * math.log(1 + count[term]) for term, weight in weights.items()) for count in counts]
    ranked = sorted(zip(scores, sections, strict=True), key=lambda pair: -pair[0])
    return [section for score, section in ranked[:limit] if score > 0]


@tool
def course_helper_admit(sections: list[Section]) -> str:
    """Tells the student that there is no answer to give, and where to look."""
    if sections:
        lead, places = "These sections come closest", [section.name for section in sections]
    else:
        lead, places = "No section uses your words. These are the chapters", list(_chapters())
    listed = "\n".join(f"- {place}" for place in places)
    return (
        f"I don't know: I have no answer that I can back with the course notes. {lead}:\n\n{listed}\n\n"
        "If they do not help, ask your teacher."
    )


def _chapters() -> dict[str, str]:
    files = sorted(COURSE.rglob("*.md"))
    return {file.relative_to(COURSE).as_posix(): file.read_text("utf-8-sig") for file in files}


def _sections() -> list[Section]:
    found = []
    for chapter, text in _chapters().items():
        opening, *parts = re.split(r"^## +(.+)$", text, flags=re.MULTILINE)
        if re.search(r"^[^#\s]", opening, re.MULTILINE):
            found.append(Section(name=chapter, text=opening.strip()))
        for heading, body in zip(parts[::2], parts[1::2], strict=True):
            found.append(Section(name=f"{chapter} > {heading.strip()}", text=body.strip()))
    return found


def _terms(text: str) -> list[str]:
    """Words cut to a rough stem, so that "samples" finds "sampling"."""
    words = re.findall(r"\w\w+", text.casefold())
    return [re.sub(r"(?<=...)(ies|ing|e[sd]?|[sy])$", "", word) for word in words if not FILLER.fullmatch(word)]
