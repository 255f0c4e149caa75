"""Tells whether a file has changed, and replaces one atomically."""

import os
import shutil
from collections.abc import Hashable
from pathlib import Path


def stamp(path: Path) -> Hashable:
    """Return a value that changes whenever the file does, without opening it."""
    try:
        status = path.stat()
    except OSError as error:
        return error.errno
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def replace_file(path: Path, data: bytes) -> None:
    """Write the file atomically, so that a reader sees either the old contents or the new.

    An existing file keeps its permissions. A symlink at `path` is replaced, not followed. Raises OSError, and then
    the file is as it was.
    """
    # The draft is in the same folder because a rename is atomic only within one file system.
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            # Permissions come first, so that a private file's contents never sit in a draft that others can open.
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
