from pathlib import Path

from workbench import tool

RULES = Path(__file__).parents[1] / "data" / "rules.md"
SHORTEST_QUOTE_WORDS = 5


@tool
def debate_check_quote(opinion: dict[str, str]) -> str | None:
    """Objects to an opinion unless it rests on words that are really in the rules."""
    quote = _plain(opinion["quote"])
    if not quote and opinion["verdict"] == "unclear":
        return None
    if len(quote.split()) < SHORTEST_QUOTE_WORDS:
        return "Quote the whole sentence of the rules that decides this."
    if quote not in _plain(RULES.read_text("utf-8")):
        return f"The rules do not say {opinion['quote']!r}. Copy the sentence exactly, and decide again from that."
    return None


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
