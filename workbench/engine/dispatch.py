"""Calling an agent, a graph or a tool by name: one mechanism for nodes, tool calls and delegation."""

from functools import partial

from workbench.definitions.models import Tool
from workbench.definitions.servers import UNNAMED, is_mcp
from workbench.engine import cache
from workbench.engine.agent import answering
from workbench.engine.scope import Scope
from workbench.engine.steps import Body, Call, run_step
from workbench.engine.tool import calling, mcp, remote_budget
from workbench.values import Json, JsonObject, as_text, to_micros


async def invoke(scope: Scope, call: Call, cache_key: list[Json] | None = None) -> Json:
    """`cache_key`, if given, asks for caching and holds what else the result depends on."""
    plan = scope.run.plan
    if scope.accounts and plan.calls_remote:
        remote_budget.restore(scope)
    body: Body
    if agent := plan.agents.get(call.name):
        body = partial(answering.run_agent, agent)
        if plan.servers and not plan.stub:  # a stubbed model calls no tool, so no server is started for it
            body = partial(mcp.after_listing, agent, body)
        # The root's cap was settled when the run began, and may be above the agent's own.
        if agent.budget is not None and scope.path is not None:
            own = to_micros(agent.budget)
            call = call._replace(budget_micros=own if call.budget_micros is None else min(own, call.budget_micros))
    else:
        tool = plan.tool(call.name)
        assert tool
        body = partial(calling.run_tool, tool)
    if cache_key is not None or (agent and agent.cache):
        body = partial(cache.through_cache, body, cache_key or [])
    return await run_step(scope, call, body)


def arguments_for(tool: Tool, value: Json, *, written: bool) -> JsonObject:
    """A mapping that was written as arguments is taken as such. Any other value goes to the first parameter."""
    if not written and is_command(tool):
        return {}  # what flows along an edge must never become a command line
    if not written and is_mcp(tool):
        return {UNNAMED: value}
    return fit_arguments(tool.parameters, value, written=written)


def fit_arguments(schema: JsonObject, value: Json, *, written: bool) -> JsonObject:
    parameters: JsonObject = schema.get("properties", {})
    arguments = value if written else dict.fromkeys(list(parameters)[:1], value)
    return {name: _fit(given, parameters.get(name)) for name, given in arguments.items()}


def is_command(tool: Tool) -> bool:
    return tool.builtin and tool.implementation == "run_command"


def _fit(value: Json, schema: Json) -> Json:
    """A parameter that wants text gets any other value as JSON."""
    if isinstance(value, str) or not isinstance(schema, dict):
        return value
    kinds: set[str] = set()
    variants = schema.get("anyOf")
    # An MCP server's schema can be anything.
    for variant in variants if isinstance(variants, list) else [schema]:
        kind = variant.get("type") if isinstance(variant, dict) else None
        kinds.update(map(str, kind if isinstance(kind, list) else [kind]))
    if kinds - {"null"} == {"string"} and not (value is None and "null" in kinds):
        return as_text(value)
    return value
