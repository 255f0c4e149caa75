"""Follows a run on the workers, so that to its caller it is like a run of this process."""

import asyncio
import contextlib
import logging
from itertools import chain, repeat

from workbench.api.client import Client
from workbench.api.cluster.dispatch import Dispatch
from workbench.api.relay import relay
from workbench.errors import StoreError
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.views import Listener

_FIRST_LOOK_SECONDS = 1
_LOOK_SECONDS = 5

_log = logging.getLogger("workbench.cluster")


async def follow(client: Client, dispatch: Dispatch, run_id: str, told: int, listener: Listener | None) -> Result:
    """Wait until the run is at rest, and give the listener all that comes after event number `told`."""
    warning = asyncio.create_task(_warn_while_held_up(dispatch, run_id))
    try:
        if listener:
            await tell(client, dispatch, run_id, told, listener)
        return await client.wait(run_id)
    except asyncio.CancelledError as stopped:
        stopped.add_note(f"Run {run_id} goes on in the cluster. `workbench cancel` ends it.")
        raise
    finally:
        warning.cancel()


async def tell(client: Client, dispatch: Dispatch, run_id: str, told: int, listener: Listener) -> None:
    """Give the listener all that comes after event number `told`, until the run is at rest."""
    state = RunState.of(run_id, await dispatch.store.history.events(run_id, limit=told))
    await relay(client.watch(run_id, after=told), state, listener)


async def _warn_while_held_up(dispatch: Dispatch, run_id: str) -> None:
    said = None
    with contextlib.suppress(StoreError):  # The follower meets it too.
        for seconds in chain([_FIRST_LOOK_SECONDS], repeat(_LOOK_SECONDS)):
            await asyncio.sleep(seconds)
            if (reason := await dispatch.hindrance(run_id)) and reason != said:
                _log.warning("Run %s waits. %s", run_id, reason)
            said = reason
