"""An MCP server's tools. A run notes the list on its root step when it first needs it, and keeps to that list."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from workbench.definitions.builtins import MCP
from workbench.definitions.checks.names import MAX_MODEL_NAME, listing
from workbench.definitions.models import Agent, Tool
from workbench.definitions.schemas import schema_faults
from workbench.definitions.servers import AS_TASK, UNNAMED, defined_as, is_mcp, is_server, name_on_server
from workbench.engine.attachments import called_by_a_model
from workbench.engine.failures import Failure
from workbench.engine.scope import Body, Scope
from workbench.engine.tool.arguments import fit_arguments
from workbench.errors import ToolError, suggest
from workbench.records import events
from workbench.records.enums import ErrorKind
from workbench.records.model_config import ModelConfig
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.threads import in_thread
from workbench.tools.file_results import WithFiles
from workbench.values import Json, JsonObject, as_text, digest

if TYPE_CHECKING:
    from workbench.tools.mcp.session import Session

T = TypeVar("T")

_SUFFIX_LENGTH = 8


class Offer(NamedTuple):
    """This is one tool of an MCP server, as it is offered to a model."""

    name: str
    """Its name in definitions, as `server.tool`."""
    shown: JsonObject
    """What the model is told, under a name that the API accepts."""


async def after_listing(agent: Agent, body: Body, scope: Scope, input: Json) -> Json:
    """Run an agent's body once the run has listed the tools of the agent's MCP servers."""
    for tool in _listed_by(scope.run.plan, agent):
        if is_server(tool):
            await _tools_of(scope, tool)
        else:
            await _described(scope, tool)
    return await body(scope, input)


def offers(plan: Plan, state: RunState, agent: Agent) -> list[Offer]:
    """Return the MCP tools that an agent has in this run."""
    found: dict[str, Offer] = {}
    taken = {tool["name"] for tool in plan.models[agent.name].tools}
    for tool in _listed_by(plan, agent):
        for listed in _noted(state, tool) or ():
            name = f"{defined_as(tool)}.{listed['name']}"
            if name not in found and (is_server(tool) or name == tool.name):
                shown = _model_name(f"{defined_as(tool)}__{listed['name']}", taken)
                taken.add(shown)
                spec = {key: value for key, value in listed.items() if key != AS_TASK}
                found[name] = Offer(name=name, shown=spec | {"name": shown})
    return list(found.values())


def with_offers(config: ModelConfig, plan: Plan, state: RunState) -> ModelConfig:
    """Return a model's settings with the MCP tools that its agent has in this run, and their instructions."""
    if not plan.servers or (agent := plan.agents.get(config.name)) is None:
        return config
    offered = [offer.shown for offer in offers(plan, state, agent)]
    parts = [config.system]
    for server in dict.fromkeys(map(defined_as, _listed_by(plan, agent))):
        if instructions := state.steps[ROOT].detail.get(_instructions_key(server)):
            parts.append(f"# From the MCP server {server}, about its tools\n\n{instructions}")
    system = "\n\n".join(filter(None, parts))
    return config.model_copy(update={"tools": [*config.tools, *offered], "system": system})


async def fitted(scope: Scope, tool: Tool, arguments: JsonObject) -> JsonObject:
    """Fit the arguments to the tool's parameters, which are known once its server has listed them."""
    parameters = (await _described(scope, tool))["input_schema"].get("properties")
    if not isinstance(parameters, dict):
        parameters = {}
    schema = {"properties": parameters}
    if arguments.keys() == {UNNAMED}:
        return fit_arguments(schema, arguments[UNNAMED], written=False)
    return fit_arguments(schema, arguments, written=True)


async def parameters_of(scope: Scope, tool: Tool) -> JsonObject:
    """Return the schema of the tool's arguments as its server lists it, unless that is not a valid schema."""
    schema: JsonObject = (await _described(scope, tool))["input_schema"]
    return tool.parameters if schema_faults(schema) else schema


async def call(scope: Scope, tool: Tool, arguments: JsonObject) -> Json | WithFiles:
    """Call one tool of an MCP server."""
    timeout = MCP.settings(tool).timeout
    name = name_on_server(tool)
    as_task = AS_TASK in await _described(scope, tool)
    result = await _ask(scope, tool, lambda session: session.call(name, arguments, timeout, as_task=as_task))
    if not called_by_a_model(scope):
        return result.value
    if result.text != as_text(result.value):
        scope.note(text_for_model=result.text)
    if result.files:
        from workbench.tools.attachments import prepare

        return WithFiles(result.value, [await in_thread(prepare, file) for file in result.files])
    return result.value


def _listed_by(plan: Plan, agent: Agent) -> list[Tool]:
    return [plan.tools[name] for name in agent.tools if is_mcp(plan.tools[name])]


def _noted(state: RunState, tool: Tool) -> list[JsonObject] | None:
    tools = state.steps[ROOT].detail.get(_note_key(tool))
    return tools if isinstance(tools, list) else None


def _note_key(tool: Tool) -> str:
    return f"tools_of:{defined_as(tool)}"


def _instructions_key(server: str) -> str:
    return f"instructions_of:{server}"


async def _tools_of(scope: Scope, tool: Tool) -> list[JsonObject]:
    if (noted := _noted(scope.run.state, tool)) is not None:
        return noted
    settings = MCP.settings(tool)

    async def introduction(session: "Session") -> tuple[list[JsonObject], str]:
        return await session.list_tools(settings.timeout), session.instructions

    try:
        tools, instructions = await _ask(scope, tool, introduction)
    except ToolError as error:
        raise Failure(ErrorKind.TOOL, f"{defined_as(tool)}: {error}") from None
    if settings.tools:
        tools = [_find(tool, name, tools) for name in dict.fromkeys(settings.tools)]
    # Another step may have listed them meanwhile.
    if _noted(scope.run.state, tool) is None:
        note: JsonObject = {_note_key(tool): tools}
        if instructions:
            note[_instructions_key(defined_as(tool))] = instructions
        scope.run.log.append(events.StepNoted, ROOT, note)
    return await _tools_of(scope, tool)


async def _described(scope: Scope, tool: Tool) -> JsonObject:
    return _find(tool, name_on_server(tool), await _tools_of(scope, tool))


def _find(tool: Tool, name: str, tools: list[JsonObject]) -> JsonObject:
    by_name = {listed["name"]: listed for listed in tools}
    if name not in by_name:
        advice = f"{suggest(name, by_name)} It has: {listing(by_name)}."
        raise Failure(ErrorKind.TOOL, f"The MCP server {defined_as(tool)} has no tool {name!r}.{advice}")
    return by_name[name]


async def _ask(scope: Scope, tool: Tool, request: Callable[["Session"], Awaitable[T]]) -> T:
    environment = scope.run.environment
    run_id = scope.run.state.run_id
    timeout = MCP.settings(tool).timeout
    connection = environment.connection(tool)
    session = await environment.servers.session(connection, run_id, timeout)
    from workbench.tools.mcp.session import SessionLost

    try:
        return await request(session)
    except SessionLost:
        return await request(await environment.servers.session(connection, run_id, timeout))


def _model_name(wanted: str, taken: set[str]) -> str:
    """Return a free name that the API accepts. To change how would break the reasoning signatures of paused runs."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    while name in taken or len(name) > MAX_MODEL_NAME:
        name = f"{name[: MAX_MODEL_NAME - _SUFFIX_LENGTH - 1]}_{digest([wanted, name])[:_SUFFIX_LENGTH]}"
    return name
