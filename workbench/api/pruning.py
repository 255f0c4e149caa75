"""`prune`: old runs, and the files that they left."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from workbench.api.requests import as_list
from workbench.api.resources import Resources
from workbench.definitions.fields import seconds_of
from workbench.errors import WorkbenchError, suggest
from workbench.records.enums import RUN_STATUSES, Status
from workbench.records.events import now
from workbench.records.listings import PruneReport
from workbench.threads import in_thread

_PRUNABLE = [status for status in RUN_STATUSES if status != Status.RUNNING]


async def prune(
    resources: Resources, older_than: str | Literal[0], statuses: Iterable[str], *, cache: bool, dry_run: bool
) -> PruneReport:
    """Delete the runs with these statuses that have not changed for that long, and their files."""
    statuses = as_list("statuses", statuses)
    before = now() - _age_ms(str(older_than).strip())
    for status in statuses:
        if status not in _PRUNABLE:
            raise WorkbenchError(
                f"{status!r} cannot be pruned.{suggest(status, _PRUNABLE)} Use: {', '.join(_PRUNABLE)}."
            )
    store = await resources.store()
    size_before = await in_thread(_size, resources.home)
    pruned = await store.prune(before, statuses, cache=cache, dry_run=dry_run)
    report: PruneReport = {
        "runs": pruned.run_ids,
        "spared": pruned.spared,
        "left": [],
        "bytes_freed": 0,
        "dry_run": dry_run,
    }
    if not dry_run:
        report["left"] = await in_thread(_remove_files, resources.home, pruned.run_ids, before)
        report["bytes_freed"] = max(0, size_before - await in_thread(_size, resources.home))
    return report


def _age_ms(written: str) -> int:
    if written.rstrip("smhd") == "0":
        return 0
    if written[-1:].isdecimal():  # read as seconds, it would delete nearly everything
        raise WorkbenchError(f"Give the age a unit, as in {written}d or {written}h.")
    try:
        return round(seconds_of(written) * 1000)
    except ValueError:
        raise WorkbenchError(
            f"{written!r} is not a duration. Write one like 90d, 12h or 30m, or 0 for any age."
        ) from None


def _remove_files(home: Path, run_ids: list[str], before: int) -> list[str]:
    """Delete the runs' output folders and what old exams left. Returns the folders that could not be removed."""
    failed_exams = [path for path, status in _entries(home / "exams") if status.st_mtime * 1000 <= before]
    folders = [*(home / "output" / run_id for run_id in run_ids if run_id.isalnum()), *failed_exams]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    return [str(folder) for folder in folders if os.path.lexists(folder)]


def _size(home: Path) -> int:
    total = sum(status.st_size for path, status in _entries(home) if path.name.startswith("runs.db"))
    folders = [home / "output", home / "exams"]
    while folders:
        for path, status in _entries(folders.pop()):
            total += status.st_size
            if stat.S_ISDIR(status.st_mode):
                folders.append(path)
    return total


def _entries(folder: Path) -> list[tuple[Path, os.stat_result]]:
    """List a folder, passing over whatever a running tool or another `prune` removes meanwhile."""
    found = []
    with contextlib.suppress(OSError):
        for path in folder.iterdir():
            with contextlib.suppress(OSError):
                found.append((path, path.lstat()))
    return found
