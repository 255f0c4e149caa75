"""Events from the files of a folder or a Maildir, which are left as they are."""

import asyncio
import contextlib
import hashlib
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from workbench.definitions.parsing.decoding import decode_text
from workbench.definitions.triggers import Folder
from workbench.definitions.workspace import resolve_path
from workbench.errors import WorkbenchError
from workbench.records.attachments import MAX_BYTES, Attachment
from workbench.records.triggers import Arrival
from workbench.triggers.base import Poll, Poller, is_full
from workbench.triggers.mail import MAX_MAIL_BYTES, read_mail
from workbench.values import Json, clean_text

SETTLE_SECONDS = 2.0
"""How long a new file must stay the same to count as written."""
_OLD_SECONDS = 60
"""A file that has not changed for this long is not watched for `SETTLE_SECONDS` first."""
_RECHECK_MS = 5000
_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload", "~")


class _Found(NamedTuple):
    path: Path
    changed_at: float
    stamp: str
    """Differs whenever the file's name or content does."""


class Drop(Poller):
    """Gives an event for each file. Its cursor is the stamps of the files that it has read and that are still there."""

    def __init__(self, settings: Folder, workspace: Path) -> None:
        self._folder = resolve_path(workspace, settings.path)
        self._glob = settings.glob

    def require_ready(self) -> None:
        """It needs a folder that can be listed."""
        try:
            os.scandir(self._folder).close()
        except OSError as error:
            advice = "Create it, or correct `path`."
            raise WorkbenchError(f"The folder {self._folder} cannot be read: {error.strerror}. {advice}") from None

    def poll(self, cursor: Json) -> Poll:
        """Read the files that are new or changed, oldest first, but none that is still being written."""
        is_maildir = all((self._folder / name).is_dir() for name in ("new", "cur"))
        present = sorted(self._list(is_maildir), key=lambda file: (file.changed_at, file.path))
        known = set(cursor) if isinstance(cursor, list) else set()
        read = {file.stamp for file in present} & known
        new = [file for file in present if file.stamp not in known]
        if new and not is_maildir:  # A mail enters a Maildir whole, by a rename.
            if any(file.changed_at > time.time() - _OLD_SECONDS for file in new):
                time.sleep(SETTLE_SECONDS)
            being_written = _open_for_writing()
            new = [file for file in new if file.path not in being_written]

        arrivals: list[Arrival] = []
        error = None
        for file in new:
            if is_full(arrivals):
                return Poll(arrivals, sorted(read), has_more=True, error=error)
            try:
                arrival = self._read(file.path, is_maildir)
            except FileNotFoundError:
                continue
            except (OSError, WorkbenchError) as cause:
                error = clean_text(f"{file.path} cannot be read. {getattr(cause, 'strerror', cause)}")
                continue
            if _found(file.path) == file:
                arrivals.append(arrival)
                read.add(file.stamp)
        return Poll(arrivals, sorted(read), error=error)

    async def pause(self) -> None:
        """Wait for a change. The time-out finds what the system does not tell of, as on a network drive."""
        from watchfiles import awatch

        changes = awatch(self._folder, watch_filter=None, rust_timeout=_RECHECK_MS, yield_on_timeout=True)
        try:
            async with contextlib.aclosing(changes):
                await anext(changes)
        except (OSError, RuntimeError):  # The folder is missing, or the system has no watch left to give.
            await asyncio.sleep(_RECHECK_MS / 1000)

    def _list(self, is_maildir: bool) -> Iterator[_Found]:
        folders = [self._folder / "new", self._folder / "cur"] if is_maildir else [self._folder]
        for folder in folders:
            for path in folder.glob(self._glob):
                is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
                if not is_hidden and not path.name.endswith(_UNFINISHED) and (file := _found(path)):
                    yield file

    def _read(self, path: Path, is_maildir: bool) -> Arrival:
        with path.open("rb") as file:
            data = file.read(MAX_MAIL_BYTES + 1)
            if is_maildir or path.suffix.lower() == ".eml":
                return read_mail(data)
            file.seek(0)
            hash = hashlib.file_digest(file, "sha256").hexdigest()
        name = clean_text(str(path.relative_to(self._folder)))
        return Arrival(
            identity=f"{name} {hash}",
            title=name,
            data={"name": name, "text": _text_in(data) if len(data) <= MAX_BYTES else None},
            files=[Attachment(path.name, data)],
        )


def _text_in(data: bytes) -> str | None:
    try:
        return decode_text(data)
    except ValueError:
        return None


def _found(path: Path) -> _Found | None:
    """Describe a regular file. A symlink is none, as it could hand a model any file of the machine."""
    try:
        status = path.lstat()
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    facts = (str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _Found(path, status.st_mtime, hashlib.sha256(ascii(facts).encode()).hexdigest()[:16])


def _open_for_writing() -> set[Path]:
    """Return the files that a program has open for writing, as far as the system shows them to this user."""
    files = set()
    for descriptors in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            for link in (descriptors / "fd").iterdir():
                with contextlib.suppress(OSError):
                    if link.lstat().st_mode & stat.S_IWUSR:
                        files.add(link.readlink())
    return files
