"""Runs blocking work on threads, off the event loop.

An executor will not do: it caps the calls that run side by side, and the process cannot exit until they end.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeAlias, TypeVar, TypeVarTuple

T = TypeVar("T")
Args = TypeVarTuple("Args")

_Outcome: TypeAlias = tuple[Any, BaseException | None]
_Job: TypeAlias = tuple[Callable[[], Any], asyncio.Future[_Outcome]]

IDLE_SECONDS = 30

# The inboxes of the threads that wait for work. Threads belong to the process, so every workbench shares them.
_idle: deque[SimpleQueue[_Job]] = deque()
_lock = Lock()


async def in_thread(fn: Callable[[*Args], T], *args: *Args) -> T:
    """Call `fn` on a daemon thread, with the caller's context variables. A cancel abandons the call."""
    context = copy_context()
    future: asyncio.Future[_Outcome] = asyncio.get_running_loop().create_future()
    with _lock:
        inbox = _idle.pop() if _idle else None
    if inbox is None:
        inbox = SimpleQueue()
        Thread(target=_serve, args=(inbox,), name="workbench-worker", daemon=True).start()
    inbox.put((lambda: context.run(fn, *args), future))
    result: T
    result, error = await future
    if error is not None:
        raise error
    return result


def _serve(inbox: SimpleQueue[_Job]) -> None:
    while True:
        try:
            _run(inbox.get(timeout=IDLE_SECONDS), inbox)
        except Empty:
            with _lock:
                # Otherwise a caller has just claimed this thread, and its job is on the way.
                if inbox in _idle:
                    _idle.remove(inbox)
                    return


def _run(job: _Job, inbox: SimpleQueue[_Job]) -> None:
    work, future = job
    outcome: _Outcome
    try:
        outcome = work(), None
    except BaseException as error:
        outcome = None, error
    # Idle before the caller wakes, so that its next call finds this thread.
    with _lock:
        _idle.append(inbox)
    with suppress(RuntimeError):  # The loop of an abandoned call may have closed.
        future.get_loop().call_soon_threadsafe(_deliver, future, outcome)


def _deliver(future: asyncio.Future[_Outcome], outcome: _Outcome) -> None:
    if not future.done():
        future.set_result(outcome)
