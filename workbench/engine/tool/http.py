"""Calls an `http` tool with what only the run knows: how to reach the server today, and the step's key."""

from workbench.definitions.builtins import HTTP
from workbench.definitions.models import Tool
from workbench.engine.scope import Scope
from workbench.engine.tool.context import idempotency_key
from workbench.tools.builtin.http import request
from workbench.values import JsonObject


async def call(scope: Scope, tool: Tool, arguments: JsonObject) -> JsonObject:
    """Make the request. Raises ToolError."""
    connection = scope.run.environment.connection(tool)
    return await request(HTTP.settings(tool), connection, arguments, idempotency_key(scope))
