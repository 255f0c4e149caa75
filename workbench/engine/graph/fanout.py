"""A node that runs once for each item of a list, and a batch, which is a run of just that."""

from collections.abc import Mapping
from functools import partial

from workbench.definitions.models import Node
from workbench.display.text import one_line
from workbench.engine.activity import Activity, Group
from workbench.engine.failures import Failure
from workbench.engine.graph import nodes
from workbench.engine.graph.compiled import kind_of
from workbench.engine.scope import Call, Scope
from workbench.engine.steps import FailureCollector, run_step
from workbench.expressions import parse
from workbench.values import MAX_ITEMS, Json


async def run_batch(scope: Scope, call: Call, concurrency: int) -> Json:
    node = Node(id=call.name, over="input", concurrency=concurrency, on_item_error="collect")
    return await run_step(scope, call, partial(fan_out, node, scope.names(call.input)))


async def fan_out(node: Node, names: Mapping[str, Json], scope: Scope, input: Json) -> Json:
    items = _items(node, names, input)
    # Noted on a resume too, so that whoever is watching knows how far it had got.
    scope.note(items=len(items), items_ended=sum(step.finished for step in scope.run.state.below(scope.here)))
    results: list[Json] = [None] * len(items)
    kind, name = kind_of(scope.run.plan, node), node.target or node.id
    handled, is_batch = node.on_item_error == "collect", scope.step.parent is None
    trouble = FailureCollector(scope)
    started = working = 0

    async def run_item(index: int, activity: Activity) -> None:
        call = Call(f"{scope.here}[{index}]", kind, name, items[index], handled=handled)
        inner = scope._replace(activity=activity, subfolder=str(index) if is_batch else scope.subfolder)
        try:
            results[index] = await nodes.call_node(inner, node, call, {**names, "item": call.input, "index": index})
        except Failure as failure:
            if failure.caught_at != call.path:
                raise
            results[index] = failure.as_value()

    def on_change(active: bool) -> None:
        """An item that waits for a person frees its place, as one that ends does."""
        nonlocal working
        working += 1 if active else -1
        if not active:
            group.signal.wake()

    group: Group[None] = Group(scope.activity)
    async with group:
        while True:
            while group.finished:
                if isinstance(outcome := group.finished.popleft(), Exception):
                    trouble.add(outcome)
            while started < len(items) and working < node.concurrency and not trouble.error:
                activity = Activity(scope.activity, on_change)
                group.spawn(partial(run_item, started, activity), activity)
                started += 1
            if not group:
                break
            await group.signal.wait()
    trouble.raise_any()
    return results if node.into is None else {node.into: results}


def _items(node: Node, names: Mapping[str, Json], input: Json) -> list[Json]:
    assert node.over is not None
    items = parse(node.over).evaluate({**(input if isinstance(input, dict) else {}), **names})
    if not isinstance(items, list):
        found = "missing or null" if items is None else one_line(items, 80)
        raise Failure(
            "template",
            f"The `over` of node {node.id} must be a list, but `{node.over}` is {found}. "
            f"The node's input is {one_line(input, 120)}",
        )
    if len(items) > MAX_ITEMS:
        raise Failure(
            "template", f"Node {node.id} has {len(items):,} items; the limit is {MAX_ITEMS:,}. Split the list."
        )
    return items
