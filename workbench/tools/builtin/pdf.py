"""The built-in tool `read_pdf`."""

import re

from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from workbench.errors import ToolError
from workbench.tools.builtin.paths import Area
from workbench.tools.builtin.text import MAX_CHARS, Deadline, open_regular
from workbench.tools.library_logs import loggers_of, silenced
from workbench.values import clean_text

_RANGE = re.compile(r"\s*(?P<first>\d{1,9})\s*(?:(?P<dash>-)\s*(?P<last>\d{1,9})?\s*)?")
_MOST_CHARS = 25 * MAX_CHARS

# pypdf logs every flaw that it works around.
_PYPDF_LOGGERS = loggers_of("pypdf")


def read_pdf(area: Area, path: str, pages: str | int | list[int] = "", max_chars: int = MAX_CHARS) -> str:
    """Return the text of the chosen pages, each under its number."""
    with open_regular(area.readable(path), path) as file, silenced(_PYPDF_LOGGERS):
        try:
            reader = PdfReader(file)
            return _text(reader, _numbers(pages, len(reader.pages)), min(max_chars, _MOST_CHARS), path)
        except ToolError:
            raise
        except (FileNotDecryptedError, DependencyError):
            raise ToolError(f"{path!r} is encrypted. Ask for a copy that is not protected.") from None
        except Exception as error:  # Damage surfaces from pypdf as almost any exception.
            raise ToolError(f"{path!r} is damaged or is not a PDF ({error!s:.200}).") from None


def _numbers(pages: str | int | list[int], count: int) -> list[int]:
    written = ",".join(map(str, pages)) if isinstance(pages, list) else str(pages)
    if not written.strip():
        return list(range(1, count + 1))
    numbers: dict[int, None] = {}
    for part in written.split(","):
        match = _RANGE.fullmatch(part)
        if not match:
            raise ToolError(f'{part!r} is not a page or a range of pages. Write them like "1-3,5".')
        first = last = int(match["first"])
        if match["dash"]:
            last = int(match["last"] or count)
        if not 1 <= first <= last <= count:
            raise ToolError(f"Cannot read pages {part.strip()!r}: the pages run from 1 to {count}.")
        numbers |= dict.fromkeys(range(first, last + 1))
    return list(numbers)


def _text(reader: PdfReader, numbers: list[int], room: int, path: str) -> str:
    deadline = Deadline("Ask for fewer pages.")
    sections = []
    has_text = False
    for number in numbers:
        deadline.check()
        text = clean_text(reader.pages[number - 1].extract_text()).strip()
        if text:
            has_text = True
            sections.append(f"[page {number}]\n{text[:room]}")
        else:
            sections.append(f"[page {number}]\n[No text on this page.]")
        room -= len(text)
        if room < 0:
            sections.append(
                f"[Cut within page {number} of {len(reader.pages)}. "
                f'To go on, read with pages="{number}-" or a larger max_chars.]'
            )
            break
    if not has_text:
        raise ToolError(f"{path!r} has no text on the pages that were read. It may be a scan, which needs OCR first.")
    return "\n\n".join(sections)
