"""Reads the files that a caller attaches to a new run, and stores them."""

from collections.abc import Sequence
from pathlib import Path

from workbench.definitions.workspace import resolve_path
from workbench.errors import WorkbenchError
from workbench.records.attachments import (
    MAX_BYTES,
    MAX_TOTAL_BYTES,
    MB,
    Attachment,
    StoredAttachment,
    require_size,
    require_totals,
)
from workbench.store.protocol import Blobs
from workbench.threads import in_thread

_BYTES_PER_WRITE = 16 * 1024 * 1024


async def store_attachments(
    blobs: Blobs, run_id: str, files: Sequence[str | Path | Attachment], *, is_batch: bool
) -> list[StoredAttachment]:
    """Store the files for a run that is about to be recorded. In a batch, the limits are for each file alone."""
    from workbench.tools.attachments import prepare

    # Every file is looked at first, so that a refusal leaves nothing in the store.
    sizes = await in_thread(lambda: [_checked_size(file) for file in files])
    if not is_batch:
        require_totals(sizes)
    records = []
    waiting: dict[str, bytes] = {}
    waiting_bytes = 0
    for file in files:
        prepared = await in_thread(prepare, await in_thread(_read, file))
        records.append(prepared.record)
        waiting |= prepared.blobs
        waiting_bytes += prepared.record["bytes"]
        # A batch may be of a folder that would not fit in memory.
        if waiting_bytes > _BYTES_PER_WRITE:
            await blobs.put(run_id, waiting)
            waiting = {}
            waiting_bytes = 0
    await blobs.put(run_id, waiting)
    return records


def read_attachments(files: Sequence[str | Path | Attachment]) -> list[Attachment]:
    """Read the files for a run on a server. They go in one request, so even a batch's are limited together."""
    if sum(map(_checked_size, files)) > MAX_TOTAL_BYTES:
        raise WorkbenchError(f"A server takes {MAX_TOTAL_BYTES // MB} MB of files at a time. Give fewer.")
    return [_read(file) for file in files]


def _checked_size(file: object) -> int:
    if isinstance(file, Attachment):
        require_size(file.name, len(file.data))
        return len(file.data)
    if not isinstance(file, str | Path):
        raise WorkbenchError(f"attach takes paths and Attachment(name, data), not {type(file).__name__}.")
    path = resolve_path(Path(), file)
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise _unreadable(file, error) from None
    if path.is_dir():
        raise WorkbenchError(f"{str(file)!r} is a folder. Attach the files in it, or make a batch of it.")
    require_size(str(file), size)
    return size


def _read(file: str | Path | Attachment) -> Attachment:
    if isinstance(file, Attachment):
        return file
    try:
        with resolve_path(Path(), file).open("rb") as opened:
            # A pipe has no size until it is read.
            return Attachment(Path(file).name, opened.read(MAX_BYTES + 1))
    except OSError as error:
        raise _unreadable(file, error) from None


def _unreadable(file: str | Path, error: Exception) -> WorkbenchError:
    return WorkbenchError(f"Cannot attach {str(file)!r}: {getattr(error, 'strerror', None) or error}.")
