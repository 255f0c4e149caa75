"""Fills the session before the first frame, and then keeps its workspace up to date."""

import asyncio
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench

from workbench.errors import NotFound, suggest
from workbench.records.workspace import WorkspaceSnapshot
from workbench.tui.state.feed import Feed
from workbench.tui.state.operations import Operations
from workbench.tui.state.session import RunSelection, Session


async def load(session: Session, operations: Operations, feed: Feed, agent: str | None, replay: str | None) -> None:
    """Raises WorkbenchError if the workbench cannot be opened."""
    session.snapshot = await operations.backend.call(lambda bench: bench.workspace())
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

    async def watch(bench: "Workbench") -> None:
        async def forward() -> None:
            async for snapshot in bench.watch_workspace():
                deliver(snapshot)

        task = asyncio.create_task(forward())
        await backend.closing.wait()
        task.cancel()

    operations.spawn(backend.call(watch))
    while True:
        session.snapshot = await snapshots.get()
        if session.selection is None and session.agent not in session.snapshot.listed:
            session.select_agent(next(iter(session.snapshot.listed), None))
        session.on_change()
