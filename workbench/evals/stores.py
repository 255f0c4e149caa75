"""The stores in which exams and backtests keep their runs, apart from the history and the inbox."""

import fcntl
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from workbench.api.client import LocalClient
from workbench.definitions.exam_files import EXAMS
from workbench.definitions.workspace import make_state_folder
from workbench.errors import StoreError

_UNFINISHED = "unfinished"


async def new_home(bench: LocalClient, prefix: str = "") -> Path:
    """Make a state folder of its own, under that of the workspace."""
    folder = bench.home / EXAMS
    try:
        make_state_folder(bench.home)
        folder.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=prefix, dir=folder))
    except OSError as error:
        raise StoreError(f"Cannot make a folder in {folder}: {error.strerror}.") from None


async def person_apart(bench: LocalClient) -> str | None:
    """Return the person for whom to open another store. Someone who is not listed acts under their login name."""
    people = (await bench.catalog()).settings.people
    return bench.person if not people or bench.person in people else None


def command_for(workspace: Path, home: Path, arguments: str) -> str:
    """Write the command that does something in such a store."""
    return f"WORKBENCH_HOME={shlex.quote(str(home))} workbench {arguments} --dir {shlex.quote(str(workspace))}"


class ResumableHome:
    """A state folder that the same work finds again, until it is marked as finished. One process has it at a time."""

    def __init__(self, path: Path, lock: int, *, is_new: bool) -> None:
        self.path = path
        self.is_new = is_new
        self._lock = lock

    @classmethod
    async def take(cls, bench: LocalClient, fingerprint: str) -> "ResumableHome":
        """Take the folder in which work with this fingerprint was left unfinished, or else make one."""
        for mark in bench.home.glob(f"{EXAMS}/{fingerprint}-*/{_UNFINISHED}"):
            if (lock := _locked(mark)) is not None:
                return cls(mark.parent, lock, is_new=False)
        path = await new_home(bench, f"{fingerprint}-")
        # The mark gets its name only once it is locked, or another process could take it first.
        lock, draft = tempfile.mkstemp(dir=path)
        fcntl.flock(lock, fcntl.LOCK_EX)
        Path(draft).rename(path / _UNFINISHED)
        return cls(path, lock, is_new=True)

    def finish(self, *, keep: bool) -> None:
        """Let the same work start afresh next time. With `keep`, the runs stay to be looked at."""
        (self.path / _UNFINISHED).unlink(missing_ok=True)
        if not keep:
            shutil.rmtree(self.path, ignore_errors=True)

    def release(self) -> None:
        """Let another process take the folder."""
        os.close(self._lock)


def _locked(mark: Path) -> int | None:
    try:
        lock = os.open(mark, os.O_RDWR)
    except OSError:  # Its exam has just finished.
        return None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(lock)
        return None
    return lock
