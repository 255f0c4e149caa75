"""What the user has chosen for every workspace: the theme, the keys, and how long an answer is held."""

import os
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from workbench.errors import WorkbenchError, suggest
from workbench.tui.themes import THEME_NAMES

_LONGEST_HOLD = 600


@dataclass
class Preferences:
    """These are the settings of the user's `tui.toml`."""

    theme: str = THEME_NAMES[0]
    undo: float = 5
    """For how many seconds an answer is held, and can be taken back."""
    keys: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """A message for each mistake in the file. A setting with a mistake is ignored."""


def preferences_file() -> Path:
    """Return where `tui.toml` is kept, whether or not it exists."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "workbench" / "tui.toml"


def read_preferences(actions: Collection[str]) -> Preferences:
    """Read the user's preferences. `actions` are the ids of the actions that can be given other keys."""
    file = preferences_file()
    found = Preferences()
    try:
        written = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return found
    except (OSError, ValueError) as error:
        return Preferences(problems=[f"{file} cannot be read: {error}"])
    theme = written.pop("theme", found.theme)
    undo = written.pop("undo", found.undo)
    keys = written.pop("keys", {})
    if not isinstance(keys, dict):
        keys = {"keys": None}  # It is then reported below, as an unknown action.
    problems = [f"{key!r} is not a setting. Use theme, undo or [keys]." for key in written]
    if theme in THEME_NAMES:
        found.theme = theme
    else:
        problems.append(f"{theme!r} is not a theme. Use {' or '.join(THEME_NAMES)}.")
    if isinstance(undo, int | float) and not isinstance(undo, bool) and 0 <= undo <= _LONGEST_HOLD:
        found.undo = undo
    else:
        problems.append(f"undo is a number of seconds from 0 to {_LONGEST_HOLD}, such as 5. {undo!r} is not that.")
    for action, key in keys.items():
        if action not in actions:
            problems.append(f"{action!r} is not an action.{suggest(action, actions)} The help lists them.")
        elif isinstance(key, str) and all(each.strip() for each in key.split(",")):
            found.keys[action] = ",".join(each.strip() for each in key.split(","))
        else:
            problems.append(f'{action} needs keys as text, such as "f5,ctrl+r".')
    found.problems = [f"{file}: {problem}" for problem in problems]
    return found


def remember_theme(theme: str) -> None:
    """Write the theme to `tui.toml`, keeping the rest of the file. Raises WorkbenchError if it cannot."""
    import tomlkit

    file = preferences_file()
    try:
        document = tomlkit.parse(file.read_text(encoding="utf-8-sig") if file.exists() else "")
        document["theme"] = theme
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(tomlkit.dumps(document), encoding="utf-8")
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"The theme cannot be remembered in {file}: {error}") from None
