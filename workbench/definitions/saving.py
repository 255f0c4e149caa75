"""Trying a file against the whole workspace before it is saved, and saving it whole or not at all."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from workbench.definitions.catalog import Catalog, load_catalog
from workbench.definitions.parsing.scan import scan
from workbench.definitions.problems import Problem, in_order
from workbench.definitions.settings import SETTINGS_FILE
from workbench.definitions.signature import ToolFile
from workbench.errors import StoreError
from workbench.files import replace_file
from workbench.values import clean_text


def problems_if_written(
    folder: Path,
    path: Path,
    text: str,
    import_tools: Callable[[Path], ToolFile],
    check: Callable[[Catalog], Iterable[Problem]],
) -> list[Problem]:
    """The problems that the definition at `path` would have, and those that it would newly cause in other files.

    Both paths are absolute, and `path` is within `folder`. The workspace is not touched.
    """
    imported = cache(import_tools)
    known = set(check(load_catalog(folder, imported)))
    with tempfile.TemporaryDirectory() as scratch:
        mirror = Path(scratch).resolve() / folder.name
        _fill(mirror, folder, path, text)
        catalog = load_catalog(mirror, lambda file: imported(folder / file.relative_to(mirror)))
        found = [_moved(problem, str(mirror), str(folder)) for problem in check(catalog)]
    return in_order(problem for problem in found if problem.file == str(path) or problem not in known)


def write_atomically(path: Path, text: str) -> None:
    """A reader sees the old file or the new one. A symlink at `path` is replaced, not followed."""
    try:
        replace_file(path, clean_text(text).encode())
    except OSError as error:
        raise StoreError(f"{path} cannot be written: {error.strerror}. It is as it was.") from None


def _fill(mirror: Path, folder: Path, path: Path, text: str) -> None:
    """Links to every file that the workspace loads, with the draft in its place among them."""
    found = scan(folder)
    settings = [folder / SETTINGS_FILE] if (folder / SETTINGS_FILE).exists() else []
    for file in {*settings, *found.definitions, *found.python, *found.skills, path}:
        twin = mirror / file.relative_to(folder)
        twin.parent.mkdir(parents=True, exist_ok=True)
        if file == path:
            twin.write_bytes(clean_text(text).encode())
        else:
            twin.symlink_to(file)


def _moved(problem: Problem, old: str, new: str) -> Problem:
    return replace(problem, file=problem.file.replace(old, new), message=problem.message.replace(old, new))
