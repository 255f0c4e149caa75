"""The `Client` for a workbench on another machine.

Only what is special is written here. Any other method of the protocol is sent as it stands, by `__getattr__`. The
methods that `workbench run` needs are written out too, because to read the protocol is to load pydantic.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from workbench.api.codec import decode, encode
from workbench.api.connection import Connection, OnConnection
from workbench.api.following import Follower
from workbench.api.relay import relay
from workbench.api.server_errors import Disconnected, NeedsWorkspace
from workbench.errors import WorkbenchError
from workbench.records.enums import Status
from workbench.records.events import Event, timestamp
from workbench.records.news import News
from workbench.records.payloads import RunHeader
from workbench.records.periods import Period
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.views import Listener
from workbench.values import JsonObject, to_json

if TYPE_CHECKING:
    from workbench.records.workspace import WorkspaceSnapshot

_WORKSPACE_SECONDS = 5
_LISTS = ("attach", "items", "breaks", "paths", "statuses")
_USERS_VALUES = ("input", "items", "output", "value")


class HttpClient:
    """A `Client` that asks a `workbench serve`, as the person whose token it has. Get one from `Workbench.connect`.

    Runs belong to the server, so they go on when this is closed.
    """

    def __init__(self, connection: Connection, person: str) -> None:
        self.person = person
        self._connection = connection

    @classmethod
    @asynccontextmanager
    async def connect(cls, url: str, token: str, on_connection: OnConnection = lambda _: None) -> AsyncIterator[Self]:
        """Connect to a server. Raises WorkbenchError if it cannot be reached, or refuses the token."""
        connection = Connection(url, token, on_connection)
        try:
            yield cls(connection, await connection.call("person", {}))
        finally:
            await connection.close()

    @property
    def folder(self) -> Path:
        """Refuse, since the workspace is on the server."""
        raise NeedsWorkspace("This", self._connection.url)

    def __getattr__(self, name: str) -> Any:
        from workbench.api.client import LocalClient
        from workbench.api.methods import METHODS

        if name not in METHODS:
            if not name.startswith("_") and name in vars(LocalClient):
                raise NeedsWorkspace("This", self._connection.url)
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        method = METHODS[name]

        async def call(*args: Any, **kwargs: Any) -> Any:
            arguments = method.named(args, kwargs)
            if method.runs_something:
                return await self._set_going(name, **arguments)
            convert = _converter(arguments.pop("output_type", None))
            sent = await self._connection.call(name, _sendable(arguments))
            return convert(decode(method.signature.return_annotation, sent))

        return call

    async def run(self, name: str, input: object = "", **options: Any) -> Result:
        """Run an agent or a graph. The options are those of `Client.run`."""
        return await self._set_going("run", name=name, input=input, **options)

    def watch(self, run: str, *, after: int = 0) -> AsyncGenerator[list[News], None]:
        """Yield a run's events from number `after` on, and its models' text, until no process is running it."""
        return Follower(self._connection, run, after).follow("watch")

    async def wait(self, run: str) -> Result:
        """Return once no process is running the run."""
        follower = Follower(self._connection, run)
        async for _ in follower.follow("wait"):
            pass
        return follower.result

    async def header(self, run: str) -> RunHeader:
        """Return what the run was started with."""
        header: RunHeader = await self._connection.call("header", {"run": run})
        return header

    async def journal(self, run: str, *, verified: bool = False) -> list[Event]:
        """Return all of the run's events."""
        sent = await self._connection.call("journal", {"run": run, "verified": verified})
        return [decode(Event, event) for event in sent]

    async def state(self, run: str, *, outline: bool = False) -> RunState:
        """Return the fold of the run's journal, which a server always sends whole."""
        sent = await self._connection.call("state", {"run": run})
        state = RunState.of(sent["run_id"], (decode(Event, event) for event in sent["events"]))
        state.status = Status(sent["status"])  # A process that is killed leaves no event.
        return state

    async def runs(
        self, name: str | None = None, *, since: str | None = None, until: str | None = None, **options: Any
    ) -> list[Result]:
        """Return the results of the newest runs. Times are read here, since the server may be in another zone."""
        period = Period.parse(since, until)
        ends = {"since": since and timestamp(period.since), "until": until and timestamp(period.until)}
        sent = await self._connection.call("runs", {"name": name, **ends, **options})
        return [decode(Result, result) for result in sent]

    async def watch_workspace(self) -> "AsyncGenerator[WorkspaceSnapshot, None]":
        """Yield the workspace at once, and soon after each change to its files."""
        from workbench.records.workspace import WorkspaceSnapshot

        known = None
        while True:
            with suppress(Disconnected):
                sent = await self._connection.call("workspace", {})
                if sent != known:
                    known = sent
                    yield decode(WorkspaceSnapshot, sent)
            await asyncio.sleep(_WORKSPACE_SECONDS)

    # A front end asks these of its own process, which runs nothing and sends nothing.

    async def active_runs(self) -> list[str]:
        """Return no run."""
        return []

    def interrupt(self) -> bool:
        """Interrupt no run."""
        return False

    async def send_notices(self) -> None:
        """Leave notifications to the server."""

    async def _set_going(self, method: str, /, *, output_type: object = None, **arguments: Any) -> Result:
        convert = _converter(output_type)
        return convert(await self._begin_and_follow(method, **arguments))

    async def _begin_and_follow(
        self, method: str, /, *, on_event: Listener | None = None, wait: bool = True, **arguments: Any
    ) -> Result:
        if on_event and not wait:
            raise WorkbenchError("On a server, on_event needs wait=True. To listen apart from the call, use `watch`.")
        wait = wait and arguments.get("resume", True)
        sent = _sendable(arguments)
        try:
            if on_event and wait:
                lines = self._connection.stream(method, sent)
                first = await anext(lines)
            else:
                first = {"begun": await self._connection.call(method, sent)}
        except Disconnected as error:
            # It is not sent again, since it might then be done twice.
            if error.maybe_received:
                error.advising("It may have been received. Look at `workbench runs` before you try again.")
            raise

        result: Result = decode(Result, first["begun"])
        if not wait or not result.person:  # Of a run that is not theirs to see, a person is told only the id.
            return result
        if result.held_up:
            logging.getLogger("workbench.cluster").warning("Run %s waits. %s", result.run_id, result.held_up)
        try:
            if on_event:
                return await self._tell(result.run_id, first, lines, on_event)
            return await self.wait(result.run_id)
        except asyncio.CancelledError as stopped:
            stopped.add_note(f"Run {result.run_id} goes on at {self._connection.url}. `workbench cancel` ends it.")
            raise

    async def _tell(
        self, run_id: str, first: JsonObject, lines: AsyncGenerator[JsonObject, None], on_event: Listener
    ) -> Result:
        """Give the listener the run's stream. Its first line has the events that came before the call."""
        state = RunState.of(run_id, (decode(Event, event) for event in first["earlier"]))
        follower = Follower(self._connection, run_id, state.seq)
        await relay(follower.follow("watch", lines), state, on_event)
        return follower.result


def _converter(output_type: object) -> Callable[[Result], Result]:
    if output_type is None:
        return lambda result: result
    from workbench.api.output_types import OutputType

    return OutputType(output_type).convert


def _sendable(arguments: dict[str, Any]) -> JsonObject:
    """Return arguments as JSON. Files are named on this machine, so they are read here."""
    arguments = dict(arguments)
    for name in arguments.keys() & _LISTS:
        several = arguments[name]
        if isinstance(several, str | bytes) or not isinstance(several, Iterable):
            raise WorkbenchError(f"{name} is a list. For one, write [{several!r:.60}].")
        arguments[name] = list(several)
    for name in arguments.keys() & _USERS_VALUES:
        try:
            arguments[name] = to_json(arguments[name])
        except ValueError as error:
            raise WorkbenchError(f"The {name} cannot be used: {error}.") from None
    if arguments.get("attach"):
        from workbench.api.attaching import read_attachments

        arguments["attach"] = read_attachments(arguments["attach"])
    if isinstance(arguments.get("script"), str | Path):
        from workbench.definitions.parsing.script_file import read_script
        from workbench.definitions.workspace import resolve_path

        arguments["script"] = read_script(resolve_path(Path(), arguments["script"]))
    return dict(encode(arguments))
