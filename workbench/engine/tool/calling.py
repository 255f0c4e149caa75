"""Runs a tool's step: checks the roles, asks for approval, and makes the call."""

import asyncio
from functools import partial

from workbench.definitions.builtins import Receives, builtin_of, leaves_a_trace
from workbench.definitions.models import Tool
from workbench.definitions.schemas import violations
from workbench.engine import attachments, cache
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope
from workbench.engine.tool import actions, approvals
from workbench.engine.tool.context import tool_context
from workbench.engine.tool.scripted import scripted_result
from workbench.errors import ToolError, ToolTimeout
from workbench.providers.stub import placeholder
from workbench.records.enums import ErrorKind
from workbench.tools.builtin.calling import call_builtin, load_function
from workbench.tools.file_results import WithFiles
from workbench.values import Json, JsonObject, to_json


async def run_tool(tool: Tool, scope: Scope, arguments: JsonObject) -> Json:
    """Call a tool as the work of the current step. Raises `Failure` if the call fails or is not allowed."""
    builtin = builtin_of(tool)
    if tool.roles:
        _require_roles(scope, tool)
    if builtin and (wrong := violations(tool.parameters, arguments)):
        raise Failure(ErrorKind.TOOL, f"Wrong arguments for {tool.name}: {' '.join(wrong)}")
    cases = scope.run.plan.script_for(tool)
    is_given = scope.run.environment.python.given_for(tool) is not None
    is_stood_in_for = is_given or cases is not None
    if builtin and builtin.is_a_question and not is_stood_in_for:
        return await load_function(builtin.function)(scope, tool, arguments)
    if scope.run.plan.stub and leaves_a_trace(tool):
        return _stub_result(tool)
    if builtin and builtin.fit_arguments and not is_stood_in_for:
        arguments = await load_function(builtin.fit_arguments)(scope, tool, arguments)
    if approvals.may_ask(scope, tool):
        arguments = await approvals.approved_arguments(scope, tool, arguments)
    if cases is not None:
        return await scripted_result(cases, scope, arguments)
    if builtin and builtin.asks_a_person and not is_given:
        return await load_function(builtin.function)(scope, tool, arguments)
    try:
        if tool.acts and not tool.idempotent:
            return await actions.act_once(scope, tool, arguments, partial(_call, scope, tool, arguments))
        return await _call(scope, tool, arguments)
    except ToolTimeout as error:
        raise Failure(ErrorKind.TIMEOUT, f"{tool.name}: {error}") from None
    except ToolError as error:
        raise Failure(ErrorKind.TOOL, f"{tool.name}: {error}") from None


def _stub_result(tool: Tool) -> Json:
    if not tool.returns:
        return {"stub": True}
    try:
        return placeholder(tool.returns)
    except ValueError:
        return {"stub": True}


def _require_roles(scope: Scope, tool: Tool) -> None:
    """The person who started the run, and each agent on the way that lists roles, must have one of the tool's."""
    person = scope.run.person
    holders = list(scope.role_limits)
    if (held := scope.run.environment.roles_of(person)) is not None:
        holders.insert(0, (person, frozenset(held)))
    for holder, roles in holders:
        if roles.isdisjoint(tool.roles):
            needed = " or ".join(tool.roles)
            raise Failure(ErrorKind.FORBIDDEN, f"{tool.name} needs the role {needed}, which {holder} does not have.")


async def _call(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    await scope.run.log.commit()
    try:
        return await attachments.keep_files(scope, await _result_of(scope, tool, arguments))
    finally:
        # Before the step's end is recorded, so that no machine finds the step finished and its files missing.
        if outputs := scope.run.store.outputs:
            await outputs.save(scope.run.state.run_id)


async def _result_of(scope: Scope, tool: Tool, arguments: JsonObject) -> Json | WithFiles:
    builtin = builtin_of(tool)
    if builtin is None or scope.run.environment.python.given_for(tool):
        return await _call_python(scope, tool, arguments)
    if builtin.receives is Receives.SCOPE:
        return await load_function(builtin.function)(scope, tool, arguments)
    if builtin.only_reads_files and scope.caching:
        return await cache.recorded_read(scope, tool, arguments)
    result = await call_builtin(tool, arguments, scope.path_policy)
    return result if isinstance(result, WithFiles) else to_json(result)


async def _call_python(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    task = asyncio.current_task()
    assert task
    python = scope.run.environment.python
    files = []
    if (given := attachments.of_the_run(scope)) and python.takes_context(tool):
        files = await attachments.read_all(scope, given)
    context = partial(tool_context, scope, files)
    try:
        if python.given_for(tool):
            output = await python.call_given(tool, arguments, context)
        else:
            output = await python.call(tool.implementation, arguments | tool.config, context)
    except asyncio.CancelledError:
        if task.cancelling():
            raise
        raise ToolError("it raised CancelledError, although nothing cancelled it") from None
    if task.cancelling():  # The tool caught the cancellation, and went on.
        raise asyncio.CancelledError
    return output
