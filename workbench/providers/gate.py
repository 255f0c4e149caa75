"""The line in which all the runs of a process wait for a provider. `pacing.py` decides when the next may go."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from random import Random

from workbench.definitions.settings import Tier
from workbench.providers.base import ModelError
from workbench.providers.faults import Fault
from workbench.providers.pacing import Hold, Pace, pause_after

NOTICEABLE_SECONDS = 1.0
"""A shorter wait is not worth showing. A waiting call also looks up this often, to see if it is still wanted."""
_STUCK_SECONDS = 30


class OutOfPatience(Exception):
    """The provider has turned every call away for as long as the tier allows. The message is its last answer."""


class Gate:
    """Lets calls through to one provider, in the order in which they came. It goes by the event loop's clock."""

    def __init__(
        self, concurrency: int | None = None, requests_per_minute: float | None = None, random: Random | None = None
    ) -> None:
        self.random = random or Random()
        self.pace = Pace(concurrency, requests_per_minute, self.random)
        self.last_success = -math.inf
        self.last_refusal = ""
        self.may_call_one_stuck = True
        """A call has succeeded since the last was found stuck. So an outage makes only one count as such."""
        self.line: deque[asyncio.Event] = deque()
        """Each waiting call, as the event that wakes it."""

    def wake_first(self) -> None:
        """Make the call at the head of the line look again at whether it may start."""
        if self.line:
            self.line[0].set()


class Gates:
    """Keeps a gate for each model of each server and key, which is how vendors count their limits."""

    def __init__(self) -> None:
        self._gates: dict[Hashable, Gate] = {}

    def get(self, tier: Tier, model: str) -> Gate:
        """Return the gate for calls of `model` on this tier. Tiers with other ceilings have other gates."""
        key = (tier.provider, tier.base_url, tier.api_key_env, model, tier.concurrency, tier.requests_per_minute)
        if key not in self._gates:
            self._gates[key] = Gate(tier.concurrency, tier.requests_per_minute)
        return self._gates[key]


class Caller:
    """Takes one model call through a gate, as many times as it is tried."""

    def __init__(self, gate: Gate, patience: float) -> None:
        self.patience = patience
        self.refusals = 0
        self.pause = 0.0
        """The seconds for which the call stays out of the line after its latest refusal."""
        self.is_stuck = False
        """A rate limit keeps refusing this call, perhaps for its size alone, so other work should go on without it."""
        self._gate = gate
        self._clock = asyncio.get_running_loop().time
        self._back_at = -math.inf
        self._held_since = math.inf
        self._first_refused_at = math.inf
        self._last_refused_at = math.inf

    async def wait_for_turn(self, on_wait: Callable[[Hold], None]) -> None:
        """Return when a try may start, which it must then do without an `await` in between. Raises OutOfPatience.

        `on_wait` is called now and then during a noticeable wait, and may end the wait by raising.
        """
        gate = self._gate
        began = self._clock()
        woken = asyncio.Event()

        async def rest(seconds: float) -> None:
            now = self._clock()
            patience_left = self._patience_left(now)
            if patience_left <= 0:
                raise OutOfPatience(gate.last_refusal)
            is_long = any(NOTICEABLE_SECONDS <= least < math.inf for least in (seconds, gate.pace.delay(now)))
            if is_long or now - began >= NOTICEABLE_SECONDS:
                on_wait(gate.pace.hold(now))
            woken.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, patience_left, NOTICEABLE_SECONDS)):
                    await woken.wait()

        # A call that is refused again and again, while others pass, must not keep pausing them.
        while (seconds := self._back_at - self._clock()) > 0:
            await rest(seconds)
        gate.line.append(woken)
        try:
            while gate.line[0] is not woken:
                await rest(math.inf)
            while (seconds := gate.pace.delay(self._clock())) > 0:
                await rest(seconds)
        finally:
            gate.line.remove(woken)
            gate.wake_first()

    @contextmanager
    def trying(self) -> Iterator[None]:
        """Count the block as one try, and tell the gate how it ended."""
        gate = self._gate
        number = gate.pace.start(self._clock())
        try:
            yield
        except ModelError as error:
            if error.fault.is_waited_out:
                self._take_refusal(number, error)
            raise
        else:
            gate.last_success = self._clock()
            gate.may_call_one_stuck = True
        finally:
            gate.pace.finish()
            gate.wake_first()

    def _take_refusal(self, number: int, error: ModelError) -> None:
        now = self._clock()
        self.refusals += 1
        self._gate.last_refusal = str(error)
        # One absurd header must not close the gate for the rest of the process's life.
        retry_after = None if error.retry_after is None else min(error.retry_after, self.patience)
        self.pause = pause_after(self.refusals, retry_after, self._gate.random)
        self._back_at = now + self.pause
        self._first_refused_at = min(self._first_refused_at, now)
        has_lasted = error.fault is Fault.RATE_LIMIT and now - self._first_refused_at >= _STUCK_SECONDS
        if has_lasted and not self.is_stuck and self._gate.may_call_one_stuck:
            self.is_stuck = True
            self._gate.may_call_one_stuck = False
        # If others pass meanwhile, so lasting a refusal is about this call, and is no reason to hold them back.
        if not (has_lasted and self._gate.last_success > self._last_refused_at):
            self._gate.pace.refused(now, number, error.fault, retry_after)
        self._last_refused_at = now

    def _patience_left(self, now: float) -> float:
        """Return how much longer the call may wait. It never gives up while it only waits behind other calls."""
        if now >= self._back_at and not self._gate.pace.is_paused(now):
            return math.inf
        self._held_since = min(self._held_since, now)
        return max(self._held_since, self._gate.last_success) + self.patience - now
