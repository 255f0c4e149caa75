"""The terminal interface."""

from pathlib import Path


def run_tui(
    folder: Path, *, person: str | None = None, demo: bool = False, agent: str | None = None, replay: str | None = None
) -> None:
    """Return when the user quits. Raises WorkbenchError if the workspace or its store cannot be opened.

    `agent` is selected at first; `replay` is a run to open at its first step.
    """
    from workbench.tui.app import WorkbenchApp

    app = WorkbenchApp(folder, person=person, demo=demo, agent=agent, replay=replay)
    if refusal := app.run():
        raise refusal
    if app.return_code:
        raise SystemExit(app.return_code)
