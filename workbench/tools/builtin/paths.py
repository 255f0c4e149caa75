"""Which paths the file tools may read and write. Every decision is made on the path with its symlinks resolved."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from workbench.definitions.builtins import BUILTINS, SKILL_SETTING, FileConfig
from workbench.definitions.models import Tool
from workbench.errors import ToolError

_STATE_FOLDER = ".workbench"
_DATA_FOLDER = "data"
_LOADED_FOLDERS = frozenset({"tools", "skills", "scripts", "exams"})
_LOADED_SUFFIXES = (".yaml", ".yml", ".json", ".md", ".py", ".toml")


class Narrowing(NamedTuple):
    """This holds the paths that a node's `files` admits. `folder` is its graph's, relative to the workspace."""

    folder: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class PathPolicy:
    """This says which folders and variables the built-in tools of one step may use."""

    workspace: Path
    home: Path
    output_dir: Path
    allowed: tuple[Path, ...]
    narrowings: tuple[Narrowing, ...] = ()
    secrets: tuple[str, ...] = ()
    """Environment variables that child processes must not get, besides those that look like secrets."""
    included: tuple[Path, ...] = ()
    """The files and folders that the workspace includes, which are never written."""


def real(path: Path) -> Path:
    """Resolve symlinks. Unlike `Path.resolve`, this does not raise on a loop of them."""
    return Path(os.path.realpath(path))


def configured_path(tool: Tool, workspace: Path, written: str) -> Path:
    """Return where a path in the tool's `config` points."""
    return workspace / tool.folder / os.path.expanduser(written)  # noqa: PTH111 (Path raises on an unknown user)


def not_allowed(tool: Tool, folder: Path, workspace: Path, allowed: tuple[Path, ...]) -> str | None:
    """Say how to permit a folder that is outside the workspace and the allowed folders, or return None."""
    if SKILL_SETTING in tool.config or any(folder.is_relative_to(real(top)) for top in (workspace, *allowed)):
        return None
    return (
        f"The tool {tool.name!r} works in {folder}, which is outside the workspace. "
        f"To permit that, run: workbench allow {quote(str(folder))}"
    )


def root_problem(tool: Tool, workspace: Path, allowed: tuple[Path, ...]) -> str | None:
    """Say why a file tool cannot work in the folder that its `root` names, if there is a reason."""
    root = _configured_root(tool, workspace)
    if root is None:
        return None
    if reason := not_allowed(tool, root, workspace, allowed):
        return reason
    if BUILTINS[tool.implementation].only_reads_files and not root.is_dir():
        return f"The tool {tool.name!r} reads from {root}, which is not a folder. Create it, or correct `root`."
    return None


def _configured_root(tool: Tool, workspace: Path) -> Path | None:
    settings = BUILTINS[tool.implementation].settings(tool)
    if not isinstance(settings, FileConfig) or settings.root is None:
        return None
    return real(configured_path(tool, workspace, settings.root))


class Area:
    """This decides which files one call of a file tool may touch."""

    def __init__(self, tool: Tool, policy: PathPolicy) -> None:
        self._workspace = real(policy.workspace)
        self._home = real(policy.home)
        self._output = real(policy.output_dir)
        reading = BUILTINS[tool.implementation].only_reads_files
        root = _configured_root(tool, policy.workspace)
        if root is None:
            root = self._workspace if reading else self._output
        elif reason := not_allowed(tool, root, policy.workspace, policy.allowed):
            raise ToolError(reason)
        self.root = root
        self._open_folders = [root]
        if reading and root == self._workspace:
            self._open_folders.append(self._output)  # so that a run can read what it has written
        self._included = policy.included
        # A skill's files are part of the agent's instructions, and not of the work that a node narrows.
        narrowings = () if SKILL_SETTING in tool.config else policy.narrowings
        self._narrowings = [(narrowing, self._entries(narrowing)) for narrowing in narrowings]

    def readable(self, given: str, *, searching: bool = False) -> Path:
        """Return the real path, or raise `ToolError` if the tool may not read it.

        A search may start above what a node's `files` admits, as it shows only what is admitted.
        """
        path = self._locate(given)
        reason = self._barred(path)
        if reason is None and not (searching and path.is_dir()):
            reason = self._not_admitted(path)
        if reason:
            raise ToolError(f"{given!r} is refused: {reason}.")
        return path

    def writable(self, given: str) -> Path:
        """Return the real path, or raise `ToolError` if the tool may not write it."""
        path = self.readable(given)
        if ".git" in _folded(path) + _folded(Path(given)):
            raise ToolError(f"{given!r} is refused: nothing may be written in .git.")
        if not _within(path, self._output) and any(_within_any_case(path, place) for place in self._included):
            raise ToolError(f"{given!r} is refused: what the workspace includes is never written.")
        if not _within(path, self._output) and any(map(_is_loaded, self._workspace_names(path))):
            raise ToolError(
                f"{given!r} is refused: the workspace loads definitions, code or settings from such a place. "
                "Write under a data/ folder, or a plain kind of file such as .txt or .csv."
            )
        return path

    def files(self, start: Path) -> Iterator[tuple[str, Path]]:
        """Yield the name to show and the real path of each admitted file at or below `start`, in a fixed order."""
        if not start.is_dir():
            yield self.name_of(start), start
            return
        for folder, subfolders, names in os.walk(start):
            here = Path(folder)
            subfolders[:] = sorted(name for name in subfolders if self._worth_entering(here / name))
            prefix = "" if here == self.root else f"{self.name_of(here)}/"
            for name in sorted(names):
                path = here / name
                if not name.startswith(".") and (target := self._admitted_file(path)):
                    yield prefix + name, target

    def name_of(self, path: Path) -> str:
        """Return the path as the caller sees it, which is relative to the tool's folder if it lies inside."""
        return str(path.relative_to(self.root) if _within(path, self.root) else path)

    def _locate(self, given: str) -> Path:
        if "\0" in given:
            raise ToolError(f"{given!r} is not a path: it holds a NUL character.")
        if _is_env(Path(given).name):
            raise ToolError(f"{given!r} is refused: .env files are closed to tools.")
        return real(self.root / given)

    def _barred(self, path: Path) -> str | None:
        if not any(_within(path, top) for top in self._open_folders):
            return "it leads outside this tool's folder. Give a path relative to that folder"
        if _is_env(path.name):
            return ".env files are closed to tools"
        if self._is_state(path) and not _within(path, self._output):
            return "the state folder is closed to tools, but for this run's output"
        return None

    def _is_state(self, path: Path) -> bool:
        # A workspace that is itself kept inside a state folder stays open.
        shared = len(self._workspace.parts) if _within(path, self._workspace) else 0
        parts = _folded(path)
        home = _folded(self._home)
        return _STATE_FOLDER in parts[shared:] or (len(home) >= shared and parts[: len(home)] == home)

    def _entries(self, narrowing: Narrowing) -> list[Path]:
        bases = (self.root, self._workspace / narrowing.folder)
        entries = [os.path.expanduser(entry) for entry in narrowing.paths if entry and "\0" not in entry]  # noqa: PTH111
        return [real(base / entry) for entry in entries for base in bases]

    def _not_admitted(self, path: Path) -> str | None:
        for narrowing, entries in self._narrowings:
            if not any(_within(path, entry) for entry in entries):
                listed = ", ".join(filter(None, narrowing.paths))
                if not listed:
                    return "this step may use no files"
                return f"this step may use only {listed}"
        return None

    def _worth_entering(self, folder: Path) -> bool:
        return not folder.name.startswith(".") and all(
            any(_within(folder, entry) or _within(entry, folder) for entry in entries)
            for _, entries in self._narrowings
        )

    def _admitted_file(self, path: Path) -> Path | None:
        try:
            target = real(path) if path.is_symlink() else path
            if self._barred(target) or self._not_admitted(target) or not target.is_file():
                return None
        except OSError:
            return None
        return target

    def _workspace_names(self, path: Path) -> Iterator[Path]:
        """Each workspace-relative name of the path: its own, and any that a symlink in the workspace gives it."""
        if _within_any_case(path, self._workspace):
            yield Path(*path.parts[len(self._workspace.parts) :])
        for link in _links(self._workspace, set()):
            if _within(path, target := real(link)):
                yield link.relative_to(self._workspace) / path.relative_to(target)


def _links(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """The symlinks through which definitions could load."""
    seen.add(real(folder))
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name != _DATA_FOLDER]
        for name in subfolders + names:
            if (path := Path(parent, name)).is_symlink():
                yield path
                if real(path) not in seen:
                    yield from _links(path, seen)


def _is_loaded(relative: Path) -> bool:
    for folder in relative.parts[:-1]:
        if folder == _DATA_FOLDER:
            return False
        if folder.casefold() in _LOADED_FOLDERS:
            return True
    return relative.name.casefold().endswith(_LOADED_SUFFIXES)


def _is_env(name: str) -> bool:
    return f"{name.casefold()}.".startswith(".env.")


def _within(path: Path, top: Path) -> bool:
    """`is_relative_to`, but quick enough for every file of a large tree."""
    return path.parts[: len(top.parts)] == top.parts


def _within_any_case(path: Path, top: Path) -> bool:
    return _folded(path)[: len(top.parts)] == _folded(top)


def _folded(path: Path) -> list[str]:
    """What is forbidden is compared without case, as some file systems ignore it."""
    return [part.casefold() for part in path.parts]
