"""The built-in tool `search_files`."""

from collections.abc import Iterator
from pathlib import Path

import regex

from workbench.definitions.patterns import pattern_fault
from workbench.errors import ToolError
from workbench.tools.builtin.paths import Area
from workbench.tools.builtin.text import MAX_CHARS, Deadline, NotText, lines
from workbench.values import clean_text

MATCH_SECONDS = 2.0

_SHOWN_CHARS = 400


def search_files(area: Area, pattern: str, path: str = ".", max_results: int = 100) -> str:
    """Return each line that matches the pattern, after its file's name and its number."""
    found: list[str] = []
    size = 0
    for hit in _hits(area, area.readable(path, searching=True), _compile(pattern)):
        size += len(hit) + 1
        if len(found) >= max_results or size > MAX_CHARS:
            advice = "Narrow the pattern or path, or raise max_results."
            if size > MAX_CHARS:
                advice = "Narrow the pattern or path."
            found.append(f"[Cut after {len(found)} matches; there are more. {advice}]")
            break
        found.append(hit)
    return clean_text("\n".join(found)) or "No matches."


def _compile(pattern: str) -> regex.Pattern[str]:
    if fault := pattern_fault(pattern):
        raise ToolError(f"The pattern is not a valid regular expression: {fault}.")
    return regex.compile(pattern)


def _hits(area: Area, start: Path, pattern: regex.Pattern[str]) -> Iterator[str]:
    deadline = Deadline("Search a smaller folder, or with a simpler pattern.")
    for name, file in area.files(start):
        deadline.check()
        try:
            for number, line in lines(file, name, deadline):
                if match := _search(pattern, line.rstrip("\r\n"), name):
                    yield f"{name}:{number}: {_excerpt(match)}"
        except (NotText, OSError):
            if file == start:
                raise


def _search(pattern: regex.Pattern[str], line: str, name: str) -> regex.Match[str] | None:
    try:
        # Handing over the interpreter lock keeps the event loop alive during a slow match.
        return pattern.search(line, timeout=MATCH_SECONDS, concurrent=True)
    except (TimeoutError, MemoryError):
        raise ToolError(f"The pattern takes too long on a line of {name!r}. Avoid nested repeats.") from None


def _excerpt(match: regex.Match[str]) -> str:
    line = match.string
    start = max(0, min(match.start() - _SHOWN_CHARS // 4, len(line) - _SHOWN_CHARS))
    end = start + _SHOWN_CHARS
    excerpt = line[start:end]
    if start > 0:
        excerpt = "…" + excerpt
    if end < len(line):
        excerpt += "…"
    return excerpt
