"""Calls the tools that a server runs only as tasks, which it starts at once and is then asked about."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, types

from workbench.errors import ToolError
from workbench.values import JsonObject

_USUAL_POLL_MS = 1000
_LEAST_POLL_MS = 50


def requires_a_task(tool: types.Tool) -> bool:
    """Say whether the tool refuses an ordinary call."""
    return tool.execution is not None and tool.execution.task_support == "required"


def takes_tasks(client: Client) -> bool:
    """Say whether the server has declared that it runs tools as tasks."""
    tasks = client.server_capabilities.tasks
    return bool(tasks and tasks.requests and tasks.requests.tools and tasks.requests.tools.call is not None)


async def admit_tasks(message: Any, call_next: Callable[[Any], Awaitable[JsonObject]]) -> JsonObject:
    """This is middleware for the SDK, which refuses any reply to a call that has no `content`, as a task has not."""
    reply = await call_next(message)
    if message.method == "tools/call" and "task" in (message.params or {}):
        return {"content": [], **reply}
    return reply


async def call_as_task(
    client: Client, name: str, arguments: JsonObject, on_progress: Callable[[], Awaitable[None]]
) -> types.CallToolResult:
    """Start a task and wait for its result. Each change in what the server says of it counts as progress."""
    send = client.session.send_request
    call = types.CallToolRequestParams(name=name, arguments=arguments, task=types.TaskMetadata())
    task = (await send(types.CallToolRequest(params=call), types.CreateTaskResult)).task
    status = types.GetTaskRequest(params=types.GetTaskRequestParams(task_id=task.task_id))
    while task.status == "working":
        await asyncio.sleep(max(task.poll_interval or _USUAL_POLL_MS, _LEAST_POLL_MS) / 1000)
        before, task = task, await send(status, types.GetTaskResult)
        if (task.last_updated_at, task.status_message) != (before.last_updated_at, before.status_message):
            await on_progress()
    if task.status == "cancelled":
        raise ToolError("The MCP server cancelled the call.")
    result = types.GetTaskPayloadRequest(params=types.GetTaskPayloadRequestParams(task_id=task.task_id))
    return await send(result, types.CallToolResult)
