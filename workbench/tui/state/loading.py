"""Fills the session before the first frame, and then keeps its workspace up to date."""

import asyncio
from functools import partial

from workbench.errors import NotFound, suggest
from workbench.tui.state.feed import Feed
from workbench.tui.state.operations import Operations
from workbench.tui.state.session import Session, Wish
from workbench.tui.state.workspace import Shelf, read_shelf, watch_shelf


async def load(session: Session, operations: Operations, feed: Feed, agent: str | None, replay: str | None) -> None:
    """Raises WorkbenchError if the workbench cannot be opened."""
    session.shelf = await operations.backend.call(read_shelf)
    listed = session.shelf.listed
    if agent is not None and agent not in listed:
        raise NotFound(f"There is no agent {agent!r}.{suggest(agent, listed)}")
    session.select_agent(agent or next(iter(listed), None))
    await feed.read()
    if replay:
        session.select_run(Wish(replay, from_start=True))
    elif agent is None and session.runs.rows:
        # What has waited longest comes before what is newest.
        session.select_run(Wish((session.inbox.current or session.runs.rows[0]).run_id))
    await feed.read()


async def follow_files(session: Session, operations: Operations) -> None:
    loop, backend = asyncio.get_running_loop(), operations.backend
    shelves: asyncio.Queue[Shelf] = asyncio.Queue()

    def deliver(shelf: Shelf) -> None:
        loop.call_soon_threadsafe(shelves.put_nowait, shelf)

    operations.spawn(backend.call(partial(watch_shelf, session.shelf, deliver, backend.closing)))
    while True:
        session.shelf = await shelves.get()
        if session.wish is None and session.agent not in session.shelf.listed:
            session.select_agent(next(iter(session.shelf.listed), None))
        session.on_change()
