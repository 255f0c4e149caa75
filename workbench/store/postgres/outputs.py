"""Keeps each run's output folder in the database, by hash, so that any machine can go on with the run."""

import asyncio
import hashlib
import logging
import os
import stat
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from weakref import WeakValueDictionary

from workbench.errors import StoreError
from workbench.records.events import damaged, now
from workbench.store.protocol import OutputFile, Outputs
from workbench.store.sql import blobs
from workbench.store.sql.database import Database, Transaction
from workbench.threads import in_thread

MAX_FILE_BYTES = 256 * 1024 * 1024

_SETTLED_NS = 50_000_000
"""A file's time moves in ticks. One that is younger than this could change again without its time changing."""

_log = logging.getLogger("workbench.store")


class Saved(NamedTuple):
    """What the database knows of a file. One that has been deleted has no `sha256`."""

    sha256: str | None
    bytes: int
    mode: int
    modified_ns: int


_DELETED = Saved(None, 0, 0, 0)


class PostgresOutputs(Outputs):
    """Reads and writes the table `output_files`. The bytes are in `blobs`."""

    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._blobs = blobs.SqlBlobs(database)
        self._folder = home / "output"
        self._saving: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def save(self, run_id: str) -> None:
        folder = self._folder / run_id
        if not folder.is_dir():
            return
        async with self._saving.setdefault(run_id, asyncio.Lock()):
            known = await self._known(run_id)
            changes = changes_in(folder, known)
            # One file at a time, so that no transaction is long and only one file is in memory.
            while change := await in_thread(next, changes, None):
                await self._database.write(partial(_record_fenced, run_id, change))

    async def restore(self, run_id: str) -> None:
        """Bring the folder on this machine up to date. A file of which the database has never known stays."""
        folder = self._folder / run_id
        for path, saved in (await self._known(run_id)).items():
            if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
                raise damaged(run_id, f"its file {path!r} is outside its output folder")
            try:
                await self._restore_file(run_id, folder / path, saved)
            except OSError as error:
                raise StoreError(f"Cannot restore {folder / path} from the database: {error.strerror}.") from None

    async def files(self, run_id: str) -> list[OutputFile]:
        known = await self._known(run_id)
        return [OutputFile(path, saved.bytes, saved.sha256) for path, saved in known.items() if saved.sha256]

    async def _known(self, run_id: str) -> dict[str, Saved]:
        sql = "SELECT path, sha256, bytes, mode, modified_ns FROM output_files WHERE run_id = ? ORDER BY path"
        return {os.fsdecode(path): Saved(*rest) for path, *rest in await self._database.read(sql, (run_id,))}

    async def _restore_file(self, run_id: str, file: Path, saved: Saved) -> None:
        if saved.sha256 is None:
            if file.is_file():
                file.unlink()
        elif await in_thread(_hash_on_disk, file) != saved.sha256:
            data = await self._blobs.get(saved.sha256)
            if data is None:
                raise damaged(run_id, f"its file {file.name!r} was changed or removed")
            await in_thread(_write, file, data, saved)


class Change(NamedTuple):
    """A file that differs from what the database knows, and its bytes if those are new."""

    path: str
    saved: Saved
    data: bytes | None = None


def changes_in(folder: Path, known: dict[str, Saved]) -> Iterator[Change]:
    """Compare the plain files below a folder with what is known. A link is left out, as it could lead anywhere."""
    gone = {path for path, saved in known.items() if saved.sha256}
    for parent, _folders, names in os.walk(folder):
        for name in names:
            file = Path(parent, name)
            path = file.relative_to(folder).as_posix()
            try:
                change = _change_of(file, path, known.get(path, _DELETED))
            except OSError:  # A tool has just removed it, or has made it unreadable.
                continue
            gone.discard(path)
            if change:
                yield change
    for path in gone:
        yield Change(path, _DELETED)


def record(db: Transaction, run_id: str, change: Change) -> None:
    """Write a change of a run's file."""
    if change.saved.sha256 and change.data is not None:
        blobs.keep(db, run_id, change.saved.sha256, change.data)
    db.execute(
        "INSERT INTO output_files VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
        " ON CONFLICT (run_id, path) DO UPDATE SET sha256 = ?3, bytes = ?4, mode = ?5, modified_ns = ?6",
        (run_id, os.fsencode(change.path), *change.saved),
    )


def copy(db: Transaction, original: str, fork: str) -> None:
    """Give a fork the files of its original: steps that are copied may have left some for those that run again."""
    db.execute(
        "INSERT INTO output_files SELECT ?2, path, sha256, bytes, mode, modified_ns FROM output_files"
        " WHERE run_id = ?1",
        (original, fork),
    )
    db.execute(
        "INSERT INTO blob_holders SELECT ?1, sha256, ?2 FROM output_files WHERE run_id = ?1 AND sha256 IS NOT NULL"
        " ON CONFLICT DO NOTHING",
        (fork, now()),
    )


def _record_fenced(run_id: str, change: Change, db: Transaction) -> None:
    db.fence(run_id)
    record(db, run_id, change)


def _change_of(file: Path, path: str, old: Saved) -> Change | None:
    status = file.lstat()
    mode = status.st_mode & 0o777
    if not stat.S_ISREG(status.st_mode):
        return Change(path, _DELETED) if old.sha256 else None
    if old.sha256 and (status.st_size, mode, status.st_mtime_ns) == (old.bytes, old.mode, old.modified_ns):
        return None
    if status.st_size > MAX_FILE_BYTES:
        _log.warning("%s is over %d MB, so it stays on this machine alone.", file, MAX_FILE_BYTES // 2**20)
        return Change(path, _DELETED) if old.sha256 else None
    is_settled = time.time_ns() - status.st_mtime_ns > _SETTLED_NS
    data = file.read_bytes()
    new = Saved(hashlib.sha256(data).hexdigest(), len(data), mode, status.st_mtime_ns if is_settled else 0)
    if new == old:
        return None
    return Change(path, new, None if new.sha256 == old.sha256 else data)


def _hash_on_disk(file: Path) -> str | None:
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _write(file: Path, data: bytes, saved: Saved) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # It may be read-only, or a link.
    file.write_bytes(data)
    file.chmod(saved.mode & 0o777)
    if saved.modified_ns:
        os.utime(file, ns=(saved.modified_ns, saved.modified_ns))
