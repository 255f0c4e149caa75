"""The terminal interface."""

import gc
from pathlib import Path

from workbench.api.connect import Server
from workbench.tui.garbage import resume_collecting


def run_tui(
    folder: Path | Server,
    *,
    person: str | None = None,
    demo: bool = False,
    agent: str | None = None,
    replay: str | None = None,
) -> None:
    """Run the TUI until the user quits. Raises WorkbenchError if the workspace or server cannot be opened.

    `agent` is selected at first; `replay` is a run to open at its first step. If the folder is not there, the user
    is asked what to begin with, and only then is it made.
    """
    # What is made at the start lasts to the end. Searching it for garbage would only delay the first frame.
    gc.disable()
    try:
        from workbench.tui.app import WorkbenchApp
        from workbench.tui.composer.welcome import offer_new_workspace

        beginning = None
        if isinstance(folder, Path) and not folder.is_dir():
            beginning = offer_new_workspace(folder)
            if beginning is None:
                return
        app = WorkbenchApp(
            folder,
            person=person,
            demo=demo,
            agent=agent,
            replay=replay,
            beginning=beginning,
            on_open=resume_collecting,
        )
        refusal = app.run()
    finally:
        gc.enable()
    if refusal:
        raise refusal
    if app.return_code:
        raise SystemExit(app.return_code)
