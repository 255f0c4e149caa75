"""An MCP server's tools. A run notes the list on its root step when it first needs it, and keeps to that list."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

from workbench.definitions.checks.names import MAX_MODEL_NAME, listing
from workbench.definitions.models import Agent, Tool
from workbench.definitions.servers import UNNAMED, defined_as, is_mcp, is_server
from workbench.engine.failures import Failure
from workbench.engine.scope import Body, Scope
from workbench.engine.tool.arguments import fit_arguments
from workbench.errors import ToolError, suggest
from workbench.records import events
from workbench.records.model_config import ModelConfig
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.values import Json, JsonObject, digest

if TYPE_CHECKING:
    from workbench.tools.mcp.session import Session

_SUFFIX_LENGTH = 8


class Offer(NamedTuple):
    name: str
    """As `server.tool`."""
    shown: JsonObject
    """What the model is told, under a name that the API accepts."""


async def after_listing(agent: Agent, body: Body, scope: Scope, input: Json) -> Json:
    """Makes sure that the run has the lists which the agent's offers come from, before the agent begins."""
    for tool in _listed_by(scope.run.plan, agent):
        await (_tools_of(scope, tool) if is_server(tool) else _described(scope, tool))
    return await body(scope, input)


def offers(plan: Plan, state: RunState, agent: Agent) -> list[Offer]:
    found: dict[str, Offer] = {}
    taken = {tool["name"] for tool in plan.models[agent.name].tools}
    for tool in _listed_by(plan, agent):
        for listed in _noted(state, tool) or ():
            name = f"{defined_as(tool)}.{listed['name']}"
            if name not in found and (is_server(tool) or name == tool.name):
                shown = _model_name(f"{defined_as(tool)}__{listed['name']}", taken)
                taken.add(shown)
                found[name] = Offer(name, listed | {"name": shown})
    return list(found.values())


def with_offers(speaker: ModelConfig, plan: Plan, state: RunState) -> ModelConfig:
    """One of the plan's speakers, with the MCP tools that it has in this run."""
    if not plan.servers or (agent := plan.agents.get(speaker.name)) is None:
        return speaker
    return speaker.model_copy(update={"tools": [*speaker.tools, *(o.shown for o in offers(plan, state, agent))]})


async def fitted(scope: Scope, tool: Tool, arguments: JsonObject) -> JsonObject:
    """The arguments, now that the tool's parameters can be known."""
    parameters = (await _described(scope, tool))["input_schema"].get("properties")
    known = {"properties": parameters if isinstance(parameters, dict) else {}}
    bare = arguments.keys() == {UNNAMED}
    return fit_arguments(known, arguments[UNNAMED] if bare else arguments, written=not bare)


async def call(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    return await _ask(scope, tool, lambda session: session.call(tool.config["tool"], arguments, tool.config["timeout"]))


def _listed_by(plan: Plan, agent: Agent) -> list[Tool]:
    return [plan.tools[name] for name in agent.tools if is_mcp(plan.tools[name])]


def _noted(state: RunState, tool: Tool) -> list[JsonObject] | None:
    tools: list[JsonObject] | None = state.steps[ROOT].detail.get(_note_key(tool))
    return tools


def _note_key(tool: Tool) -> str:
    return f"tools_of:{defined_as(tool)}"


async def _tools_of(scope: Scope, tool: Tool) -> list[JsonObject]:
    if (noted := _noted(scope.run.state, tool)) is not None:
        return noted
    try:
        tools = await _ask(scope, tool, lambda session: session.list_tools(tool.config["timeout"]))
    except ToolError as error:
        raise Failure("tool", f"{defined_as(tool)}: {error}") from None
    chosen = [_find(tool, name, tools) for name in dict.fromkeys(tool.config["tools"] or ())] or tools
    # Another step may have listed them meanwhile.
    if _noted(scope.run.state, tool) is None:
        scope.run.log.append(events.StepNoted, ROOT, {_note_key(tool): chosen})
    return await _tools_of(scope, tool)


async def _described(scope: Scope, tool: Tool) -> JsonObject:
    return _find(tool, tool.config["tool"], await _tools_of(scope, tool))


def _find(tool: Tool, name: str, tools: list[JsonObject]) -> JsonObject:
    by_name = {listed["name"]: listed for listed in tools}
    if name not in by_name:
        advice = f"{suggest(name, by_name)} It has: {listing(by_name)}."
        raise Failure("tool", f"The MCP server {defined_as(tool)} has no tool {name!r}.{advice}")
    return by_name[name]


async def _ask(scope: Scope, tool: Tool, request: Callable[["Session"], Awaitable[Json]]) -> Json:
    environment, run_id = scope.run.environment, scope.run.state.run_id
    connection = environment.connection(tool)
    session = await environment.servers.session(connection, run_id, tool.config["timeout"])
    from workbench.tools.mcp.session import SessionLost

    try:
        return await request(session)
    except SessionLost:
        return await request(await environment.servers.session(connection, run_id, tool.config["timeout"]))


def _model_name(wanted: str, taken: set[str]) -> str:
    """Changing what this gives would break the reasoning signatures of runs that are paused."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    while name in taken or len(name) > MAX_MODEL_NAME:
        name = f"{name[: MAX_MODEL_NAME - _SUFFIX_LENGTH - 1]}_{digest([wanted, name])[:_SUFFIX_LENGTH]}"
    return name
