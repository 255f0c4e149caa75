"""Loads the functions that the table of built-ins names, and calls those that need nothing of a run."""

import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

from workbench.definitions.builtins import BUILTINS, Receives, builtin_of
from workbench.definitions.models import Tool
from workbench.errors import ToolError
from workbench.threads import in_thread
from workbench.tools.builtin.paths import Area, PathPolicy
from workbench.values import Json, JsonObject


@cache
def load_function(reference: str) -> Callable[..., Json]:
    """Import the function that a built-in's record names as "module:function"."""
    function: Callable[..., Json] = pkgutil.resolve_name(reference)
    return function


async def call_builtin(tool: Tool, arguments: JsonObject, policy: PathPolicy) -> Json:
    """Call a built-in that receives files or the path policy. The arguments must be valid for its schema."""
    builtin = BUILTINS[tool.implementation]
    arguments = _with_integers(arguments, builtin.parameters)
    if builtin.receives is Receives.FILES:
        return await in_thread(_call_file_tool, builtin.function, tool, arguments, policy)
    return await load_function(builtin.function)(tool, policy, **arguments)


async def preview_call(tool: Tool, arguments: JsonObject, policy: PathPolicy) -> str | None:
    """Return the diff that a call would make to a file, if any. Raises ToolError if it would be refused."""
    builtin = builtin_of(tool)
    if builtin is None or builtin.preview is None:
        return None
    if builtin.receives is not Receives.FILES:
        load_function(builtin.preview)(tool, arguments)
        return None
    diff: str | None = await in_thread(_call_file_tool, builtin.preview, tool, arguments, policy)
    return diff


def preflight_problem(tool: Tool, workspace: Path, allowed: tuple[Path, ...]) -> str | None:
    """Say why a run that can reach this tool must not start, if there is a reason."""
    builtin = builtin_of(tool)
    if builtin is None or builtin.preflight is None:
        return None
    reason: str | None = load_function(builtin.preflight)(tool, workspace, allowed)
    return reason


def _with_integers(arguments: JsonObject, schema: JsonObject) -> JsonObject:
    """JSON Schema accepts 2.0 as an integer, so make it one unless the parameter takes any number."""
    converted = dict(arguments)
    for name, value in arguments.items():
        if isinstance(value, float) and schema["properties"][name].get("type") != "number":
            converted[name] = int(value)
    return converted


def _call_file_tool(reference: str, tool: Tool, arguments: JsonObject, policy: PathPolicy) -> Json:
    function = load_function(reference)
    path = arguments.get("path", ".")
    try:
        return function(Area(tool, policy), **arguments)
    except FileNotFoundError:
        raise ToolError(f"{path!r} does not exist. Paths start at this tool's folder.") from None
    except (FileExistsError, NotADirectoryError):
        raise ToolError(f"{path!r} cannot be used: one of the folders in it is a file.") from None
    except OSError as error:
        raise ToolError(f"{path!r:.300} cannot be used: {error.strerror or error}.") from None
