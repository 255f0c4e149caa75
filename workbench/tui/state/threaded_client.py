"""A client that works on a thread and event loop of its own, so that neither it nor the screen waits for the other.

A `ClientThread` opens the real client there. `ThreadedClient` is what the rest of the TUI holds: it has the same
methods, and hands each call over to that thread.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from concurrent.futures import Future
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from workbench.api.client import LocalClient
from workbench.api.client_thread import ClientThread
from workbench.records.news import News
from workbench.records.results import Result
from workbench.records.workspace import WorkspaceSnapshot

P = ParamSpec("P")
T = TypeVar("T")


def _forward(
    method: Callable[Concatenate[LocalClient, P], Awaitable[T]],
) -> Callable[Concatenate["ThreadedClient", P], Coroutine[None, None, T]]:
    """Make a method with the signature of the protocol's, which calls the real client's on its thread."""

    async def forwarded(self: "ThreadedClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        def call() -> Awaitable[T]:
            real: Callable[P, Awaitable[T]] = getattr(self._client, method.__name__)
            return real(*args, **kwargs)

        return await self._thread.run(call)

    return forwarded


class ThreadedClient:
    """A `LocalClient` that may be used from any event loop. See that protocol for what each method does.

    Its attributes are there once any call has returned. An `on_event` listener is called on the client's thread.
    """

    person: str
    _client: LocalClient

    def __init__(self, thread: ClientThread) -> None:
        self._thread = thread
        thread.opened.add_done_callback(self._on_opened)

    run = _forward(LocalClient.run)
    batch = _forward(LocalClient.batch)
    fork = _forward(LocalClient.fork)
    answer = _forward(LocalClient.answer)
    check_answer = _forward(LocalClient.check_answer)
    resume = _forward(LocalClient.resume)
    cancel = _forward(LocalClient.cancel)
    wait = _forward(LocalClient.wait)
    result = _forward(LocalClient.result)
    summary = _forward(LocalClient.summary)
    header = _forward(LocalClient.header)
    journal = _forward(LocalClient.journal)
    state = _forward(LocalClient.state)
    steps = _forward(LocalClient.steps)
    events = _forward(LocalClient.events)
    plan = _forward(LocalClient.plan)
    prompt = _forward(LocalClient.prompt)
    files = _forward(LocalClient.files)
    read_files = _forward(LocalClient.read_files)
    forks = _forward(LocalClient.forks)
    verify = _forward(LocalClient.verify)
    revision = _forward(LocalClient.revision)
    runs = _forward(LocalClient.runs)
    summaries = _forward(LocalClient.summaries)
    spending = _forward(LocalClient.spending)
    pending = _forward(LocalClient.pending)
    answered = _forward(LocalClient.answered)
    presence = _forward(LocalClient.presence)
    due = _forward(LocalClient.due)
    conversations = _forward(LocalClient.conversations)
    conversation = _forward(LocalClient.conversation)
    notes = _forward(LocalClient.notes)
    forget = _forward(LocalClient.forget)
    prune = _forward(LocalClient.prune)
    triggers = _forward(LocalClient.triggers)
    trigger_events = _forward(LocalClient.trigger_events)
    retry_event = _forward(LocalClient.retry_event)
    dismiss_event = _forward(LocalClient.dismiss_event)
    poll_triggers = _forward(LocalClient.poll_triggers)
    run_triggers = _forward(LocalClient.run_triggers)
    work = _forward(LocalClient.work)
    cluster_status = _forward(LocalClient.cluster_status)
    deliver = _forward(LocalClient.deliver)
    send_notices = _forward(LocalClient.send_notices)
    export = _forward(LocalClient.export)
    channel_status = _forward(LocalClient.channel_status)
    check = _forward(LocalClient.check)
    autonomy = _forward(LocalClient.autonomy)
    current_plan = _forward(LocalClient.current_plan)
    workspace = _forward(LocalClient.workspace)
    past_call = _forward(LocalClient.past_call)
    backtest_run = _forward(LocalClient.backtest_run)
    catalog = _forward(LocalClient.catalog)
    check_draft = _forward(LocalClient.check_draft)
    check_store = _forward(LocalClient.check_store)
    active_runs = _forward(LocalClient.active_runs)
    limit_runs = _forward(LocalClient.limit_runs)
    load = _forward(LocalClient.load)
    resume_within = _forward(LocalClient.resume_within)
    runs_starting = _forward(LocalClient.runs_starting)
    questions_starting = _forward(LocalClient.questions_starting)
    issue_token = _forward(LocalClient.issue_token)
    find_token = _forward(LocalClient.find_token)
    tokens = _forward(LocalClient.tokens)
    revoke_token = _forward(LocalClient.revoke_token)

    @property
    def folder(self) -> Path:
        """The workspace. A server's client raises NeedsWorkspace, as for all else that only a local one has."""
        return self._client.folder

    @property
    def home(self) -> Path:
        """The state folder."""
        return self._client.home

    def watch(self, run: str, *, after: int = 0) -> AsyncGenerator[list[News], None]:
        """Yield a run's events and its models' text, until no process is running it."""
        return self._relay(lambda: self._client.watch(run, after=after))

    def watch_workspace(self) -> AsyncGenerator[WorkspaceSnapshot, None]:
        """Yield the workspace at once, and after each change to its files."""
        return self._relay(lambda: self._client.watch_workspace())

    def interrupt(self) -> bool:
        """Stop the runs that this process is running. Returns whether there were any."""
        return self._thread.run_blocking(lambda: self._client.interrupt())

    def report_runs(self, tell: Callable[[Result], object]) -> None:
        """From now on call `tell`, on the client's thread, for each run that ends, pauses or is interrupted."""
        self._thread.run_blocking(lambda: self._client.report_runs(tell))

    def acting_as(self, person: str, hops: int = 0) -> Self:
        """Return the same open client for another person."""
        other = type(self)(self._thread)
        other._use(self._thread.run_blocking(lambda: self._client.acting_as(person, hops)))
        return other

    def _on_opened(self, opened: Future[LocalClient]) -> None:
        if opened.exception() is None:
            self._use(opened.result())

    def _use(self, client: LocalClient) -> None:
        self._client = client
        self.person = client.person

    async def _relay(self, open_stream: Callable[[], AsyncGenerator[T, None]]) -> AsyncGenerator[T, None]:
        """Yield the items of one of the real client's generators, fetching each only when it is asked for."""
        await asyncio.wrap_future(self._thread.opened)
        stream = open_stream()
        # A generator cannot be closed while a fetch that was cancelled is still unwinding inside it.
        in_use = asyncio.Lock()

        async def fetch() -> T | None:
            async with in_use:
                return await anext(stream, None)

        async def close() -> None:
            async with in_use:
                await stream.aclose()

        try:
            while (item := await self._thread.run(fetch)) is not None:
                yield item
        finally:
            if not self._thread.is_closing:  # or else its event loop closes the generator as it ends
                await self._thread.run(close)
