"""Where an MCP server's stderr is kept. All runs share the server, so it may tell of anyone's."""

import os
import re
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 1 << 20
_MAX_NAME_CHARACTERS = 100


class StderrLog:
    """This is the log file of one server's stderr, in the state folder."""

    def __init__(self, home: Path, server: str) -> None:
        self.name = f"logs/{re.sub(r'[^A-Za-z0-9_.-]', '_', server)[:_MAX_NAME_CHARACTERS]}.log"
        self._path = home / self.name

    def add(self, text: str) -> None:
        """Append text to the log. A log that cannot be written fails no call.

        A full file becomes the one older file that is kept.
        """
        data = text.encode()[-MAX_BYTES:]
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            if self._path.exists() and self._path.stat().st_size + len(data) > MAX_BYTES:
                self._path.replace(f"{self._path}.1")
            with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(data)
