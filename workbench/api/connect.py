"""How a front end gets a client. The implementation is loaded only then, so that `workbench --help` stays quick."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from workbench.api.client import LocalClient
    from workbench.api.connection import OnConnection


class Server(NamedTuple):
    """A `workbench serve`, and the token with which to reach it."""

    url: str
    token: str


def open_remote(server: Server, on_connection: "OnConnection") -> "AbstractAsyncContextManager[LocalClient]":
    """Connect to a server. All that only a local client can do is refused by this one, with NeedsWorkspace."""
    from workbench.api.http_client import HttpClient

    return HttpClient.connect(server.url, server.token, on_connection)


def open_local(
    dir: str | Path | None = None, *, person: str | None = None, home: str | Path | None = None, tier: str | None = None
) -> "AbstractAsyncContextManager[LocalClient]":
    """Open a workspace on this machine. When the block ends, runs that are still going are interrupted.

    A `home` of its own is for a rehearsal, such as an exam, so nobody is notified of its runs.
    """
    from workbench.api.workbench import Workbench

    return Workbench.open(dir, person=person, home=home, notify=home is None, tier=tier)
