"""One call of a node, or of one item of a fan-out: its templates, then whatever it refers to."""

from collections.abc import Mapping

from workbench.definitions.models import Cache, Node
from workbench.engine.failures import Failure
from workbench.engine.scope import Call, Scope
from workbench.engine.steps import refuse, run_step
from workbench.engine.tool.arguments import arguments_for
from workbench.expressions import ExpressionError, render
from workbench.tools.builtin.paths import Narrowing
from workbench.values import Json, as_text


def fill(node: Node, key: str, template: Json, names: Mapping[str, Json]) -> Json:
    try:
        return render(template, names)
    except ExpressionError as error:
        raise Failure("template", f"The `{key}` of node {node.id}: {error}") from None


async def call_node(scope: Scope, node: Node, call: Call, names: Mapping[str, Json]) -> Json:
    """`call.input` is the value that reached the node, before its own `input` reshapes it."""
    scope = scope._replace(input=call.input)
    call = call._replace(retries=node.retries, timeout=node.timeout)
    try:
        if node.target is None:
            shaped = fill(node, "input", node.input, names) if node.has("input") else call.input
            value = fill(node, "value", node.value, {**names, "input": shaped} if node.has("input") else names)
        else:
            scope, call = _prepare(scope, node, call, names)
        cache_key = [fill(node, "cache", node.cache.key, names)] if isinstance(node.cache, Cache) else []
    except Failure as failure:
        return await refuse(scope, call, failure)
    if node.target is not None:
        return await scope.invoke(call, cache_key if node.cache else None)

    async def constant(_scope: Scope, _input: Json) -> Json:
        return value

    return await run_step(scope, call, constant)


def _prepare(scope: Scope, node: Node, call: Call, names: Mapping[str, Json]) -> tuple[Scope, Call]:
    plan, detail = scope.run.plan, call.detail or {}
    if node.files is not None:
        files = fill(node, "files", node.files, names)
        listed = files if isinstance(files, list) else [files]
        paths = [
            path for entry in listed for path in (entry if isinstance(entry, list) else [entry]) if path is not None
        ]
        if not all(isinstance(path, str) for path in paths):
            raise Failure("template", f"The `files` of node {node.id} is not a path or a list of paths.")
        scope = scope._replace(narrowings=(*scope.narrowings, Narrowing(plan.folders[scope.via[-1]], tuple(paths))))
    if node.conversation is not None:
        conversation = fill(node, "conversation", node.conversation, names)
        if conversation is None or not as_text(conversation).strip():
            raise Failure("template", f"The `conversation` of node {node.id} is empty.")
        detail = detail | {"conversation": as_text(conversation)}
        if scope.run.original:  # a fork must not write into the original's conversation
            detail |= {"branch_of": detail["conversation"], "conversation": f"{conversation}~{scope.run.state.run_id}"}

    templated = node.has("input") and "continues" not in detail
    input = fill(node, "input", node.input, names) if templated else call.input
    written = templated and isinstance(node.input, dict)
    if tool := plan.tools.get(call.name):
        input = arguments_for(tool, input, written=written)
    elif written and input.keys() == {"input"}:
        schema = plan.agents[call.name].input_schema or {}
        input = input if "input" in schema.get("properties", {}) else input["input"]
    return scope, call._replace(input=input, detail=detail)
