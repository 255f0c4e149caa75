"""Fills the session before the first frame, and then keeps its workspace up to date."""

import asyncio
from functools import partial

from workbench.errors import NotFound, suggest
from workbench.tui.state.feed import Feed
from workbench.tui.state.operations import Operations
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.state.workspace import WorkspaceSnapshot, read_snapshot, watch_snapshot


async def load(session: Session, operations: Operations, feed: Feed, agent: str | None, replay: str | None) -> None:
    """Raises WorkbenchError if the workbench cannot be opened."""
    session.snapshot = await operations.backend.call(read_snapshot)
    listed = session.snapshot.listed
    if agent is not None and agent not in listed:
        raise NotFound(f"There is no agent {agent!r}.{suggest(agent, listed)}")
    session.select_agent(agent or next(iter(listed), None))
    await feed.read()
    if replay:
        session.select_run(RunSelection(replay, from_start=True))
    elif agent is None and session.runs.rows:
        # What has waited longest comes before what is newest.
        session.select_run(RunSelection((session.inbox.current or session.runs.rows[0]).run_id))
    await feed.read()


async def follow_files(session: Session, operations: Operations) -> None:
    loop, backend = asyncio.get_running_loop(), operations.backend
    snapshots: asyncio.Queue[WorkspaceSnapshot] = asyncio.Queue()

    def deliver(snapshot: WorkspaceSnapshot) -> None:
        loop.call_soon_threadsafe(snapshots.put_nowait, snapshot)

    operations.spawn(backend.call(partial(watch_snapshot, session.snapshot, deliver, backend.closing)))
    while True:
        session.snapshot = await snapshots.get()
        if session.selection is None and session.agent not in session.snapshot.listed:
            session.select_agent(next(iter(session.snapshot.listed), None))
        session.on_change()
