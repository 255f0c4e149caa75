"""What a run keeps of each model that it calls: the settings, prompt and tools, and the price of tokens."""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from workbench.definitions.fields import Effort, Model
from workbench.definitions.settings import OpenAIApi
from workbench.records.messages import ToolSpec
from workbench.records.results import Usage
from workbench.values import JsonObject


class Billing(NamedTuple):
    """What a provider said of one call, besides its counts, that bears on the cost."""

    hour_write_tokens: int = 0
    """How many of the tokens written to the cache are kept for an hour, and not for minutes."""
    regional: bool = False
    """The call was served in a region that costs more."""
    waived: bool = False
    """The provider does not bill the call."""


class TokenRates(Model):
    """Prices in dollars for a million tokens, which is micros for one token."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float | None = None


class Rates(TokenRates):
    """What a model's tokens cost. Each default is what the runs that were stored without that field were charged."""

    long_prompt: int | None = None
    long_prompt_factor: int = 1
    """What every price is multiplied by when the prompt has more than `long_prompt` tokens."""
    above: TokenRates | None = None
    """The prices that then take the place of the usual ones."""
    regional_factor: float = 1
    """What the cost is multiplied by if the call is served in a region that costs more."""
    may_be_regional: bool = False
    """That may be the account's default, which shows only after a call, so every call reserves for it."""

    def cost(self, usage: Usage, billing: Billing) -> int:
        """Return the cost of one call in micros, rounded up."""
        if billing.waived:
            return 0
        rates, factor = self._for_prompt(usage.total - usage.output_tokens, regional=billing.regional)
        hour_writes = min(billing.hour_write_tokens, usage.cache_write_tokens)
        micros = (
            usage.input_tokens * exact(rates.input)
            + usage.output_tokens * exact(rates.output)
            + usage.cache_read_tokens * exact(rates.cache_read)
            + (usage.cache_write_tokens - hour_writes) * exact(rates.cache_write)
            + hour_writes * exact(rates.cache_write if rates.cache_write_1h is None else rates.cache_write_1h)
        )
        return math.ceil(micros * factor)

    def dearest(self, input_tokens: int, *, regional: bool) -> tuple[Fraction, Fraction]:
        """Return the most that an input token and an output token can cost, with a prompt of up to that size.

        No call asks for the cache to be kept for an hour, so that rate is left out.
        """
        rates, factor = self._for_prompt(input_tokens, regional=regional)
        return exact(max(rates.input, rates.cache_read, rates.cache_write)) * factor, exact(rates.output) * factor

    def _for_prompt(self, tokens: int, *, regional: bool) -> tuple[TokenRates, Fraction]:
        """Return the prices for a prompt of this size, and what to multiply them by."""
        factor = exact(self.regional_factor if regional else 1)
        if self.long_prompt and tokens > self.long_prompt:
            return self.above or self, factor * self.long_prompt_factor
        return self, factor


@cache
def exact(rate: float) -> Fraction:
    """Return a rate as the decimal that was written, so that sums have no rounding error."""
    return Fraction(str(rate))


class ModelConfig(Model):
    """Everything about a model call that stays the same from turn to turn. A run keeps it."""

    name: str
    """The agent or interview tool that makes the calls, or `AGENT/judge`."""
    tier: str
    provider: str
    api: OpenAIApi = "chat"
    """Only the provider `openai` has a choice. The default is what the runs that were stored without it use."""
    model: str
    max_output_tokens: int
    thinking: bool
    effort: Effort | None
    rates: Rates | None
    system: str
    tools: list[ToolSpec]
    output_schema: JsonObject | None
    prompt_cache: bool = True
