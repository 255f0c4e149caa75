"""The terminal interface."""

import gc
from pathlib import Path


def run_tui(
    folder: Path, *, person: str | None = None, demo: bool = False, agent: str | None = None, replay: str | None = None
) -> None:
    """Return when the user quits. Raises WorkbenchError if the workspace or its store cannot be opened.

    `agent` is selected at first; `replay` is a run to open at its first step.
    """
    # What is made at the start lasts to the end. Searching it for garbage would only delay the first frame.
    gc.disable()
    try:
        from workbench.tui.app import WorkbenchApp

        app = WorkbenchApp(folder, person=person, demo=demo, agent=agent, replay=replay, on_open=_collect_again)
        refusal = app.run()
    finally:
        gc.enable()
    if refusal:
        raise refusal
    if app.return_code:
        raise SystemExit(app.return_code)


def _collect_again() -> None:
    gc.freeze()
    gc.enable()
