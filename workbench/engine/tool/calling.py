"""A tool's step: rights, approval, the call, and the doubt when an action was cut short."""

import asyncio
import json
from functools import partial

from workbench.definitions.models import Tool
from workbench.definitions.schemas import violations
from workbench.definitions.servers import is_remote
from workbench.engine import cache
from workbench.engine.agent import memory
from workbench.engine.debug import forks
from workbench.engine.failures import Failure
from workbench.engine.questions import QuestionSpec, ask, await_answer
from workbench.engine.scope import Scope
from workbench.engine.tool import interviews, mcp, remote
from workbench.errors import ToolError, ToolTimeout, UnusableResult
from workbench.providers.stub import placeholder
from workbench.tools.builtin.calling import READERS, call_builtin
from workbench.tools.python.decorator import ToolContext
from workbench.values import Json, JsonObject, digest, to_json


async def run_tool(tool: Tool, scope: Scope, arguments: JsonObject) -> Json:
    if tool.roles:
        _require_rights(scope, tool)
    if tool.builtin and (wrong := violations(tool.parameters, arguments)):
        raise Failure("tool", f"Wrong arguments for {tool.name}: {' '.join(wrong)}")
    if tool.builtin and tool.implementation == "ask_human":
        return await await_answer(QuestionSpec.of(tool.config, arguments), scope, arguments)
    if scope.run.plan.stub and tool.leaves_a_trace:
        return _not_called(tool)
    if tool.builtin and tool.implementation == "mcp":
        arguments = await mcp.fitted(scope, tool, arguments)
    if tool.approval or scope.approval == "all" or (scope.approval == "acts" and tool.acts):
        await _require_approval(scope, tool, arguments)
    if tool.builtin and tool.implementation == "interview":
        return await interviews.run_interview(scope, tool, arguments.get("context"))
    try:
        if tool.acts and not tool.idempotent:
            return await _act_once(scope, tool, arguments)
        return await _call(scope, tool, arguments)
    except ToolError as error:
        raise Failure("timeout" if isinstance(error, ToolTimeout) else "tool", f"{tool.name}: {error}") from None


def _not_called(tool: Tool) -> Json:
    try:
        return placeholder(tool.returns) if tool.returns else {"stub": True}
    except ValueError:
        return {"stub": True}


def _require_rights(scope: Scope, tool: Tool) -> None:
    person = scope.run.person
    held = scope.run.environment.roles_of(person)
    holders = [*([] if held is None else [(person, frozenset(held))]), *scope.role_limits]
    for holder, roles in holders:
        if roles.isdisjoint(tool.roles):
            needed = " or ".join(tool.roles)
            raise Failure("forbidden", f"{tool.name} needs the role {needed}, which {holder} does not have.")


async def _require_approval(scope: Scope, tool: Tool, arguments: JsonObject) -> None:
    if tool.builtin:
        fixed = {key: value for key, value in tool.config.items() if key in ("agent", "command", "root") and value}
    else:  # such a value may well be a key, and the question may go out over HTTP
        fixed = dict.fromkeys(tool.config, "(fixed by its definition)")
    wording = QuestionSpec(f"Allow {tool.name} with these arguments?", _shown(arguments | fixed), ("approve", "deny"))
    number = scope.step.detail.get("denials", 0) + 1
    path = scope.child("approval", number)
    if await ask(scope, path, "approval", wording) == "deny":
        scope.note(denials=number)  # so that a resume asks again
        person = scope.run.state.steps[path].detail["reply"]["by"]
        raise Failure("denied", f"{person} denied this call of {tool.name}. It was not made.")


async def _act_once(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    """The call is marked as in flight on disk before it begins. If that mark is ever met again, a person decides."""
    while True:
        detail = scope.step.detail
        tries = detail.get("tries", 0)
        if doubt := _doubt(scope, tool):
            tries = max(tries, 1)
            wording = QuestionSpec(doubt, _shown(arguments), ("retry", "skip", "fail"))
            choice = await ask(scope, scope.child("recovery", tries), "recovery", wording)
            if choice == "skip":
                return forks.SKIPPED
            if choice == "fail":
                scope.note(tries=tries + 1)  # so that a resume asks again
                raise Failure("abandoned", f"{tool.name} may already have acted, and a person chose to fail it.")
        scope.check()
        # A remote run is found again by its key, so a crash leaves no doubt about it.
        scope.note(in_flight=not is_remote(tool), tries=tries + 1)
        try:
            return await _call(scope, tool, arguments)
        except (ToolTimeout, remote.Lost):
            continue
        except ToolError as error:
            scope.note(in_flight=isinstance(error, UnusableResult))
            raise


def _doubt(scope: Scope, tool: Tool) -> str | None:
    if lost := scope.step.detail.get("remote_lost"):
        return f"{tool.name}: {lost} It may have acted. Start a new one (retry), skip the call, or fail?"
    in_flight = scope.step.detail.get("in_flight")
    if in_flight:
        return f"{tool.name} gave no result, so it may or may not have acted. What should happen?"
    if in_flight is None and (how := forks.earlier_action(scope)):
        return f"The original run already called {tool.name} {how}. Call it again (retry), skip it, or fail?"
    return None


async def _call(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    run = scope.run
    await run.log.commit()
    if not tool.builtin:
        arguments = arguments | tool.config if tool.config else arguments
        return await _call_python(scope, tool, arguments)
    if tool.implementation == "mcp":
        return await mcp.call(scope, tool, arguments)
    if tool.implementation == "remote":
        return await remote.call(scope, tool, arguments["input"], _key(scope))
    if tool.implementation == "remember":
        return await memory.remember(scope, arguments["text"])
    if tool.implementation == "recall":
        return await memory.recall(scope, arguments.get("query"), arguments.get("limit"))
    if scope.caching and tool.implementation in READERS:
        return await cache.watched_read(scope, tool, arguments)
    return to_json(await call_builtin(tool, arguments, scope.walls))


async def _call_python(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    task = asyncio.current_task()
    assert task
    try:
        output = await scope.run.environment.python.call(tool.implementation, arguments, partial(_context, scope))
    except asyncio.CancelledError:
        if task.cancelling():
            raise
        raise ToolError("it raised CancelledError, although nothing cancelled it") from None
    if task.cancelling():  # the tool swallowed it
        raise asyncio.CancelledError
    return output


def _context(scope: Scope) -> ToolContext:
    run_id, output_dir = scope.run.state.run_id, scope.output_dir
    try:
        output_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolError(f"Its output folder {output_dir} cannot be made: {error.strerror}.") from None
    return ToolContext(run_id, scope.here, scope.run.person, output_dir, to_json(scope.input), _key(scope))


def _key(scope: Scope) -> str:
    return digest([scope.run.state.run_id, scope.here])[:32]


def _shown(arguments: JsonObject) -> str:
    return json.dumps(arguments, ensure_ascii=False, indent=2)
