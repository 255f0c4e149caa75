"""Runs a tool's step: checks the roles, asks for approval, and makes the call.

If a call that acts was cut short, nobody knows whether it happened, so a person decides what to do.
"""

import asyncio
from functools import partial

from workbench.definitions.builtins import Receives, builtin_of, leaves_a_trace
from workbench.definitions.models import Tool
from workbench.definitions.schemas import violations
from workbench.engine import attachments, cache
from workbench.engine.debug import forks
from workbench.engine.failures import Failure
from workbench.engine.questions import QuestionSpec, ask
from workbench.engine.scope import Scope
from workbench.engine.tool import approvals, remote
from workbench.engine.tool.context import tool_context
from workbench.engine.tool.scripted import scripted_result
from workbench.errors import OutcomeUnknown, ToolError, ToolTimeout, UnusableResult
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
    if builtin and builtin.is_a_question and cases is None:
        return await load_function(builtin.function)(scope, tool, arguments)
    if scope.run.plan.stub and leaves_a_trace(tool):
        return _stub_result(tool)
    if builtin and builtin.fit_arguments and cases is None:
        arguments = await load_function(builtin.fit_arguments)(scope, tool, arguments)
    if approvals.may_ask(scope, tool):
        arguments = await approvals.approved_arguments(scope, tool, arguments)
    if cases is not None:
        return await scripted_result(cases, scope, arguments)
    if builtin and builtin.asks_a_person:
        return await load_function(builtin.function)(scope, tool, arguments)
    try:
        if tool.acts and not tool.idempotent:
            return await _act_once(scope, tool, arguments)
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


async def _act_once(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    """Mark the call as in flight on disk, then make it. If that mark is ever met again, a person decides."""
    builtin = builtin_of(tool)
    survives_a_crash = builtin is not None and builtin.survives_a_crash
    while True:
        tries = scope.step.detail.get("tries", 0)
        if question := _recovery_question(scope, tool):
            tries = max(tries, 1)
            spec = QuestionSpec(
                question=question, context=approvals.shown(arguments), options=("retry", "skip", "fail")
            )
            choice = await ask(scope, scope.child("recovery", tries), "recovery", spec)
            if choice == "skip":
                return forks.SKIPPED_OUTPUT
            if choice == "fail":
                scope.note(tries=tries + 1)  # so that a resume asks again
                message = f"{tool.name} may already have acted, and a person chose to fail it."
                raise Failure(ErrorKind.ABANDONED, message)
        scope.raise_if_halted()
        scope.note(in_flight=not survives_a_crash, tries=tries + 1)
        try:
            return await _call(scope, tool, arguments)
        except (OutcomeUnknown, remote.RemoteRunLost):
            continue
        except ToolError as error:
            scope.note(in_flight=isinstance(error, UnusableResult))
            raise


def _recovery_question(scope: Scope, tool: Tool) -> str | None:
    """Return what to ask a person if this call may already have acted, and None if it surely has not."""
    if lost := scope.step.detail.get("remote_lost"):
        return f"{tool.name}: {lost} It may have acted. Start a new one (retry), skip the call, or fail?"
    in_flight = scope.step.detail.get("in_flight")
    if in_flight:
        return f"{tool.name} gave no result, so it may or may not have acted. What should happen?"
    if in_flight is None and (how := forks.earlier_action(scope)):
        return f"The original run already called {tool.name} {how}. Call it again (retry), skip it, or fail?"
    return None


async def _call(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    await scope.run.log.commit()
    return await attachments.keep_files(scope, await _result_of(scope, tool, arguments))


async def _result_of(scope: Scope, tool: Tool, arguments: JsonObject) -> Json | WithFiles:
    builtin = builtin_of(tool)
    if builtin is None:
        return await _call_python(scope, tool, arguments | tool.config)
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
    if (given := attachments.of_the_run(scope)) and python.takes_context(tool.implementation):
        files = await attachments.read_all(scope, given)
    try:
        output = await python.call(tool.implementation, arguments, partial(tool_context, scope, files))
    except asyncio.CancelledError:
        if task.cancelling():
            raise
        raise ToolError("it raised CancelledError, although nothing cancelled it") from None
    if task.cancelling():  # The tool caught the cancellation, and went on.
        raise asyncio.CancelledError
    return output
