"""Opens the TUI, for the bare command, `demo` and `replay`."""

import os
from pathlib import Path

from workbench.api.connect import Server
from workbench.cli.session import Invocation
from workbench.errors import WorkbenchError


def open_workspace(invocation: Invocation) -> None:
    """Open the TUI on a server or the workspace, or where there is none, on one that the TUI offers to make."""
    from workbench.definitions.workspace import find_workspace

    if not has_screen():
        raise WorkbenchError("The TUI needs a terminal. In a script, use `workbench run`; `workbench --help` has more.")
    invocation.read_env_files()
    invocation.choose_server()
    if invocation.server:
        open_tui(invocation.server, invocation)
        return
    try:
        workspace = find_workspace(invocation.dir)
    except WorkbenchError:
        if invocation.dir or os.environ.get("WORKBENCH_DIR"):
            raise
        workspace = Path.cwd() / "agents"  # the TUI makes it, once the user has chosen what to begin with
    open_tui(workspace, invocation)


def has_screen() -> bool:
    """Tell whether there is a terminal on which the TUI can run."""
    return os.isatty(0) and os.isatty(1)


def open_tui(
    workspace: Path | Server,
    invocation: Invocation,
    *,
    demo: bool = False,
    agent: str | None = None,
    replay: str | None = None,
) -> None:
    """Run the TUI until the user quits."""
    from workbench.tui import run_tui

    run_tui(workspace, person=invocation.person, demo=demo, agent=agent, replay=replay)
