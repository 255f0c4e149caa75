"""A node that runs once for each item of a list, and a batch, which is a run of just that."""

from collections.abc import Mapping
from functools import partial

from workbench.definitions.models import Node
from workbench.display.text import one_line
from workbench.engine.activity import Activity, Group
from workbench.engine.failures import Failure
from workbench.engine.graph import nodes
from workbench.engine.graph.compiled import kind_of
from workbench.engine.questions import stay_dormant
from workbench.engine.scope import Scope, StepCall
from workbench.engine.steps import FailureCollector, run_step
from workbench.expressions import parse
from workbench.records.enums import ErrorKind, Status
from workbench.values import MAX_ITEMS, Json


async def run_batch(scope: Scope, call: StepCall, concurrency: int) -> Json:
    """Run a batch as a fan-out over its input, in which each failed item gives an error as its value."""
    node = Node(id=call.name, over="input", concurrency=concurrency, on_item_error="collect")
    return await run_step(scope, call, partial(fan_out, node, scope.names(call.input)))


async def fan_out(node: Node, names: Mapping[str, Json], scope: Scope, input: Json) -> Json:
    """Call the node for each item, `concurrency` at a time, and return the outputs in the order of the items."""
    items = _items(node, names, input)
    # This is noted on a resume too, so that whoever is watching knows how far it had got.
    ended = [step for step in scope.run.state.below(scope.here) if step.finished]
    scope.note(items=len(items), items_ended=len(ended))
    outputs = {step.path: step.output for step in ended if step.status == Status.DONE}
    results: list[Json] = [None] * len(items)
    kind = kind_of(scope.run.plan, node)
    name = node.target or node.id
    handled = node.on_item_error == "collect"
    is_batch = scope.step.parent is None
    files = scope.run.state.header.get("attachments") if is_batch else None
    failures = FailureCollector(scope)
    started = 0
    working = 0

    async def run_item(index: int, activity: Activity) -> None:
        call = StepCall(f"{scope.here}[{index}]", kind, name, items[index], handled=handled)
        if files:
            call = call._replace(detail={"attached": [files[index]]})
        inner = scope._replace(activity=activity, subfolder=str(index) if is_batch else scope.subfolder)
        if scope.run.dormant:
            await stay_dormant(inner, call.path)
        try:
            results[index] = await nodes.call_node(inner, node, call, {**names, "item": call.input, "index": index})
        except Failure as failure:
            if failure.caught_at != call.path:
                raise
            results[index] = failure.as_value()

    def on_change(active: bool) -> None:
        """Count the items at work. One that waits for a person frees its place, as one that ends does."""
        nonlocal working
        if active:
            working += 1
        else:
            working -= 1
            group.signal.wake()

    group: Group[None] = Group(scope.activity)
    async with group:
        while True:
            while group.finished:
                if isinstance(outcome := group.finished.popleft(), Exception):
                    failures.add(outcome)
            while started < len(items) and working < node.concurrency and not failures.error:
                if (path := f"{scope.here}[{started}]") in outputs:
                    results[started] = outputs[path]
                else:
                    activity = Activity(scope.activity, on_change, is_item=True)
                    group.spawn(partial(run_item, started, activity), activity)
                started += 1
            if not group:
                break
            await group.signal.wait()
    failures.raise_any()
    return results if node.into is None else {node.into: results}


def _items(node: Node, names: Mapping[str, Json], input: Json) -> list[Json]:
    assert node.over is not None
    if isinstance(input, dict):
        names = {**input, **names}  # `over` may name a field of the input directly.
    items = parse(node.over).evaluate(names)
    if not isinstance(items, list):
        found = "missing or null" if items is None else one_line(items, 80)
        if isinstance(items, str):  # It may well look like a list.
            found = f"text: {found}"
        raise Failure(
            ErrorKind.TEMPLATE,
            f"The `over` of node {node.id} must be a list, but `{node.over}` is {found}. "
            f"The node's input is {one_line(input, 120)}",
        )
    if len(items) > MAX_ITEMS:
        raise Failure(
            ErrorKind.TEMPLATE, f"Node {node.id} has {len(items):,} items; the limit is {MAX_ITEMS:,}. Split the list."
        )
    return items
