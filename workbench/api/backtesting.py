"""Reads from the store what a backtest needs of a past call."""

from workbench.engine.agent.conversations import exchanges_before
from workbench.engine.debug.backtests import cached_request_of, has_result, request_of
from workbench.errors import Conflict
from workbench.records.attachments import hashes_of
from workbench.records.enums import StepKind
from workbench.records.past import PastCall, as_own_run
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import is_within
from workbench.store.protocol import Store


async def past_call(store: Store, plan: Plan, state: RunState, path: str) -> PastCall:
    """Gather the call at `path`. Raises Conflict if it cannot be repeated by itself."""
    own = as_own_run(state, path)
    requests = {}
    blobs: dict[str, bytes] = {}
    for own_path in own.steps:
        step = state.steps["/".join(part for part in (path, own_path) if part)]
        if "conversation" in step.detail:
            for earlier in await exchanges_before(store, state, step.path):
                if earlier.state.run_id != state.run_id or not is_within(earlier.path, path):
                    raise Conflict("It went on from earlier messages of a conversation.")
        for sha256 in hashes_of([*step.detail.get("attached", ()), *step.detail.get("produced", ())]) - blobs.keys():
            if (data := await store.blobs.get(sha256)) is None:
                raise Conflict("The stored copy of one of its files was changed or removed.")
            blobs[sha256] = data
        if not has_result(step):
            continue
        if step.detail.get("cached") and step.kind in (StepKind.AGENT, StepKind.GRAPH):
            requests[own_path] = cached_request_of(plan, step)
        elif request := await request_of(store, plan, state, step):
            requests[own_path] = request
    return PastCall(link={"run_id": state.run_id, "path": path}, state=own, plan=plan, requests=requests, blobs=blobs)
