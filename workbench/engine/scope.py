"""What a step can see and do. A scope is handed down the tree, and can only narrow on the way."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias, Unpack

from workbench.engine.activity import Activity, Signal
from workbench.engine.environment import Environment
from workbench.engine.failures import Failure, Halted
from workbench.engine.ledger import Account, CapKind
from workbench.providers.pool import TierProviders
from workbench.records import events
from workbench.records.attachments import info_of
from workbench.records.enums import StepKind
from workbench.records.past import PastCall
from workbench.records.payloads import StepDetail
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Ending, Step, child_path
from workbench.store.log import RunLog
from workbench.store.protocol import Store
from workbench.tools.builtin.paths import Narrowing, PathPolicy
from workbench.values import Json, JsonObject

Approval: TypeAlias = Literal["none", "acts", "all"]
"""Which tool calls a person must approve: none, those with side effects, or all."""


class StepCall(NamedTuple):
    """A request to run one step."""

    path: str
    kind: StepKind
    name: str
    input: Json
    node: str | None = None
    """The node's id, if the step is a node of a graph."""
    handled: bool = False
    """The caller deals with this step's failure."""
    retries: int = 0
    timeout: float | None = None
    budget_micros: int | None = None
    detail: StepDetail | None = None
    """Detail to record with the step's start."""
    conclude: Callable[[Json | Failure], StepDetail] | StepDetail | None = None
    """Detail to record with the step's end, or a function that makes it from the output or the handled failure.

    The function may fail a step that has an output, by raising Failure.
    """

    def conclusion(self, outcome: Json | Failure) -> StepDetail | None:
        """Return the detail to record with this outcome."""
        if callable(self.conclude):
            return self.conclude(outcome)
        return self.conclude


Body: TypeAlias = Callable[["Scope", Json], Awaitable[Json]]
"""The work of a step: from its scope and input to its output."""
Interceptor: TypeAlias = Callable[["Scope", StepCall, Body], Awaitable[tuple["Scope", StepCall, Body]]]
"""Sees each step that is about to run, and may change its scope, its call or its work."""
Dispatcher: TypeAlias = Callable[["Scope", StepCall, list[Json] | None], Awaitable[Json]]
"""Runs the agent, graph or tool that a call names."""


class Neighbours(NamedTuple):
    """How a run waits for other runs. The process that has it provides this."""

    making_way_for: Callable[[str], AbstractAsyncContextManager[None]]
    """Lets others have this run's place while it waits for the run with that id. The block's end waits for a place."""
    until_turn_ends: Callable[[str, str], Awaitable[None]]
    """Returns when the step with that run id and path may no longer be ahead in its conversation."""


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
    neighbours: Neighbours = field(init=False)
    original: RunState | None = None
    """The run that this one is a fork of."""
    past: PastCall | None = None
    """The call that this run repeats, if it is a backtest's."""
    stopping: bool = False
    """Its tasks are being cancelled, which takes a moment to reach the deepest."""
    recursions: int = 0
    """How many agents are now running below a call of themselves."""
    parked: set[Signal] = field(default_factory=set)
    """Steps that wait for a person, or for a step that does."""
    asking: dict[str, Signal] = field(default_factory=dict)
    """The step that waits for each open question, by the question's token."""
    deadlines: list[tuple[int, str]] = field(default_factory=list)
    """A heap of each question's deadline with its token. Those of closed questions leave as they come to the top."""
    dormant: dict[str, list[str]] = field(default_factory=dict)
    """After a pause: the open questions at or below each step. Until one closes, that step can do nothing new."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    """For each cached agent or tool, a digest of the definitions that it can reach."""
    regional_tiers: set[str] = field(default_factory=set)
    """The tiers on which a call has been billed at regional rates."""
    attention: asyncio.Event = field(default_factory=asyncio.Event)
    """Set to make the run's driver look at it again."""
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    """Set and replaced whenever a reservation is settled."""

    @property
    def state(self) -> RunState:
        """The fold of the run's events so far."""
        return self.log.state

    @property
    def person(self) -> str:
        """The person who started the run."""
        return self.log.state.header["person"]

    def halt(self, path: str, ending: Ending) -> None:
        """Let nothing new start below the step at `path`, which will end this way."""
        self.log.append(events.StepHalted, path, {"status": ending.status.value, "error": ending.error.to_dict()})
        self.wake_parked()

    def announce_settlement(self) -> None:
        """Wake the calls that wait for room under a cap."""
        self.settled.set()
        self.settled = asyncio.Event()

    def wake_parked(self) -> None:
        """Wake every parked step, so that it looks again at what it waits for."""
        self.dormant.clear()
        for signal in self.parked:
            signal.wake()


def expression_names(state: RunState, path: str | None, input: Json) -> JsonObject:
    """Return the names that an expression can read in the agent at `path`, which has this input."""
    attached = [] if path is None else state.steps[path].detail.get("attached", [])
    files = [info_of(file) for file in attached]
    run = {"input": input, "id": state.run_id, "person": state.header["person"], "attachments": files}
    return {"input": input, "run": run}


class Scope(NamedTuple):
    """A step's place in its run, with the limits that the steps above it have set."""

    run: Run
    activity: Activity
    path: str | None = None
    """The path of the current step. It is None only in the scope from which the root step is called."""
    error_boundaries: tuple[str, ...] = ()
    """The paths of the error boundaries, from the root down to here. A failure rises to the last of them."""
    provider_boundary: str = ROOT
    """The boundary that catches a fault of a whole provider: the last that has retries or an `error` edge, or the root.

    The others would only go on to the next item or call, and lose that too.
    """
    accounts: tuple[Account, ...] = ()
    """Every cap on money or tokens that applies here, from the root down."""
    via: tuple[str, ...] = ()
    """The names of the agents from the root down to here."""
    role_limits: tuple[tuple[str, frozenset[str]], ...] = ()
    """Each agent on the way here that lists roles, with those roles."""
    approval: Approval = "none"
    depth: int | None = None
    """Levels of delegation left; None until an agent with delegates sets it."""
    narrowings: tuple[Narrowing, ...] = ()
    """The `files` of each node on the way here. A file tool may touch only what all of them allow."""
    subfolder: str = ""
    """Where files are written, inside the run's output folder. Each item of a batch has its own."""
    memory: str | None = None
    """The memory scope in which notes are read and saved."""
    memory_read_only: bool = False
    caching: bool = False
    """A step above will cache its result, so what is read here must be recorded."""
    copying: bool = False
    """In a fork: nothing here depends on the step that was changed, so the original's results may stand."""
    input: Json = None
    """The input of the agent or node that made this call."""

    @property
    def here(self) -> str:
        """The path of the current step."""
        assert self.path is not None
        return self.path

    @property
    def step(self) -> Step:
        """The current step, as the journal now describes it."""
        return self.run.log.state.steps[self.here]

    @property
    def output_dir(self) -> Path:
        """The folder in which this step's tools write files."""
        return self.run.environment.home / "output" / self.run.state.run_id / self.subfolder

    @property
    def path_policy(self) -> PathPolicy:
        """The rules for which files this step's tools may touch."""
        return self.run.environment.path_policy(self.output_dir, self.narrowings)

    def at(self, path: str, error_boundaries: tuple[str, ...]) -> "Scope":
        """Return the scope of the step at `path`, which has these error boundaries."""
        return self._replace(path=path, error_boundaries=error_boundaries)

    def with_input(self, input: Json) -> "Scope":
        """Return the scope for the calls of an agent or node that has this input."""
        return self._replace(input=input)

    def child(self, name: str, number: int = 1) -> str:
        """Return the path of the `number`th step of that name below this one."""
        return child_path(self.here, name, number)

    def names(self, input: Json) -> JsonObject:
        """Return the names that an expression can read in an agent with this input."""
        return expression_names(self.run.state, self.path, input)

    def with_cap(self, kind: CapKind, limit: int, spent: int) -> "Scope":
        """Return this scope with one more cap, which belongs to the current step."""
        account = Account(
            kind=kind, owner=self.step.name, caught_at=self.error_boundaries[-1], limit=limit, spent=spent
        )
        return self._replace(accounts=(*self.accounts, account))

    async def invoke(self, call: StepCall, cache_key: list[Json] | None = None) -> Json:
        """Call an agent, a graph or a tool as a step below this one. `cache_key`, if given, asks for caching."""
        return await self.run.dispatch(self, call, cache_key)

    def note(self, **detail: Unpack[StepDetail]) -> None:
        """Record something about this step that must read the same after a resume."""
        self.run.log.append(events.StepNoted, self.here, detail)

    def raise_if_halted(self) -> None:
        """Raise if no new work may start here, because the run is stopping or a step above is failing."""
        if self.run.stopping:
            raise asyncio.CancelledError
        halted = self.run.log.state.halted
        if halted and any(path in halted for path in self.error_boundaries):
            raise Halted

    def fail(self, failure: Failure) -> None:
        """Halt everything that this failure will end, without waiting for it to rise."""
        if failure.caught_at is None:
            failure.caught_at = self.error_boundaries[-1]
        if failure.caught_at not in self.run.state.halted:
            self.run.halt(failure.caught_at, failure.ending)

    async def park(self, signal: Signal) -> None:
        """Wait without keeping the run alive. The caller must look again at what it waits for."""
        self.raise_if_halted()
        self.run.parked.add(signal)
        try:
            await signal.wait()
        finally:
            self.run.parked.discard(signal)
