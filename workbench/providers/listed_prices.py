"""Prices of the models that our own table lacks, from the data that comes with `genai-prices`. It is slow to load."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from workbench.definitions.settings import Price

_KEYS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


def listed_price(model: str, *, url: str | None = None, vendor: str | None = None) -> Price | None:
    """Return today's price of the model, as sold at that address or else by that vendor. None if it has none."""
    try:
        _, listed = get_snapshot().find_provider_model(model, None, vendor, url)
    except LookupError:
        return None
    prices = _dearest_today(listed)
    usual: dict[str, float] = {}
    highest: dict[str, float] = {}
    thresholds: list[int] = []
    for key in _KEYS:
        rate = getattr(prices, f"{key}_mtok")
        if rate is None:
            continue
        usual[key] = float(_usual(rate))
        highest[key] = usual[key]
        if isinstance(rate, TieredPrices) and rate.tiers:
            # Of several steps, the first threshold with the highest rate never counts too little.
            highest[key] = float(max(tier.price for tier in rate.tiers))
            thresholds.append(rate.tiers[0].start)
    if not usual.keys() >= {"input", "output"}:
        return None
    above = {"tokens": min(thresholds), **highest} if thresholds else None
    return Price.model_validate({**usual, "above": above})


def _dearest_today(model: ModelInfo) -> ModelPrice:
    """Return the highest prices of the coming day. Some vary by the hour, but a run keeps one set."""
    now = datetime.now(UTC)
    by_hour = [model.get_prices(now + timedelta(hours=hours)) for hours in range(24)]
    return max(by_hour, key=lambda prices: _usual(prices.output_mtok or Decimal(0)))


def _usual(rate: Decimal | TieredPrices) -> Decimal:
    return rate.base if isinstance(rate, TieredPrices) else rate
