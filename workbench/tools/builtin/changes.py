"""The built-in tool `edit_file`, and previews of what the file tools would do."""

import threading
from pathlib import Path

from workbench.display.diffs import unified_diff
from workbench.errors import ToolError
from workbench.tools.builtin.files import file_to_write, write_bytes
from workbench.tools.builtin.paths import Area
from workbench.tools.builtin.text import NotText, open_regular
from workbench.values import Json, JsonObject, clean_text

MAX_EDITED_BYTES = 4 << 20

# A model often edits one file several times in a turn, and those calls run side by side.
_EDITING = threading.Lock()


def edit_file(area: Area, path: str, old: str, new: str) -> JsonObject:
    """Replace the one place where a file has `old`. Every other byte stays as it is."""
    target = file_to_write(area, path)
    with _EDITING:
        return write_bytes(target, _replaced(_contents(target, path), path, old, new))


def preview_edit(area: Area, path: str, old: str, new: str) -> str:
    """Return the diff that `edit_file` would make."""
    before = _contents(file_to_write(area, path), path)
    return _diff(before, _replaced(before, path, old, new), path)


def preview_write(area: Area, path: str, content: str) -> str:
    """Return the diff that `write_file` would make."""
    target = file_to_write(area, path)
    if not target.exists():
        return unified_diff("", content, "/dev/null", _name(path))
    try:
        return _diff(_contents(target, path), clean_text(content).encode(), path)
    except NotText:
        notice = f"[All {target.stat().st_size:,} bytes of the old file, which is too large or not text, and not shown]"
        return unified_diff(f"{notice}\n", content, _name(path), _name(path))


def preview_read(area: Area, path: str = ".", **_others: Json) -> None:
    """Refuse a path that a reading tool may not use."""
    area.readable(path, searching=True)


def _contents(target: Path, path: str) -> bytes:
    with open_regular(target, path) as file:
        data = file.read(MAX_EDITED_BYTES + 1)
    if len(data) > MAX_EDITED_BYTES:
        raise NotText(f"{path!r} is over the limit of {MAX_EDITED_BYTES >> 20} MB for a file to edit.")
    if b"\0" in data:
        raise NotText(f"{path!r} is binary or UTF-16, so it cannot be edited.")
    return data


def _replaced(data: bytes, path: str, old: str, new: str) -> bytes:
    wanted = clean_text(old).encode()
    start = data.find(wanted)
    if start < 0:
        line_ends = " Its lines end with \\r\\n." if b"\r\n" in data else ""
        raise ToolError(f"{path!r} does not hold `old`. Read the file, and copy the text exactly.{line_ends}")
    if data.find(wanted, start + 1) >= 0:
        raise ToolError(f"{path!r} holds `old` more than once. Add the text around it, so that it matches one place.")
    return data[:start] + clean_text(new).encode() + data[start + len(wanted) :]


def _diff(before: bytes, after: bytes, path: str) -> str:
    old, new = before.decode(errors="backslashreplace"), after.decode(errors="backslashreplace")
    return unified_diff(old, new, _name(path), _name(path))


def _name(path: str) -> str:
    """A name with a line break in it could pass for lines of the diff."""
    return path if path.isprintable() else repr(path)
