"""How many tokens fit in a model's context: what is known of it, and what a server says when it refuses a prompt."""

import re

from workbench.providers.prices import family

_KNOWN = dict.fromkeys(("haiku-5-5", "sonnet-5-6", "opus-5-6"), 1_000_000)
_SMALLEST_WINDOW = 256
_TOKENS = r"(\d[\d,]{2,12})"
_STATED = re.compile(
    rf"> {_TOKENS} maximum"  # Anthropic
    rf"|context limit: [\d +]+> {_TOKENS}"  # Anthropic, counting the output too
    rf"|(?:context|prompt|model) (?:length|size|window)(?: is| of)?(?: only)? \(?{_TOKENS}"  # OpenAI, vLLM, llama.cpp
    rf"|{_TOKENS} maximum context length"  # Mistral
    rf"|\(TPM\): Limit {_TOKENS}"  # OpenAI and Groq, where a minute's tokens are fewer than the window's
    rf"|(?:tokens allowed \(|limit of ){_TOKENS}",  # Gemini, OpenAI
    re.IGNORECASE,
)


def known_window(model: str) -> int | None:
    """Return the window of a model of the built-in tiers, or None for any other."""
    return _KNOWN.get(family(model) or "")


def stated_window(refusal: str) -> int | None:
    """Return the window that a server names in refusing a prompt as too long, if it names one."""
    found = _STATED.search(refusal)
    if found is None:
        return None
    digits = next(group for group in found.groups() if group)
    window = int(digits.replace(",", ""))
    return window if window >= _SMALLEST_WINDOW else None
