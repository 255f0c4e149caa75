"""One call of a node, or of one item of a fan-out: its templates, then whatever it refers to."""

from collections.abc import Mapping
from functools import partial

from workbench.definitions.models import Cache, Node
from workbench.engine import attachments
from workbench.engine.agent.conversations import visits_of
from workbench.engine.failures import Failure
from workbench.engine.graph.walker import fill
from workbench.engine.scope import Scope, StepCall
from workbench.engine.steps import fail_step, run_step
from workbench.engine.tool.arguments import arguments_for
from workbench.records.attachments import StoredAttachment
from workbench.records.enums import ErrorKind
from workbench.records.payloads import StepDetail
from workbench.records.plan import Plan
from workbench.tools.builtin.paths import Narrowing
from workbench.values import Json, as_text


async def call_node(scope: Scope, node: Node, call: StepCall, names: Mapping[str, Json]) -> Json:
    """Fill in a node's templates and run its step. A template that cannot be filled in fails that step.

    `call.input` is the value that reached the node, before its own `input` reshapes it.
    """
    scope = scope.with_input(call.input)
    call = call._replace(retries=node.retries, timeout=node.timeout)
    try:
        if node.target is None:
            value = _value_of(node, names)
        else:
            scope, call = _prepare(scope, node, call, names)
        cache_key = [fill(node, "cache", node.cache.key, names)] if isinstance(node.cache, Cache) else []
    except Failure as failure:
        return await fail_step(scope, call, failure)
    if node.target is None:
        return await run_step(scope, call, partial(_constant, value))
    return await scope.invoke(call, cache_key if node.cache else None)


async def _constant(value: Json, _scope: Scope, _input: Json) -> Json:
    return value


def _value_of(node: Node, names: Mapping[str, Json]) -> Json:
    if node.has("input"):
        names = {**names, "input": fill(node, "input", node.input, names)}
    return fill(node, "value", node.value, names)


def _prepare(scope: Scope, node: Node, call: StepCall, names: Mapping[str, Json]) -> tuple[Scope, StepCall]:
    """Apply the node's `files`, `conversation`, `attach` and `input` to the call of an agent or a tool."""
    plan = scope.run.plan
    if node.files is not None:
        narrowing = Narrowing(plan.folders[scope.via[-1]], _file_paths(node, names))
        scope = scope._replace(narrowings=(*scope.narrowings, narrowing))
    detail: StepDetail = call.detail or {}
    if node.conversation is not None:
        detail = detail | _conversation_detail(scope, node, names)
    if node.attach is not None and (attached := _files_to_attach(scope, node, detail, names)):
        detail = detail | {"attached": attached}
    return scope, call._replace(input=_input_of(plan, node, call, names), detail=detail)


def _files_to_attach(scope: Scope, node: Node, detail: StepDetail, names: Mapping[str, Json]) -> list[StoredAttachment]:
    """Return the files that `attach` gives, without those that the agent has from the visits that it continues."""
    files = attachments.chosen_by(scope, node.id, fill(node, "attach", node.attach, names))
    if "continues" not in detail:
        return files
    seen = [
        file for visit in visits_of(scope.run.state, detail["continues"]) for file in visit.detail.get("attached", [])
    ]
    return [file for file in files if file not in seen]


def _file_paths(node: Node, names: Mapping[str, Json]) -> tuple[str, ...]:
    """Return the paths that `files` gives. An entry may itself be a list, and nulls are left out."""
    paths = []
    for entry in _as_list(fill(node, "files", node.files, names)):
        paths += [path for path in _as_list(entry) if path is not None]
    if not all(isinstance(path, str) for path in paths):
        raise Failure(ErrorKind.TEMPLATE, f"The `files` of node {node.id} is not a path or a list of paths.")
    return tuple(paths)


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _conversation_detail(scope: Scope, node: Node, names: Mapping[str, Json]) -> StepDetail:
    conversation = fill(node, "conversation", node.conversation, names)
    if conversation is None or not as_text(conversation).strip():
        raise Failure(ErrorKind.TEMPLATE, f"The `conversation` of node {node.id} is empty.")
    if scope.run.original:
        # A fork must not write into the original's conversation, so it gets a branch of it.
        return {"conversation": f"{conversation}~{scope.run.state.run_id}", "branch_of": as_text(conversation)}
    return {"conversation": as_text(conversation)}


def _input_of(plan: Plan, node: Node, call: StepCall, names: Mapping[str, Json]) -> Json:
    # An agent that continues an earlier visit has had its task already, and is given only what was sent back.
    continues = call.detail is not None and "continues" in call.detail
    input = call.input
    written_as_object = False
    if node.has("input") and not continues:
        input = fill(node, "input", node.input, names)
        written_as_object = isinstance(node.input, dict)
    if tool := plan.tools.get(call.name):
        return arguments_for(tool, input, written=written_as_object)
    if written_as_object and input.keys() == {"input"}:
        # `{input: ...}` is how an agent is called as a tool. Unwrap it, unless the agent really has such a field.
        schema = plan.agents[call.name].input_schema or {}
        if "input" not in schema.get("properties", {}):
            return input["input"]
    return input
