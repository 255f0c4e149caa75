"""Takes variables from `.env` files. Only the command does this: a program's environment is its own."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from workbench.definitions.parsing.decoding import decode_text

ENV_FILE = ".env"

_supplied: set[str] = set()


def inherited() -> dict[str, str]:
    """Return the environment for a child process, which is this one's without what came from a file."""
    return {name: value for name, value in os.environ.items() if name not in _supplied}


def load_env_files(workspace: Path, warn: Callable[[str], object]) -> None:
    """Set the variables that are not set yet: from the workspace's file, and then from that of the folder above."""
    for file in (workspace / ENV_FILE, workspace.parent / ENV_FILE):
        if not os.path.isfile(file):  # noqa: PTH113 (Path raises where it may not look)
            continue
        try:
            text = decode_text(file.read_bytes())
        except (OSError, ValueError) as error:
            warn(f"{file} is not used, as it cannot be read: {getattr(error, 'strerror', error)}.")
        else:
            _supply(file, text, warn)


def _supply(file: Path, text: str, warn: Callable[[str], object]) -> None:
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    written = []
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or "=" in (binding.key or ""):
            # The line may hold a secret, so it is not quoted. Its text begins with any blank lines above it.
            source = binding.original.string
            line = binding.original.line + source.count("\n", 0, len(source) - len(source.lstrip()))
            warn(f"{file}:{line}: this line is not used. Write NAME=value, and close any quotes.")
        elif binding.key:
            written.append((binding.key, binding.value))
    for name, value in resolve_variables(written, override=False).items():
        if value is not None and name not in os.environ:
            os.environ[name] = value
            # This leaves it in `os.environ`, but takes it out of what any child process inherits.
            os.unsetenv(name)
            _supplied.add(name)
