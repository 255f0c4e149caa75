"""Where the workspace and its state are, and which folders its tools may touch."""

import os
import re
from pathlib import Path

from workbench.definitions.parsing.settings_file import read_settings
from workbench.definitions.problems import DefinitionError
from workbench.definitions.settings import SETTINGS_FILE, Cluster, Settings
from workbench.errors import WorkbenchError
from workbench.files import replace_file

_CLUSTER_TABLE = re.compile(rb"""^(?:\xef\xbb\xbf)?[\s\['"]*cluster\b""", re.MULTILINE | re.IGNORECASE)
_WAYS_OUT = "Run `workbench init` to start one, or `workbench demo` to try the examples."


def find_workspace(explicit: str | Path | None) -> Path:
    """Return the workspace: the folder given, else `WORKBENCH_DIR`, else the nearest `agents/` here or above."""
    if named := explicit or os.environ.get("WORKBENCH_DIR"):
        folder = resolve_path(Path(), named)
        if not _is_folder(folder):
            source = "" if explicit else " (from WORKBENCH_DIR)"
            raise WorkbenchError(f"The workspace {folder}{source} is not a folder. {_WAYS_OUT}")
        return folder
    here = Path.cwd()
    for parent in (here, *here.parents):
        if _is_folder(parent / "agents"):
            return resolve_path(parent, "agents")
    raise WorkbenchError(f"There is no agents/ folder in or above {here}. {_WAYS_OUT} Or name one with --dir.")


def state_folder(workspace: Path) -> Path:
    """Return the folder that holds the workspace's runs: `WORKBENCH_HOME`, or else `.workbench` within it."""
    if home := os.environ.get("WORKBENCH_HOME"):
        return resolve_path(Path(), home)
    return workspace / ".workbench"


def make_state_folder(home: Path) -> None:
    """Make a state folder that only its owner can read and that git ignores, unless it is there. Raises OSError."""
    if not home.is_dir():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / ".gitignore").write_text("*\n")


def cluster_of(workspace: Path) -> Cluster | None:
    """Return the workspace's `[cluster]`, if any. A fault in it is refused, so that no run strays into SQLite."""
    path = workspace / SETTINGS_FILE
    try:
        # Commands that only look at runs need no settings otherwise, and reading those takes time.
        if not _CLUSTER_TABLE.search(path.read_bytes()):
            return None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise WorkbenchError(
            f"{path} cannot be read, so it is not known where runs are kept: {error.strerror}."
        ) from None
    settings, document = read_settings(workspace)
    problems = [each for each in document.problems if (each.field or "").lower().partition(".")[0] == "cluster"]
    if problems or not document.readable:
        raise DefinitionError(problems or document.problems)
    return settings.cluster


def resolve_path(base: Path, written: str | Path) -> Path:
    """Make a path that a user wrote absolute, starting from `base`, with `~` expanded and symlinks followed."""
    # Unlike those of pathlib, these calls raise nothing for an unknown `~user` or a loop of symlinks.
    return Path(os.path.realpath(base / os.path.expanduser(written)))  # noqa: PTH111


def allowed_folders(workspace: Path, settings: Settings) -> tuple[Path, ...]:
    """Return the folders that tools may touch: the workspace, and those listed under `allow`."""
    return tuple(dict.fromkeys(resolve_path(workspace, written) for written in (".", *settings.allow)))


def allow_folder(workspace: Path, folder: Path) -> bool:
    """Add the folder to `allow` in `workbench.toml`. Return False if it was allowed already."""
    import tomlkit

    folder = resolve_path(Path(), folder)
    if not _is_folder(folder):
        raise WorkbenchError(f"{folder} is not a folder. Create it first, or correct the path.")
    settings, document = read_settings(workspace)
    if not document.readable or document.rejected(("allow",)):
        raise DefinitionError(document.problems)
    if any(folder.is_relative_to(allowed) for allowed in allowed_folders(workspace, settings)):
        return False
    toml = tomlkit.parse(document.text)
    toml.setdefault("allow", tomlkit.array()).append(str(folder))
    path = resolve_path(workspace, SETTINGS_FILE)
    try:
        replace_file(path, tomlkit.dumps(toml).encode())
    except (OSError, UnicodeError) as error:
        raise WorkbenchError(f"{path} cannot be written: {error}") from None
    return True


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        return False
