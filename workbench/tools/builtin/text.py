"""Reads text files of any size and common encoding in bounded memory and time."""

import codecs
import io
import mimetypes
import os
import stat
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from workbench.definitions.parsing.decoding import encoding_of
from workbench.errors import ToolError

MAX_CHARS = 40_000
"""About the most text that a built-in returns from one call."""
MAX_SECONDS = 30

_SNIFFED_BYTES = 8192
_PIECE_CHARS = 1_000_000
_WESTERN = "workbench-western"
_NEWER_TYPES = {".md": "text/markdown", ".yaml": "application/yaml", ".yml": "application/yaml"}


class NotText(ToolError):
    """The file is binary."""


class Deadline:
    """This fails work that might go on for ever on its thread. A partial result would depend on timing."""

    def __init__(self, advice: str) -> None:
        self._end = time.monotonic() + MAX_SECONDS
        self._advice = advice

    def check(self) -> None:
        """Raise `ToolError` if the time is up."""
        if time.monotonic() > self._end:
            raise ToolError(f"Gave up after {MAX_SECONDS} seconds. {self._advice}")


def open_regular(path: Path, name: str) -> BinaryIO:
    """Open a file to read its bytes, refusing folders, pipes and devices. Errors call it `name`."""
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise ToolError(f"{name!r} is a folder. Give the path of a file in it.")
    if not stat.S_ISREG(mode):
        raise ToolError(f"{name!r} is a pipe, socket or device, not a file.")
    # The flags matter if the file was swapped for a link or a pipe since it was checked.
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def lines(path: Path, name: str, deadline: Deadline) -> Iterator[tuple[int, str]]:
    """Yield each line with its number and its ending. A huge line comes in pieces that share the number."""
    with open_regular(path, name) as file:
        encoding = _encoding(file.read(_SNIFFED_BYTES), name)
        file.seek(0)
        with io.TextIOWrapper(file, encoding, _errors(encoding), newline="\n") as text:
            number = 1
            while piece := text.readline(_PIECE_CHARS):
                deadline.check()
                yield number, piece
                if piece.endswith("\n"):
                    number += 1


def decode(data: bytes, name: str) -> str:
    """Return the text of a whole file, read as `lines` reads it. Raises NotText."""
    encoding = _encoding(data[:_SNIFFED_BYTES], name)
    return data.decode(encoding, _errors(encoding))


def mime_type_by_name(name: str) -> str | None:
    """Return the type that a file's name claims, if its ending is a known one."""
    suffix = PurePosixPath(name).suffix.lower()
    return _NEWER_TYPES.get(suffix) or _known_types().get(suffix)


@cache
def _known_types() -> dict[str, str]:
    """Return Python's own table of types, which unlike the system's is the same on every machine."""
    return mimetypes.MimeTypes().types_map[True]


def _errors(encoding: str) -> str:
    return _WESTERN if encoding.startswith("utf-8") else "replace"


def _encoding(head: bytes, name: str) -> str:
    if head.startswith(b"%PDF-"):
        raise NotText(f"{name!r} is a PDF, which only read_pdf can read.")
    encoding = encoding_of(head)
    sample = head.decode(encoding, "replace")
    # Binary data can begin like UTF-16 with no byte order mark. The sample's last character may be cut in half.
    if "\0" in sample or (encoding.endswith(("-le", "-be")) and "\ufffd" in sample[:-1]):
        raise NotText(f"{name!r} is a binary file, not text.")
    return encoding


def _as_western(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are most often Latin-1, or its Windows superset."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WESTERN, _as_western)
