"""A model step's wait at its provider's gate, and how that wait shows in the run."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from workbench.engine.scope import Scope
from workbench.providers.gate import NOTICEABLE_SECONDS, Caller, Gate
from workbench.providers.pacing import Hold
from workbench.records.model_config import ModelConfig

_REASONS = {
    Hold.RATE_LIMIT: "{model} is rate limited",
    Hold.OVERLOAD: "{model} is overloaded",
    Hold.CONCURRENCY: "the tier {tier} is at its concurrency",
    Hold.REQUESTS_PER_MINUTE: "the tier {tier} is at its requests_per_minute",
    Hold.CROWD: "other calls of {model} are ahead",
}


def caller_for(scope: Scope, config: ModelConfig) -> Caller:
    """Return what takes this step's call through the gate. The tier's limits are today's, not the plan's."""
    if scope.run.plan.scripted:
        return Caller(Gate(), patience=math.inf)  # No provider is called, so the call shares no gate.
    environment = scope.run.environment
    tier = environment.catalog.settings.models[config.tier]
    return Caller(environment.gates.get(tier, config.model), tier.patience)


async def wait_for_turn(scope: Scope, caller: Caller, config: ModelConfig) -> None:
    """Wait until the call may be tried, and record why if that takes a while. Raises OutOfPatience or Halted."""
    stopped_clocks = ExitStack()
    is_noticed = False

    def on_wait(hold: Hold) -> None:
        nonlocal is_noticed
        scope.raise_if_halted()
        if not is_noticed:
            is_noticed = True
            stopped_clocks.enter_context(scope.activity.waiting_for_provider(frees_place=caller.is_stuck))
        _show(scope, _REASONS[hold].format(model=config.model, tier=config.tier))

    with stopped_clocks:
        await caller.wait_for_turn(on_wait)
    scope.raise_if_halted()


@contextmanager
def trying(scope: Scope, caller: Caller) -> Iterator[None]:
    """Count the block as one try.

    The step shows as waiting until the try has lasted a moment. So an outage is one wait in the journal, however many
    tries are turned away during it.
    """
    timer = asyncio.get_running_loop().call_later(NOTICEABLE_SECONDS, _show, scope, None)
    try:
        with caller.trying():
            yield
    finally:
        timer.cancel()


def _show(scope: Scope, reason: str | None) -> None:
    if scope.step.detail.get("waiting") != reason:
        scope.note(waiting=reason)
