"""The errors that only a server's client raises."""

from workbench.errors import WorkbenchError


class Disconnected(WorkbenchError):
    """The server cannot be reached. If the request was `maybe_received`, it may have been carried out all the same."""

    def __init__(self, message: str, *, maybe_received: bool) -> None:
        super().__init__(message)
        self.maybe_received = maybe_received


class NotAllowed(WorkbenchError):
    """The server does not let this person do that."""


class NeedsWorkspace(WorkbenchError):
    """What was asked works on the workspace's files, and those are on a server."""

    def __init__(self, what: str, url: str) -> None:
        super().__init__(f"{what} needs the workspace's files, which are on {url}. Do it there, or in a copy of them.")
        self.url = url
