"""`prune`: old runs, and the files that they left."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from workbench.api.requests import listed
from workbench.api.resources import Resources
from workbench.definitions.fields import seconds_of
from workbench.errors import WorkbenchError, suggest
from workbench.records.events import now
from workbench.store.sqlite.history import STATUSES
from workbench.threads import in_thread
from workbench.values import JsonObject

_PRUNABLE = [status for status in STATUSES if status != "running"]


async def prune(
    resources: Resources, older_than: str | Literal[0], statuses: Iterable[str], cache: bool, dry_run: bool
) -> JsonObject:
    statuses, written = listed("statuses", statuses), str(older_than).strip()
    is_any_age = written.rstrip("smhd") == "0"
    if not is_any_age and written[-1:].isdecimal():  # read as seconds, it would delete nearly everything
        raise WorkbenchError(f"Give the age a unit, as in {written}d or {written}h.")
    for status in statuses:
        if status not in _PRUNABLE:
            raise WorkbenchError(
                f"{status!r} cannot be pruned.{suggest(status, _PRUNABLE)} Use: {', '.join(_PRUNABLE)}."
            )
    try:
        age = 0 if is_any_age else seconds_of(written)
    except ValueError:
        raise WorkbenchError(
            f"{written!r} is not a duration. Write one like 90d, 12h or 30m, or 0 for any age."
        ) from None
    before, store = now() - round(age * 1000), await resources.store()
    size = await in_thread(_size, resources.home)
    pruned = await store.prune(before, statuses, cache=cache, dry_run=dry_run)
    left = [] if dry_run else await in_thread(_remove_files, resources.home, pruned.run_ids, before)
    freed = 0 if dry_run else max(0, size - await in_thread(_size, resources.home))
    return {"runs": pruned.run_ids, "spared": pruned.spared, "left": left, "bytes_freed": freed, "dry_run": dry_run}


def _remove_files(home: Path, run_ids: list[str], before: int) -> list[str]:
    """Gives the folders that could not be removed."""
    failed_exams = [folder for folder in home.glob("exams/*") if folder.lstat().st_mtime * 1000 <= before]
    folders = [*(home / "output" / run_id for run_id in run_ids if run_id.isalnum()), *failed_exams]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    return [str(folder) for folder in folders if os.path.lexists(folder)]


def _size(home: Path) -> int:
    total = 0
    for file in (*home.glob("runs.db*"), *home.glob("output/**/*"), *home.glob("exams/**/*")):
        with contextlib.suppress(OSError):  # another process may remove it meanwhile
            total += file.lstat().st_size
    return total
