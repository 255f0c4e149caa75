"""Lists and reads a run's files. Only what a run's own listing has can be read through that run."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from workbench.errors import NotFound, StoreError, WorkbenchError, suggest
from workbench.records.run_files import RunFile, attachments_of, safe_name
from workbench.records.state import RunState
from workbench.store.protocol import Blobs, Outputs
from workbench.threads import in_thread
from workbench.tools.builtin.text import mime_type_by_name
from workbench.values import clean_text

_ATTACHMENTS_FOLDER = "attachments"


async def list_files(state: RunState, output_folder: Path, outputs: Outputs | None = None) -> list[RunFile]:
    """Return what the run wrote, and then its attachments."""
    if outputs is None:
        files = await in_thread(_written, output_folder)
    else:
        saved = await outputs.files(state.run_id)
        files = [_written_file(file.path, file.bytes, sha256=file.sha256) for file in saved]
    paths = _UniquePaths([file["path"] for file in files])
    listed = set()
    for step, file in attachments_of(state):
        if (file["name"], file["sha256"]) in listed:
            continue
        listed.add((file["name"], file["sha256"]))
        files.append(
            {
                "path": paths.take(PurePosixPath(_ATTACHMENTS_FOLDER, safe_name(file["name"]))),
                "name": file["name"],
                "origin": "attached" if step is None else "tool",
                "mime_type": file["mime_type"],
                "bytes": file["bytes"],
                "sha256": file["sha256"],
                "step": step,
                "caveat": file.get("caveat"),
                "location": None,
            }
        )
    return files


async def read_files(blobs: Blobs, files: Sequence[RunFile], paths: Sequence[str]) -> list[bytes]:
    """Return the bytes of the listed files that have these paths."""
    by_path = {file["path"]: file for file in files}
    contents = []
    for path in paths:
        if path not in by_path:
            raise NotFound(f"The run has no file {path[:200]!r}.{suggest(path[:200], by_path)}")
        contents.append(await _read(blobs, by_path[path]))
    return contents


async def _read(blobs: Blobs, file: RunFile) -> bytes:
    if file["location"] is not None:
        try:
            return await in_thread(Path(file["location"]).read_bytes)
        except OSError as error:
            raise WorkbenchError(f"Cannot read {file['path']!r}: {error.strerror}.") from None
    assert file["sha256"]
    data = await blobs.get(file["sha256"])
    if data is None:
        raise StoreError(f"The stored copy of {file['name']!r} was changed or removed. Attaching it again mends it.")
    return data


def _written(folder: Path) -> list[RunFile]:
    """List the plain files below a folder. A link is left out, as it could lead anywhere on this machine."""
    files: list[RunFile] = []
    for parent, folders, names in os.walk(folder):
        folders.sort()
        for name in sorted(names):
            location = Path(parent, name)
            try:
                status = location.lstat()
            except OSError:  # A tool has just removed it.
                continue
            if stat.S_ISREG(status.st_mode):
                path = location.relative_to(folder).as_posix()
                files.append(_written_file(path, status.st_size, location=str(location)))
    return files


def _written_file(path: str, size: int, *, location: str | None = None, sha256: str | None = None) -> RunFile:
    name = PurePosixPath(path).name
    return {
        "path": clean_text(path),
        "name": clean_text(name),
        "origin": "written",
        "mime_type": mime_type_by_name(name) or "application/octet-stream",
        "bytes": size,
        "sha256": sha256,
        "step": None,
        "caveat": None,
        "location": location,
    }


class _UniquePaths:
    """Hands out paths that differ even where the case of letters does not count, as on macOS."""

    def __init__(self, taken: Sequence[str]) -> None:
        self._last_number = {path.casefold(): 1 for path in taken}

    def take(self, wanted: PurePosixPath) -> str:
        key = str(wanted).casefold()
        path = wanted
        while str(path).casefold() in self._last_number:
            self._last_number[key] += 1
            path = wanted.with_stem(f"{wanted.stem}-{self._last_number[key]}")
        self._last_number[str(path).casefold()] = 1
        return str(path)
