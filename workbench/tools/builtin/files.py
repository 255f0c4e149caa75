"""The built-in tools `read_file`, `list_files` and `write_file`."""

from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from workbench.errors import ToolError
from workbench.files import replace_file
from workbench.records.attachments import MAX_BYTES, MB, Attachment, info_of
from workbench.tools.attachments import is_image, prepare
from workbench.tools.builtin.paths import Area
from workbench.tools.builtin.text import MAX_CHARS, Deadline, lines, mime_type_by_name, open_regular
from workbench.tools.file_results import WithFiles
from workbench.values import JsonObject, clean_text

MAX_LISTED = 100_000

_HEAD_BYTES = 16


def read_file(area: Area, path: str, start_line: int = 1, end_line: int | None = None) -> str | WithFiles:
    """Return an image, or a range of a text file's lines with a note that says how to go on if it had to be cut."""
    if end_line is not None and end_line < start_line:
        raise ToolError(f"end_line ({end_line}) comes before start_line ({start_line}).")
    file = area.readable(path)
    return _image(file, path) or _text(file, path, start_line, end_line)


def _image(file: Path, path: str) -> WithFiles | None:
    with open_regular(file, path) as opened:
        head = opened.read(_HEAD_BYTES)
        if not is_image(head):
            return None
        data = head + opened.read(MAX_BYTES)
    if len(data) > MAX_BYTES:
        raise ToolError(f"{path!r} is over the limit of {MAX_BYTES // MB} MB for an image.")
    image = prepare(Attachment(PurePosixPath(path).name, data))
    if "block" not in image.record:
        raise ToolError(f"{path!r} is not text, and {image.record['caveat']}.")
    return WithFiles(info_of(image.record), [image])


def _text(file: Path, path: str, start_line: int, end_line: int | None) -> str:
    kept: list[str] = []
    size = number = 0
    for number, line in lines(file, path, Deadline("The file is too large to read that far.")):
        if number < start_line:
            continue
        if end_line is not None and number > end_line:
            break
        size += len(line)
        if size > MAX_CHARS and kept:
            return "".join(kept) + f"\n[Cut after line {number - 1}. To go on, read with start_line={number}.]"
        if size > MAX_CHARS:
            return line[:MAX_CHARS] + (
                f"\n[Cut within line {number}, after {MAX_CHARS} characters. "
                f"For any later lines, read with start_line={number + 1}.]"
            )
        kept.append(line)
    if start_line > max(number, 1):
        raise ToolError(f"start_line is {start_line}, but {path!r} ends at line {number}.")
    return "".join(kept)


def list_files(area: Area, path: str = ".", glob: str = "") -> list[str]:
    """Return the sorted names of the files below a folder that match the glob."""
    start = area.readable(path, searching=True)
    start.stat()
    pattern = PurePosixPath(glob).parts
    if "/" not in glob:  # a bare name matches in every folder
        pattern = ("**", glob or "*")
    depth = len(PurePosixPath(area.name_of(start)).parts)
    deadline = Deadline("List a smaller folder.")
    found = []
    for name, _ in area.files(start):
        deadline.check()
        parts = PurePosixPath(name).parts
        if _matches(parts[depth:], pattern) or _matches(parts, pattern):
            found.append(clean_text(name))
            if len(found) > MAX_LISTED:
                raise ToolError(f"More than {MAX_LISTED:,} files match. Give a narrower path or glob.")
    return sorted(found)


def write_file(area: Area, path: str, content: str) -> JsonObject:
    """Write a file as UTF-8 in one step, so that nobody ever sees half of it."""
    return write_bytes(file_to_write(area, path), clean_text(content).encode())


def file_to_write(area: Area, path: str) -> Path:
    """Return the real path, or raise `ToolError` if the tool may not write a file there."""
    target = area.writable(path)
    if target == area.root or path.endswith("/") or (target.exists() and not target.is_file()):
        raise ToolError(f"{path!r} is a folder or a special file. Give the name of a file to write.")
    return target


def write_bytes(target: Path, data: bytes) -> JsonObject:
    """Replace a file, and return what a writing tool gives."""
    target.parent.mkdir(parents=True, exist_ok=True)
    replace_file(target, data)
    mime_type = mime_type_by_name(target.name) or "text/plain"
    return {"path": clean_text(str(target)), "mime_type": mime_type, "bytes_written": len(data)}


def _matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """`*` stays within one name, and `**` spans any number of folders."""
    reached = {0}
    for step in pattern:
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], step)}
        if not reached:
            return False
    return len(parts) in reached
