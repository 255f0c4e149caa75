"""Changes to text, as unified diffs."""

import difflib
import re

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_HEADING_LINES = 2


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    """Return the whole diff between two texts, or "" if they are the same."""
    # Only a line feed ends a line. `splitlines` would also break at characters that an editor shows within one.
    lines = difflib.unified_diff(_LINE.findall(old), _LINE.findall(new), old_name, new_name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def changed_lines(diff: str) -> list[str]:
    """Return what a diff adds and removes, without the lines around that and their numbers."""
    return [line for line in diff.split("\n")[_HEADING_LINES:] if not line.startswith((" ", "@@"))]


def diff_colour(line: str) -> str:
    """Return the terminal colour for a line of a diff, or "" for none."""
    return {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")
