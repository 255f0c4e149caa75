"""Calling an agent, a graph or a tool by name: one mechanism for nodes, tool calls and delegation."""

from functools import partial

from workbench.definitions.models import Tool
from workbench.engine import agents, cache, tool_calls
from workbench.engine.scope import Scope
from workbench.engine.steps import Body, Call, perform
from workbench.values import Json, JsonObject, as_text, to_micros


async def invoke(scope: Scope, call: Call, cache_key: list[Json] | None = None) -> Json:
    """`cache_key`, if given, asks for caching and holds what else the result depends on."""
    plan = scope.run.plan
    body: Body
    if agent := plan.agents.get(call.name):
        body = partial(agents.run_agent, agent)
        # The root's cap was settled when the run began, and may be above the agent's own.
        if agent.budget is not None and scope.path is not None:
            own = to_micros(agent.budget)
            call = call._replace(budget_micros=own if call.budget_micros is None else min(own, call.budget_micros))
    else:
        body = partial(tool_calls.run_tool, plan.tools[call.name])
    if cache_key is not None or (agent and agent.cache):
        body = partial(cache.through_cache, body, cache_key or [])
    return await perform(scope, call, body)


def arguments_for(tool: Tool, value: Json, *, written: bool) -> JsonObject:
    """A mapping that was written as arguments is taken as such. Any other value goes to the first parameter."""
    parameters: JsonObject = tool.parameters.get("properties", {})
    if not written and is_command(tool):
        return {}  # what flows along an edge must never become a command line
    arguments = value if written else dict.fromkeys(list(parameters)[:1], value)
    return {name: _fit(given, parameters.get(name)) for name, given in arguments.items()}


def is_command(tool: Tool) -> bool:
    return tool.builtin and tool.implementation == "run_command"


def _fit(value: Json, schema: Json) -> Json:
    """A parameter that wants text gets any other value as JSON."""
    if isinstance(value, str) or not isinstance(schema, dict):
        return value
    kinds = set()
    for variant in schema.get("anyOf", [schema]):
        kind = variant.get("type")
        kinds.update(kind if isinstance(kind, list) else [kind])
    if kinds - {"null"} == {"string"} and not (value is None and "null" in kinds):
        return as_text(value)
    return value
