"""Copies a run's files into a folder on this machine, through any client."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.api.client import Client
from workbench.errors import WorkbenchError
from workbench.files import replace_file
from workbench.records.attachments import MB
from workbench.records.run_files import RunFile
from workbench.threads import in_thread

_BYTES_PER_REQUEST = 32 * MB


async def fetch(client: Client, run_id: str, files: Sequence[RunFile], folder: Path) -> None:
    """Save each file under its own path below the folder."""
    for group in _groups(files):
        paths = [file["path"] for file in group]
        for path, data in zip(paths, await client.read_files(run_id, paths), strict=True):
            target = folder / path
            # The paths may have come from a server, and the folder may hold links.
            if not target.resolve().is_relative_to(folder.resolve()):
                raise WorkbenchError(f"{path!r} would lead out of {folder}. Choose an empty folder.")
            await in_thread(save, target, data)


def save(target: Path, data: bytes) -> None:
    """Write a file, unless one with other content is there."""
    try:
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            replace_file(target, data)
        elif not target.is_file() or target.read_bytes() != data:
            raise WorkbenchError(f"{target} is there already, and differs. Move it away, or save to another place.")
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"Cannot write {target}: {getattr(error, 'strerror', None) or error}.") from None


def _groups(files: Sequence[RunFile]) -> Iterator[list[RunFile]]:
    group: list[RunFile] = []
    size = 0
    for file in files:
        if group and size + file["bytes"] > _BYTES_PER_REQUEST:
            yield group
            group = []
            size = 0
        group.append(file)
        size += file["bytes"]
    if group:
        yield group
