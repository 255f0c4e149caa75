"""The built-in tool `read_pdf`."""

import io
import re
from pathlib import PurePosixPath

from pypdf import PdfReader, PdfWriter
from pypdf.errors import FileNotDecryptedError

from workbench.errors import ToolError
from workbench.records.attachments import Attachment
from workbench.tools.attachments import MAX_PDF_BYTES, Prepared, prepare
from workbench.tools.builtin.paths import Area
from workbench.tools.builtin.pdf_page import filled_in, has_marks, printed_text
from workbench.tools.builtin.text import MAX_CHARS, Deadline, open_regular
from workbench.tools.file_results import WithFiles
from workbench.tools.library_logs import loggers_of, silenced

MAX_SCANNED_PAGES = 20

_RANGE = re.compile(r"\s*(?P<first>\d{1,9})\s*(?:(?P<dash>-)\s*(?P<last>\d{1,9})?\s*)?")
_MOST_CHARS = 25 * MAX_CHARS

# pypdf logs every flaw that it works around.
_PYPDF_LOGGERS = loggers_of("pypdf")


def read_pdf(area: Area, path: str, pages: str | int | list[int] = "", max_chars: int = MAX_CHARS) -> str | WithFiles:
    """Return the text of the chosen pages, each under its number. Those that are only pictures come as a file."""
    with open_regular(area.readable(path), path) as file, silenced(_PYPDF_LOGGERS):
        try:
            reader = PdfReader(file)
            return _read(reader, _numbers(pages, len(reader.pages)), min(max_chars, _MOST_CHARS), path)
        except ToolError:
            raise
        except FileNotDecryptedError:
            raise ToolError(f"{path!r} is encrypted with a password. Ask for a copy that is not protected.") from None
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


def _read(reader: PdfReader, numbers: list[int], room: int, path: str) -> str | WithFiles:
    deadline = Deadline("Ask for fewer pages.")
    sections = []
    has_text = False
    scans: list[int] = []
    for number in numbers:
        deadline.check()
        page = reader.pages[number - 1]
        printed = printed_text(page)
        if not printed and has_marks(page):
            scans.append(number)
        text = printed
        if fields := filled_in(page):
            text = "\n".join([printed, "[Filled in on this page]", *fields]).strip()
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
    no_text = f"{path!r} has no text on the pages that were read."
    if not scans and not has_text:
        raise ToolError(no_text)
    if not scans:
        return "\n\n".join(sections)
    error = (
        None if has_text else f"{no_text} It may be a scan: let an agent call this tool, and its model sees the pages."
    )
    return WithFiles(
        "\n\n".join(sections), [_excerpt(reader, scans, path)], only_for_models=True, error_for_nodes=error
    )


def _excerpt(reader: PdfReader, numbers: list[int], path: str) -> Prepared:
    """Make a PDF of the first of these pages, as many as one result may carry."""
    shown = numbers[:MAX_SCANNED_PAGES]
    data = _pdf_of(reader, shown)
    while len(data) > MAX_PDF_BYTES and len(shown) > 1:
        shown = shown[: len(shown) // 2]
        data = _pdf_of(reader, shown)
    if len(data) > MAX_PDF_BYTES:
        raise ToolError(f"Page {shown[0]} of {path!r} has no text, and is too large to show. Ask for other pages.")
    which = f"page {shown[0]}" if len(shown) == 1 else f"pages {', '.join(map(str, shown))}"
    excerpt = prepare(Attachment(f"{PurePosixPath(path).stem} ({which}).pdf", data))
    if "block" in excerpt.record and len(shown) < len(numbers):
        excerpt.record["caveat"] = f'more pages have no text; to see them, read with pages="{numbers[len(shown)]}-"'
    return excerpt


def _pdf_of(reader: PdfReader, numbers: list[int]) -> bytes:
    writer = PdfWriter()
    for number in numbers:
        # Links would bring the pages that they lead to along.
        writer.add_page(reader.pages[number - 1], excluded_keys=("/Annots", "/B"))
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()
