"""The items of a batch that is made of a folder."""

from pathlib import Path

from workbench.cli import output
from workbench.display.formatting import count
from workbench.errors import WorkbenchError


def files_of(folder: Path) -> list[Path]:
    """Return the files that are directly in a folder, by name, without hidden ones."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise WorkbenchError(f"Cannot read {folder}: {error.strerror}.") from None
    files = [entry for entry in entries if entry.is_file()]
    if not files:
        raise WorkbenchError(f"{folder} has no files. Those that are hidden or in its subfolders do not count.")
    if folders := sum(entry.is_dir() for entry in entries):
        output.say(f"{count(folders, 'subfolder')} of {folder} left out: a batch takes only its own files.", "yellow")
    return files
