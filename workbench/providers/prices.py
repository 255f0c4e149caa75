"""What tokens cost. A dollar per million tokens is a micro per token."""

import re
from fractions import Fraction

from workbench.definitions.settings import Price, Tier, TokenPrices
from workbench.providers.endpoint import address_of
from workbench.records.model_config import Rates, TokenRates, exact

# Input, output and cache read, as of December 2026.
_TABLE = {
    "haiku-5-5": (0.10, 0.50, 0.01),
    "haiku-4-5": (1, 5, 0.10),
    **dict.fromkeys(("sonnet-5-6", "sonnet-5-5"), (2, 10, 0.10)),
    "sonnet-5": (2, 10, 0.20),
    "sonnet-4-6": (3, 15, 0.30),
    **dict.fromkeys(("opus-5-6", "opus-5-5"), (4, 20, 0.20)),
    **dict.fromkeys(("opus-5", "opus-4-8", "opus-4-7", "opus-4-6", "opus-4-5"), (5, 25, 0.50)),
    "fable-5-2": (8, 40, 0.20),
    "fable-5-1": (10, 50, 0.25),
    "fable-5": (10, 50, 1),
}
_LONG_PROMPTS = {"haiku-5-5": {"tokens": 100_000, "input": 0.50, "output": 2.50, "cache_read": 0.05}}
_WRITE_FACTOR = Fraction(5, 4)
_HOUR_WRITE_FACTOR = 2
_FIRST_GPT_TO_BILL_WRITES = (5, 6)
_CLAUDE_REGIONAL_FACTOR = 1.1


def family(model: str) -> str | None:
    """Return `haiku-4-5` for `claude-haiku-4-5-20251001`, and None for a model that is not Claude."""
    found = re.fullmatch(r"claude-(.+?)(-\d{8})?", model)
    return found[1] if found else None


def rates_of(tier: Tier) -> Rates | None:
    """Return the tier's own prices, or else the known ones of its model, or None if it has neither."""
    price = tier.price or _known_price(tier)
    if price is None:
        return None
    return Rates(
        **dict(_completed(price, tier.model)),
        long_prompt=price.above.tokens if price.above else None,
        above=_completed(price.above, tier.model) if price.above else None,
        regional_factor=_CLAUDE_REGIONAL_FACTOR if family(tier.model) else 1,
        may_be_regional=not (tier.base_url and tier.price),
    )


def _known_price(tier: Tier) -> Price | None:
    name = family(tier.model)
    if name in _TABLE:
        input, output, read = _TABLE[name]
        return Price.model_validate(
            {"input": input, "output": output, "cache_read": read, "above": _LONG_PROMPTS.get(name)}
        )

    from workbench.providers.listed_prices import listed_price

    # An address that is not listed may be a gateway's, which passes on the price of the model's maker.
    maker = "anthropic" if name else tier.provider
    return listed_price(tier.model, url=address_of(tier)) or listed_price(tier.model, vendor=maker)


def _completed(prices: TokenPrices, model: str) -> TokenRates:
    """Work out the cache rates that are left out from the input rate, as the model's maker does."""
    write = (
        float(exact(prices.input) * _WRITE_FACTOR) if family(model) or gpt_bills_cache_writes(model) else prices.input
    )
    hour_write = prices.input * _HOUR_WRITE_FACTOR if family(model) else None
    return TokenRates(
        input=prices.input,
        output=prices.output,
        cache_read=prices.input if prices.cache_read is None else prices.cache_read,
        cache_write=write if prices.cache_write is None else prices.cache_write,
        cache_write_1h=hour_write if prices.cache_write_1h is None else prices.cache_write_1h,
    )


def gpt_bills_cache_writes(model: str) -> bool:
    """Tell whether this is one of OpenAI's models that write to the cache by default, and charge for it."""
    found = re.search(r"\bgpt-(\d)(?:\.(\d+))?\b", model)
    return found is not None and (int(found[1]), int(found[2] or 0)) >= _FIRST_GPT_TO_BILL_WRITES
