"""A run's files as they are listed and fetched: those that it was given, that its tools gave, and that it wrote."""

import re
from pathlib import PurePosixPath
from typing import Literal

# Before Python 3.12, pydantic can describe and validate only this TypedDict.
from typing_extensions import TypedDict

from workbench.records.attachments import StoredAttachment
from workbench.records.state import RunState

_UNSAFE = re.compile(r'[<>:"|?*]')
_MAX_STEM_BYTES = 180
_MAX_SUFFIX_CHARACTERS = 12


class RunFile(TypedDict):
    """One file of a run."""

    path: str
    """A relative path that no other file of the run has. The file is fetched by it, and is safe to save under it."""
    name: str
    """The name as it was given, which may be any text."""
    origin: Literal["attached", "tool", "written"]
    mime_type: str
    bytes: int
    sha256: str | None
    """Known for an attachment, and not for a file in the output folder, which may still change."""
    step: str | None
    """The path of the step whose tool gave the file."""
    caveat: str | None
    """Why models are not sent the attachment, or not all of it."""
    location: str | None
    """Where a written file is, on the machine that has the output folder."""


def attachments_of(state: RunState) -> list[tuple[str | None, StoredAttachment]]:
    """Return the caller's files and then the tools', each with the path of the step that gave it."""
    files: list[tuple[str | None, StoredAttachment]] = [(None, file) for file in state.header.get("attachments", [])]
    for step in state.steps.values():
        files += [(step.path, file) for file in step.detail.get("produced", [])]
    return files


def given_to(state: RunState, path: str) -> list[StoredAttachment]:
    """Return the files that the caller gave the run or, in a batch, the item that the step at `path` belongs to."""
    files = state.header.get("attachments", [])
    if not files or "batch" not in state.header:
        return files
    step = state.steps.get(path)
    while step and step.parent:
        step = state.steps[step.parent]
    return step.detail.get("attached", []) if step else []


def safe_name(name: str) -> str:
    """Turn a sender's name for a file into one that names a plain, visible file in the folder where it is saved."""
    last = re.split(r"[/\\]", name)[-1]
    printable = "".join(character if character.isprintable() else "_" for character in last)
    path = PurePosixPath(_UNSAFE.sub("_", printable).lstrip(".-~ ").rstrip(". ") or "unnamed")
    stem = path.stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    return stem + path.suffix[:_MAX_SUFFIX_CHARACTERS]
