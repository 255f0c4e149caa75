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
    """List the problems that the definition at `path` would have, and those it would newly cause elsewhere.

    Both paths are absolute, and `path` is within `folder`. The workspace is not touched.
    """
    imported = cache(import_tools)
    known = set(check(load_catalog(folder, imported)))
    with tempfile.TemporaryDirectory() as scratch:
        mirror = Path(scratch).resolve() / folder.name
        _fill_mirror(mirror, folder, path, text)
        catalog = load_catalog(mirror, lambda file: imported(folder / file.relative_to(mirror)), copy_of=folder)
        found = [_moved(problem, str(mirror), str(folder)) for problem in check(catalog)]
    return in_order(problem for problem in found if problem.file == str(path) or problem not in known)


def write_atomically(path: Path, text: str) -> None:
    """Write text as UTF-8, whole or not at all, or raise StoreError. A symlink is replaced, not followed."""
    try:
        replace_file(path, clean_text(text).encode())
    except OSError as error:
        raise StoreError(f"{path} cannot be written: {error.strerror}. It is as it was.") from None


def _fill_mirror(mirror: Path, folder: Path, path: Path, text: str) -> None:
    """Fill the mirror with links to every file that the workspace loads, and with `text` in place of `path`."""
    found = scan(folder)
    files = {*found.definitions, *found.python, *found.skills, path}
    if (folder / SETTINGS_FILE).exists():
        files.add(folder / SETTINGS_FILE)
    for file in files:
        mirrored = mirror / file.relative_to(folder)
        mirrored.parent.mkdir(parents=True, exist_ok=True)
        if file == path:
            mirrored.write_bytes(clean_text(text).encode())
        else:
            mirrored.symlink_to(file)


def _moved(problem: Problem, old: str, new: str) -> Problem:
    return replace(problem, file=problem.file.replace(old, new), message=problem.message.replace(old, new))
