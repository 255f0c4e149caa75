"""What the commands that take `--script` say about it before they run anything."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.api.server_errors import NeedsWorkspace
from workbench.cli import output

if TYPE_CHECKING:
    from workbench.api.client import LocalClient


async def warn_of_unknown_names(client: "LocalClient", script: str | None) -> None:
    """Name whatever the script has replies for, but the workspace lacks."""
    if script is None:
        return
    from workbench.definitions.parsing.script_file import read_script
    from workbench.definitions.script_names import unknown_names
    from workbench.definitions.workspace import resolve_path

    file = resolve_path(Path(), script)
    if not file.is_file():  # A pipe can be read only once, and the run needs it.
        return
    with suppress(NeedsWorkspace):  # A server does not show all its names.
        for warning in unknown_names(read_script(file), await client.catalog()):
            output.say(warning, "yellow")
