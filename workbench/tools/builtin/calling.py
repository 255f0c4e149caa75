"""The way in to the built-ins that touch files and processes."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from workbench.definitions.models import Tool
from workbench.definitions.servers import is_server
from workbench.errors import ToolError
from workbench.threads import in_thread
from workbench.tools.builtin.command import command_refusal, run_command
from workbench.tools.builtin.paths import Area, PathPolicy, configured_path, not_allowed, real
from workbench.values import Json, JsonObject

READERS = frozenset({"read_file", "list_files", "search_files", "read_pdf"})
"""Their results depend on nothing but the arguments and the files."""

# Loaded on first use, so that a run pays for pypdf or regex only if it needs them.
_FILE_TOOLS = {
    "read_file": "workbench.tools.builtin.files",
    "list_files": "workbench.tools.builtin.files",
    "write_file": "workbench.tools.builtin.files",
    "search_files": "workbench.tools.builtin.search",
    "read_pdf": "workbench.tools.builtin.pdf",
}


async def call_builtin(tool: Tool, arguments: JsonObject, walls: PathPolicy) -> Json:
    """The arguments must be valid for the tool's schema."""
    # JSON Schema takes 2.0 for an integer, and these tools have no other numbers.
    given: JsonObject = {name: int(value) if type(value) is float else value for name, value in arguments.items()}
    if tool.implementation == "run_command":
        return await run_command(tool, walls, **given)
    return await in_thread(_call_file_tool, tool, given, walls)


def refusal(tool: Tool, workspace: Path, allowed: tuple[Path, ...]) -> str | None:
    """Why a run that can reach this tool must not start, if there is a reason."""
    if not tool.builtin:
        return None
    if tool.implementation == "run_command":
        return command_refusal(tool, workspace, allowed)
    if is_server(tool) and find_spec("mcp") is None:
        return f"The tool {tool.name!r} needs the MCP SDK. In workbench's source folder, run: pip install '.[mcp]'"
    if tool.implementation not in _FILE_TOOLS or tool.config.get("root") is None:
        return None
    root = real(configured_path(tool, workspace, tool.config["root"]))
    if reason := not_allowed(tool, root, workspace, allowed):
        return reason
    if tool.implementation in READERS and not root.is_dir():
        return f"The tool {tool.name!r} reads from {root}, which is not a folder. Create it, or correct `root`."
    return None


def _call_file_tool(tool: Tool, arguments: JsonObject, walls: PathPolicy) -> Json:
    name = tool.implementation
    function: Callable[..., Json] = getattr(import_module(_FILE_TOOLS[name]), name)
    path = arguments.get("path", ".")
    try:
        return function(Area(tool, walls, writing=name not in READERS), **arguments)
    except FileNotFoundError:
        raise ToolError(f"{path!r} does not exist. Paths start at this tool's folder.") from None
    except (FileExistsError, NotADirectoryError):
        raise ToolError(f"{path!r} cannot be used: one of the folders in it is a file.") from None
    except OSError as error:
        raise ToolError(f"{path!r:.300} cannot be used: {error.strerror or error}.") from None
