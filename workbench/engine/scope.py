"""What a step can see and do. A scope is handed down the tree, and can only narrow on the way."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias, Unpack

from workbench.engine.activity import Activity, Signal
from workbench.engine.environment import Environment
from workbench.engine.failures import Failure, Halted
from workbench.engine.ledger import Account
from workbench.providers.pool import TierProviders
from workbench.records import events
from workbench.records.payloads import StepDetail
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import Ending, Step, child_path
from workbench.store.log import RunLog
from workbench.store.protocol import Store
from workbench.tools.builtin.paths import Narrowing, PathPolicy
from workbench.values import Json, JsonObject


class Call(NamedTuple):
    path: str
    kind: str
    name: str
    input: Json
    node: str | None = None
    handled: bool = False
    """The caller deals with this step's failure."""
    retries: int = 0
    timeout: float | None = None
    budget_micros: int | None = None
    detail: JsonObject | None = None
    conclude: Callable[[Json | Failure], JsonObject] | JsonObject | None = None
    """More detail to record with the step's output or handled failure, or what gives it and may fail an output."""

    def conclusion(self, outcome: Json | Failure) -> JsonObject:
        detail = self.conclude(outcome) if callable(self.conclude) else self.conclude
        return {"detail": detail} if detail else {}


Body: TypeAlias = Callable[["Scope", Json], Awaitable[Json]]
"""The work of a step: from its scope and input to its output."""
Interceptor: TypeAlias = Callable[["Scope", Call, Body], Awaitable[tuple["Scope", Call, Body]]]
"""Sees each step that is about to run, and may change its scope, its call or its work."""
Dispatcher: TypeAlias = Callable[["Scope", Call, list[Json] | None], Awaitable[Json]]
"""Runs the agent, graph or tool that a call names."""


@dataclass
class Run:
    """What all the steps of one run share while this process has it."""

    log: RunLog
    store: Store
    plan: Plan
    environment: Environment
    providers: TierProviders
    dispatch: Dispatcher
    interceptors: list[Interceptor]
    original: RunState | None = None
    """The run that this one is a fork of."""
    stopping: bool = False
    """Its tasks are being cancelled, which takes a moment to reach the deepest."""
    recursions: int = 0
    parked: set[Signal] = field(default_factory=set)
    """Steps that wait for a person, or for a step that does."""
    asking: dict[str, Signal] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Of the definitions below each name that is cached."""
    attention: asyncio.Event = field(default_factory=asyncio.Event)
    """Set to make the run's driver look at it again."""
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    """Set and replaced whenever a reservation is settled."""

    @property
    def state(self) -> RunState:
        return self.log.state

    @property
    def person(self) -> str:
        return str(self.log.state.header["person"])

    def halt(self, path: str, ending: Ending) -> None:
        """Let nothing new start below the step at `path`, which will end this way."""
        self.log.append(events.StepHalted, path, {"status": ending.status.value, "error": ending.error.to_dict()})
        self.wake_parked()

    def announce_settlement(self) -> None:
        self.settled.set()
        self.settled = asyncio.Event()

    def wake_parked(self) -> None:
        for signal in self.parked:
            signal.wake()


class Scope(NamedTuple):
    run: Run
    activity: Activity
    path: str | None = None
    catchers: tuple[str, ...] = ()
    """The steps from the root down to here at which a failure stops rising."""
    accounts: tuple[Account, ...] = ()
    via: tuple[str, ...] = ()
    role_limits: tuple[tuple[str, frozenset[str]], ...] = ()
    """Each agent on the way here that lists roles, with those roles."""
    approval: str = "none"
    depth: int | None = None
    """Levels of delegation left; None until an agent with delegates sets it."""
    narrowings: tuple[Narrowing, ...] = ()
    subfolder: str = ""
    """Of the run's output folder."""
    memory: str | None = None
    memory_read_only: bool = False
    caching: bool = False
    copying: bool = False
    """In a fork: nothing here depends on the step that was changed, so the original's results may stand."""
    input: Json = None
    """Of the agent or node that is being served."""

    @property
    def here(self) -> str:
        assert self.path is not None
        return self.path

    @property
    def step(self) -> Step:
        return self.run.log.state.steps[self.here]

    @property
    def output_dir(self) -> Path:
        return self.run.environment.home / "output" / self.run.state.run_id / self.subfolder

    @property
    def walls(self) -> PathPolicy:
        return self.run.environment.walls(self.output_dir, self.narrowings)

    def at(self, path: str, catchers: tuple[str, ...]) -> "Scope":
        return Scope._make((*self[:2], path, catchers, *self[4:]))  # as `_replace`, which is slow for every step

    def serving(self, input: Json) -> "Scope":
        return Scope._make((*self[:-1], input))

    def child(self, name: str, number: int = 1) -> str:
        return child_path(self.here, name, number)

    def names(self, input: Json) -> JsonObject:
        """What an expression of the agent with this input can read."""
        return {"input": input, "run": {"input": input, "id": self.run.state.run_id, "person": self.run.person}}

    def capped(self, kind: str, limit: int, spent: int) -> "Scope":
        account = Account(kind, self.step.name, self.catchers[-1], limit, spent)
        return self._replace(accounts=(*self.accounts, account))

    async def invoke(self, call: Call, cache_key: list[Json] | None = None) -> Json:
        """Call an agent, a graph or a tool as a step below this one. `cache_key`, if given, asks for caching."""
        return await self.run.dispatch(self, call, cache_key)

    def note(self, **detail: Unpack[StepDetail]) -> None:
        """Record something about this step that must read the same after a resume."""
        self.run.log.append(events.StepNoted, self.here, detail)

    def check(self) -> None:
        if self.run.stopping:
            raise asyncio.CancelledError
        halted = self.run.log.state.halted
        if halted and any(path in halted for path in self.catchers):
            raise Halted

    def fail(self, failure: Failure) -> None:
        """Halt everything that this failure will end, without waiting for it to rise."""
        if failure.caught_at is None:
            failure.caught_at = self.catchers[-1]
        if failure.caught_at not in self.run.state.halted:
            self.run.halt(failure.caught_at, failure.ending)

    async def park(self, signal: Signal) -> None:
        """Wait without keeping the run alive. The caller must look again at what it waits for."""
        self.check()
        self.run.parked.add(signal)
        try:
            await signal.wait()
        finally:
            self.run.parked.discard(signal)
