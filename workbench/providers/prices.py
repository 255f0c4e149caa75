"""What tokens cost. A dollar per million tokens is a micro per token."""

import re
from fractions import Fraction

from workbench.definitions.settings import Tier
from workbench.records.model_config import Rates, exact

# Input, output, cache read and five-minute cache write, as of December 2026.
_TABLE = {
    "haiku-5-5": (0.10, 0.50, 0.01, 0.125),
    "haiku-4-5": (1, 5, 0.10, 1.25),
    **dict.fromkeys(("sonnet-5-6", "sonnet-5-5"), (2, 10, 0.10, 2.50)),
    "sonnet-5": (2, 10, 0.20, 2.50),
    "sonnet-4-6": (3, 15, 0.30, 3.75),
    **dict.fromkeys(("opus-5-6", "opus-5-5"), (4, 20, 0.20, 5)),
    **dict.fromkeys(("opus-5", "opus-4-8", "opus-4-7", "opus-4-6", "opus-4-5"), (5, 25, 0.50, 6.25)),
    "fable-5-2": (8, 40, 0.20, 10),
    "fable-5-1": (10, 50, 0.25, 12.50),
    "fable-5": (10, 50, 1, 12.50),
}
_CLAUDE_WRITE_FACTOR = Fraction(5, 4)
# Above this many prompt tokens, every rate is multiplied.
_LONG_PROMPTS = {"haiku-5-5": (100_000, 5)}


def family(model: str) -> str | None:
    """Return `haiku-4-5` for `claude-haiku-4-5-20251001`, and None for a model that is not Claude."""
    found = re.fullmatch(r"claude-(.+?)(-\d{8})?", model)
    return found[1] if found else None


def rates_of(tier: Tier) -> Rates | None:
    """Return the tier's own prices, or else the known ones of its model, or None if it has neither."""
    if price := tier.price:
        usual_write = float(exact(price.input) * _CLAUDE_WRITE_FACTOR) if family(tier.model) else price.input
        read = price.input if price.cache_read is None else price.cache_read
        write = usual_write if price.cache_write is None else price.cache_write
        return Rates(input=price.input, output=price.output, cache_read=read, cache_write=write)
    name = family(tier.model) or ""
    if name not in _TABLE:
        return None
    input, output, read, write = _TABLE[name]
    long_prompt, factor = _LONG_PROMPTS.get(name, (None, 1))
    return Rates(
        input=input,
        output=output,
        cache_read=read,
        cache_write=write,
        long_prompt=long_prompt,
        long_prompt_factor=factor,
    )
