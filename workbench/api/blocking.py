"""`SyncWorkbench`, for code that is not async. Each call is handed to a client on a thread of its own."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass
from functools import wraps
from inspect import iscoroutine
from typing import Concatenate, ParamSpec, TypeVar

from workbench.api.client import LocalClient
from workbench.api.client_thread import ClientThread
from workbench.records.views import Listener, StreamEvent
from workbench.threads import in_thread

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class _OnWorkerThread:
    """Calls a listener away from the client's thread, so that it may block, and may use the workbench itself."""

    listener: Listener

    async def __call__(self, event: StreamEvent) -> None:
        if iscoroutine(outcome := await in_thread(self.listener, event)):
            await outcome


def _blocking(
    method: Callable[Concatenate[LocalClient, P], Awaitable[T]],
) -> Callable[Concatenate["SyncWorkbench", P], T]:
    """Make a method with the signature of the protocol's, which returns what the client's coroutine gives."""

    @wraps(method)
    def blocking(self: "SyncWorkbench", /, *args: P.args, **kwargs: P.kwargs) -> T:
        if callable(listener := kwargs.get("on_event")):
            kwargs["on_event"] = _OnWorkerThread(listener)
        real: Callable[P, Awaitable[T]] = getattr(self._client, method.__name__)
        return self._thread.wait_for(lambda: real(*args, **kwargs))

    return blocking


class SyncWorkbench:
    """The methods of `Workbench`, without `await`. Get one from `Workbench.open_sync`. Any thread may use it."""

    def __init__(self, thread: ClientThread) -> None:
        self._thread = thread
        self._client = thread.opened.result()
        self.person = self._client.person

    run = _blocking(LocalClient.run)
    batch = _blocking(LocalClient.batch)
    fork = _blocking(LocalClient.fork)
    answer = _blocking(LocalClient.answer)
    resume = _blocking(LocalClient.resume)
    cancel = _blocking(LocalClient.cancel)
    wait = _blocking(LocalClient.wait)
    result = _blocking(LocalClient.result)
    runs = _blocking(LocalClient.runs)
    pending = _blocking(LocalClient.pending)
    steps = _blocking(LocalClient.steps)
    events = _blocking(LocalClient.events)
    verify = _blocking(LocalClient.verify)
    files = _blocking(LocalClient.files)
    read_files = _blocking(LocalClient.read_files)
    conversations = _blocking(LocalClient.conversations)
    conversation = _blocking(LocalClient.conversation)
    notes = _blocking(LocalClient.notes)
    forget = _blocking(LocalClient.forget)
    prune = _blocking(LocalClient.prune)
    export = _blocking(LocalClient.export)
    check = _blocking(LocalClient.check)

    def interrupt(self) -> bool:
        """Stop the runs that this workbench is running, leaving them resumable. Returns whether there were any."""
        return self._thread.run_blocking(self._client.interrupt)


@contextmanager
def open_blocking(open_client: Callable[[], AbstractAsyncContextManager[LocalClient]]) -> Iterator[SyncWorkbench]:
    """Open a client on a thread of its own, and close it when the block ends."""
    thread = ClientThread(open_client)
    thread.start()
    try:
        yield SyncWorkbench(thread)
    finally:
        thread.close_blocking()
