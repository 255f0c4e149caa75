"""What a run keeps of each model that it calls: the settings, prompt and tools, and the price of tokens."""

import math
from fractions import Fraction
from functools import cache

from workbench.definitions.fields import Effort, Model
from workbench.records.messages import ToolSpec
from workbench.records.results import Usage
from workbench.values import JsonObject


class Rates(Model):
    """Prices in dollars for a million tokens, which is micros for one token."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    long_prompt: int | None = None
    long_prompt_factor: int = 1
    """What every price is multiplied by when the prompt has more than `long_prompt` tokens."""

    def cost(self, usage: Usage) -> int:
        """Return the cost of this usage in micros, rounded up."""
        micros = (
            usage.input_tokens * exact(self.input)
            + usage.output_tokens * exact(self.output)
            + usage.cache_read_tokens * exact(self.cache_read)
            + usage.cache_write_tokens * exact(self.cache_write)
        )
        return math.ceil(micros * self._factor(usage.total - usage.output_tokens))

    def dearest(self, input_tokens: int) -> tuple[Fraction, Fraction]:
        """Return the most that an input token and an output token can cost, with a prompt of up to that size."""
        factor = self._factor(input_tokens)
        return exact(max(self.input, self.cache_read, self.cache_write)) * factor, exact(self.output) * factor

    def _factor(self, prompt_tokens: int) -> int:
        return self.long_prompt_factor if self.long_prompt and prompt_tokens > self.long_prompt else 1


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
    model: str
    max_output_tokens: int
    thinking: bool
    effort: Effort | None
    rates: Rates | None
    system: str
    tools: list[ToolSpec]
    output_schema: JsonObject | None
