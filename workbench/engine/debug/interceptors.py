"""The debugger's variations at the door: what a fork copies, and where a breakpoint pauses."""

from workbench.engine.debug import breakpoints, forks
from workbench.engine.scope import Scope
from workbench.engine.steps import Body, Call


async def detour(scope: Scope, call: Call, body: Body) -> tuple[Scope, Call, Body]:
    state = scope.run.state
    if scope.copying:
        scope, call, body = forks.reuse(scope, call, body)
    is_new_node = call.node is not None and call.path not in state.steps
    if is_new_node and "breaks" in state.header and not (call.detail or {}).get("copied"):
        body = await breakpoints.pause_before(scope._replace(copying=False), call, body)
    return scope, call, body
