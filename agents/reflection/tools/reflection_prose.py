import re
from pathlib import Path

from workbench import tool

STOCK_PHRASES = Path(__file__).parents[1] / "data" / "stock-phrases.txt"
LONGEST_SENTENCE_WORDS = 35

# Square brackets that are not a Markdown link, a footnote or a tick box.
BLANK = re.compile(r"\[[A-Za-z][^\]\n]+\](?!\()|\b(?:TODO|TBD|XXX)\b")
SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s+|\n\s*\n|\n\s*[-*#]")


@tool
def reflection_check_prose(draft: str) -> str | None:
    """Objects to stock phrases, blanks left to fill in, and very long sentences."""
    if not draft.strip():
        return "The draft is empty."
    words = " ".join(draft.split())
    faults = [
        f'"{phrase}" is a stock phrase. Say it plainly, or cut it.'
        for phrase in filter(None, STOCK_PHRASES.read_text("utf-8").splitlines())
        if re.search(rf"\b{re.escape(phrase)}\b", words, re.IGNORECASE)
    ]
    faults += [f"{blank} is a blank. Write around what you do not know." for blank in BLANK.findall(draft)]
    faults += [
        f'The sentence that starts "{" ".join(sentence[:5])}" has {len(sentence)} words. Split it.'
        for sentence in map(str.split, SENTENCE_END.split(draft))
        if len(sentence) > LONGEST_SENTENCE_WORDS
    ]
    return "\n".join(faults) or None
