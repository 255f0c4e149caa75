"""Locks that the operating system drops when their process ends.

They use `flock`, which belongs to an open file, so two stores in one process exclude each other too.
"""

import contextlib
import fcntl
import logging
import mmap
import os
import secrets
import threading
import time
from pathlib import Path

from workbench import suspension
from workbench.errors import Unavailable

_FIRST_PAUSE_SECONDS = 0.0005
_LONGEST_PAUSE_SECONDS = 0.02
_QUIET_SECONDS = 2
_STOPPING_SECONDS = 3
_FIRST_WRITE_SECONDS = 10
"""A process that has written nothing yet loses nothing by giving up."""
_PATIENCE_SECONDS = 30
_LONG_PATIENCE_SECONDS = 600
"""For a holder that has said that its work is long, as an upgrade or a prune of a big store is."""

_HOLDER, _TURN, _FOR_LONG = range(3)
"""The numbers in the write lock's note: a process id or 0, how often the lock has been taken, and a flag."""
_NOTE_BYTES = 3 * 8

_log = logging.getLogger("workbench.store")

_held: set[int] = set()
"""The descriptors of every lock in this process. It is global because a fork copies them all."""


def _open(path: Path) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    _held.add(descriptor)
    return descriptor


def _close(descriptor: int) -> None:
    _held.remove(descriptor)
    os.close(descriptor)


def _drop_inherited() -> None:
    """A worker that a tool forks must not keep its dead parent's locks alive."""
    for descriptor in list(_held):
        _close(descriptor)


os.register_at_fork(after_in_child=_drop_inherited)


class WriteLock:
    """Held around every write and checkpoint: older SQLite can corrupt a WAL file when two coincide.

    The lock file holds a note on whoever has the lock, by which those who wait tell a busy store from a stuck one.
    """

    def __init__(self, home: Path, stopping: threading.Event) -> None:
        self.guard = suspension.new_guard()
        """Keeps Ctrl-Z waiting. It is held for as long as the lock is."""
        self._stopping = stopping
        self._pid = os.getpid()
        self._has_written = False
        self._path = home / "write.lock"
        self._descriptor = _open(self._path)
        self._note = _mapped_note(self._path)
        self._blocked_since = (-1, 0.0)
        """Whose turn keeps this process waiting, and since when. It outlasts a wait, so the next fails at once."""

    def __enter__(self) -> None:
        """Take the lock. Raises Unavailable if another process keeps it for too long."""
        note = self._note
        if not note[_HOLDER]:
            # Signed beforehand too, since a process that is stopped just as it gets the lock cannot sign any more.
            note[_HOLDER] = self._pid
        if not self._try():
            self._wait()
        note[_HOLDER], note[_TURN], note[_FOR_LONG] = self._pid, note[_TURN] + 1, False
        self._has_written = True

    def __exit__(self, *_: object) -> None:
        self._note[_HOLDER] = self._note[_FOR_LONG] = 0
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        self.guard.release()

    def announce_long_work(self) -> None:
        """Tell those who wait that this turn may take minutes."""
        self._note[_FOR_LONG] = True

    def close(self) -> None:
        """Close the lock file."""
        self._note.release()
        _close(self._descriptor)

    def _try(self) -> bool:
        self.guard.acquire()
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.guard.release()
            if isinstance(error, BlockingIOError):
                return False
            raise
        return True

    def _wait(self) -> None:
        """Try again and again, since `flock` has no time-out."""
        has_warned = False
        pause = _FIRST_PAUSE_SECONDS
        while not self._try():
            blocked = self._seconds_blocked()
            if blocked > self._patience():
                raise Unavailable(
                    f"Cannot write to the store: {self._holder()} holds {self._path} and does not let go. If it is "
                    "suspended, continue it with `fg` or `kill -CONT`, or end it. Nothing that was recorded is lost."
                )
            if blocked > _QUIET_SECONDS and not has_warned:
                _log.warning("Waiting for %s, which is writing to the store or is suspended.", self._holder())
                has_warned = True
            time.sleep(pause)
            pause = min(pause * 1.1, _LONGEST_PAUSE_SECONDS)

    def _seconds_blocked(self) -> float:
        """Return how long the lock has been seen in the same hands. While it passes among others, nobody is stuck."""
        if self._blocked_since[0] != self._note[_TURN]:
            self._blocked_since = self._note[_TURN], time.monotonic()
        return time.monotonic() - self._blocked_since[1]

    def _patience(self) -> float:
        if self._stopping.is_set():
            return _STOPPING_SECONDS
        if self._note[_FOR_LONG]:
            return _LONG_PATIENCE_SECONDS
        return _PATIENCE_SECONDS if self._has_written else _FIRST_WRITE_SECONDS

    def _holder(self) -> str:
        pid = self._note[_HOLDER]
        return "another process" if pid in (0, self._pid) else f"process {pid}"


def _mapped_note(path: Path) -> memoryview:
    """Map the note into memory, where writing it costs no system call."""
    # A mapping keeps its file open, so it must not be made from the descriptor that is locked.
    with path.open("r+b", buffering=0) as file:
        if path.stat().st_size < _NOTE_BYTES:
            file.write(bytes(_NOTE_BYTES))
        return memoryview(mmap.mmap(file.fileno(), _NOTE_BYTES)).cast("q")


def is_in_use(home: Path) -> bool:
    """Tell whether a process that has written to the store in this state folder still has it open."""
    onlooker = Owner(home)
    return any(onlooker.is_alive(mark.name) for mark in home.glob("owners/*"))


class Owner:
    """Marks one open store as alive. All of its runs share the one lock."""

    def __init__(self, home: Path) -> None:
        self.id = secrets.token_hex(8)
        self._folder = home / "owners"
        self._descriptor: int | None = None

    def mark_alive(self) -> None:
        """Make the mark if it is not there yet, and clear away dead ones. Call it under the write lock."""
        if self._descriptor is not None:
            return
        self._folder.mkdir(exist_ok=True)
        for file in self._folder.iterdir():
            if not self.is_alive(file.name):
                file.unlink(missing_ok=True)
        self._descriptor = _open(self._folder / self.id)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def is_alive(self, owner: str | None) -> bool:
        """Tell whether the process with that owner id still has the store open."""
        if owner in (None, self.id):  # Its own runs can be read even when no descriptor is free.
            return owner is not None
        try:
            with (self._folder / owner).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def close(self) -> None:
        """Drop the mark, so that any run still under this id counts as interrupted."""
        if self._descriptor is not None:
            with contextlib.suppress(OSError):
                (self._folder / self.id).unlink()
            _close(self._descriptor)
