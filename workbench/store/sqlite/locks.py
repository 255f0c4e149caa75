"""Locks that the operating system drops when their process ends.

They use `flock`, which belongs to an open file, so two stores in one process exclude each other too.
"""

import contextlib
import fcntl
import os
import secrets
from pathlib import Path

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
    """Held around every write, checkpoint and close: older SQLite can corrupt a WAL file when two coincide."""

    def __init__(self, home: Path) -> None:
        self._descriptor = _open(home / "write.lock")

    def __enter__(self) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def close(self) -> None:
        """Close the lock file."""
        _close(self._descriptor)


class Owner:
    """Marks one open store as alive. All of its runs share the one lock. Make it under the write lock."""

    def __init__(self, home: Path) -> None:
        self.id = secrets.token_hex(8)
        self._folder = home / "owners"
        self._folder.mkdir(exist_ok=True)
        for file in self._folder.iterdir():
            if not self.is_alive(file.name):
                file.unlink(missing_ok=True)
        self._descriptor = _open(self._folder / self.id)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def is_alive(self, owner: str | None) -> bool:
        """Tell whether the process with that owner id still has the store open."""
        if owner is None:
            return False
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
        with contextlib.suppress(OSError):
            (self._folder / self.id).unlink()
        _close(self._descriptor)
