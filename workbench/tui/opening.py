"""Opens a run's file outside the TUI. It may be from a stranger, so its name alone never chooses the program."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from textual.app import App

from workbench.errors import WorkbenchError

_VIEWED = {
    "image/png": (".png",),
    "image/jpeg": (".jpg", ".jpeg"),
    "image/gif": (".gif",),
    "image/webp": (".webp",),
    "image/bmp": (".bmp",),
    "image/tiff": (".tiff", ".tif"),
    "application/pdf": (".pdf",),
}
_EDITED = ("text/", "application/json", "application/yaml", "application/xml")


def open_file(app: App[Any], path: Path, mime_type: str) -> None:
    """Show an image or a PDF in the desktop's viewer, and text in the user's editor. Any other file is refused."""
    if mime_type.startswith(_EDITED):
        from workbench.tui.composer.editor import open_editor

        open_editor(app, path, 1)
    elif mime_type in _VIEWED:
        _view(_with_true_ending(path, _VIEWED[mime_type]))
    else:
        raise WorkbenchError("Only images, PDFs and text are opened from here. Save this file if you trust it.")


def _with_true_ending(path: Path, endings: tuple[str, ...]) -> Path:
    """A desktop goes by a file's ending, so mend a false one. Only an attachment's temporary copy can have that."""
    if path.suffix.lower() in endings:
        return path
    return path.rename(path.with_name(path.name + endings[0]))


def _view(path: Path) -> None:
    opener = "open" if sys.platform == "darwin" else "xdg-open"
    if shutil.which(opener) is None:
        raise WorkbenchError(f"This machine has no {opener} to show the file with. It is at {path}")
    quiet = subprocess.DEVNULL
    subprocess.Popen([opener, path], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
