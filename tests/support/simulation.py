"""The real gate between simulated batches and a simulated provider, in virtual time."""

import asyncio
import selectors
from random import Random

from workbench.providers.base import ModelError
from workbench.providers.faults import Fault
from workbench.providers.gate import Caller, Gate, OutOfPatience

LATENCY = 2
ROUND_TRIP = 0.1


class SkippingSelector(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for ever"
        self.now += timeout + 1e-9
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock jumps to the next timer."""

    def __init__(self):
        self.skipping = SkippingSelector()
        super().__init__(self.skipping)

    def time(self):
        return self.skipping.now


class Simulation:
    def __init__(self, limit, seed=0, patience=600, **ceilings):
        self.limit = limit
        self.random = Random(seed)
        self.gate = Gate(**ceilings, random=self.random)
        self.patience = patience
        self.loop = VirtualLoop()
        self.callers = []
        self.accepted = []
        self.refused = []
        self.gave_up = []
        self.holds = set()
        self.in_flight = 0
        self.most_in_flight = 0

    def run(self, *work):
        """Return the time at which all the work is done."""

        async def together():
            await asyncio.gather(*work)
            return self.loop.time()

        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            return runner.run(together())

    async def batch(self, items, workers=8, after=0):
        left = iter(range(items))

        async def work():
            for _ in left:
                await self.call()

        await asyncio.sleep(after)
        await asyncio.gather(*(work() for _ in range(workers)))

    async def call(self, limit=None):
        caller = Caller(self.gate, self.patience)
        self.callers.append(caller)
        while True:
            try:
                await caller.wait_for_turn(self.holds.add)
                with caller.trying():
                    return await self.answer(limit or self.limit)
            except ModelError:
                continue
            except OutOfPatience:
                return self.gave_up.append(self.loop.time())

    async def answer(self, limit):
        now = self.loop.time()
        if refusal := limit.refusal(now):
            self.refused.append(now)
            await asyncio.sleep(ROUND_TRIP)
            fault = Fault.RATE_LIMIT if refusal.status == 429 else Fault.OVERLOAD
            raise ModelError("refused", fault, retry_after=refusal.retry_after)
        self.accepted.append(now)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(LATENCY * self.random.uniform(0.5, 1.5))
        self.in_flight -= 1
