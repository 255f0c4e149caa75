"""What the sources have in common."""

import os
from importlib.util import find_spec
from typing import NamedTuple, Protocol

from workbench.errors import WorkbenchError, needs_extra
from workbench.records.triggers import Arrival
from workbench.values import Json

_BATCH_EVENTS = 200
_BATCH_BYTES = 32 * 1024 * 1024


class Poll(NamedTuple):
    """What one look at a source found."""

    arrivals: list[Arrival]
    cursor: Json
    """Where the next look goes on from. It only saves work: an event that is read again is known as a repeat."""
    has_more: bool = False
    error: str | None = None
    """Why something could not be read. The next look tries it again."""


class Poller(Protocol):
    """A source that has to be asked for its events."""

    def require_ready(self) -> None:
        """Raise WorkbenchError if something is missing on this machine. This is quick, and uses no network."""

    def poll(self, cursor: Json) -> Poll:
        """Read what is new since the cursor, which is None at first. This blocks, and may raise WorkbenchError."""

    async def pause(self) -> None:
        """Return when it is time to look again."""


def is_full(arrivals: list[Arrival]) -> bool:
    """Say whether one look has read as much as should be held in memory."""
    size = sum(len(file.data) for arrival in arrivals for file in arrival.files)
    size += sum(len(arrival.data.get("text") or "") for arrival in arrivals)
    return len(arrivals) >= _BATCH_EVENTS or size >= _BATCH_BYTES


def secret_in(variable: str) -> str:
    """Return the value of an environment variable that must be set."""
    if secret := os.environ.get(variable):
        return secret
    raise WorkbenchError(f"The environment variable {variable} is not set. Set it where the triggers run.")


def require_mail_extra(module: str, purpose: str) -> None:
    """Raise WorkbenchError, saying what to install, if a module of the extra `mail` is missing."""
    if find_spec(module) is None:
        raise WorkbenchError(needs_extra(purpose, "mail"))
