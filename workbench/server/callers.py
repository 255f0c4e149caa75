"""Who is calling, and what is theirs to see."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from starlette.requests import Request

from workbench.api.client import LocalClient
from workbench.definitions.catalog import Catalog
from workbench.definitions.problems import DefinitionError
from workbench.errors import NotFound, WorkbenchError, suggest
from workbench.records.listings import RunQuery, Viewer
from workbench.records.results import Question, Result
from workbench.server.presence import Presence
from workbench.server.wire import HttpError

T = TypeVar("T")

ADMIN = "admin"


@dataclass(frozen=True)
class Service:
    """Holds what all requests share."""

    client: LocalClient
    wake_resumer: Callable[[], None]
    is_stopping: Callable[[], bool]
    saving: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while a definition is checked and written."""
    presence: Presence = field(default_factory=Presence)


@dataclass(frozen=True)
class Caller:
    """Describes the person who made a request."""

    service: Service
    client: LocalClient
    """It acts as this person."""
    catalog: Catalog
    roles: list[str]
    """The roles written under [people]. Without that table tools give everyone every role, but the server none."""
    secret: str = field(repr=False)
    """The token that they sent."""

    @property
    def is_admin(self) -> bool:
        """Tell whether the person may see everyone's runs and write definitions."""
        return ADMIN in self.roles

    @property
    def viewer(self) -> Viewer | None:
        """Say whose runs may be seen, or give None for everyone's."""
        return None if self.is_admin else Viewer(self.client.person, tuple(self.roles))

    @property
    def addressed_as(self) -> list[str]:
        """Return the names and roles under which questions reach this person."""
        return [self.client.person, *self.roles]

    async def find_run(self, prefix: str, *, own: bool = False) -> str:
        """Return the whole id of a run that the caller may see.

        With `own`, even an admin finds only their own, and those that are shared with them.
        """
        viewer = Viewer(self.client.person, tuple(self.roles)) if own else self.viewer
        return _only(await self.client.runs_starting(prefix, viewer), "run", prefix)

    async def sees(self, run_id: str) -> bool:
        """Tell whether the caller may see the run with this whole id."""
        return bool(await self.client.summaries(RunQuery(run_id=run_id, viewer=self.viewer)))

    async def still_sees(self, run_id: str) -> bool:
        """Tell whether a new request would see the run. A stream may outlast a token or a role."""
        try:
            return await (await _admit(self.service, self.secret)).sees(run_id)
        except HttpError:
            return False

    async def runs(self, query: RunQuery) -> list[Result]:
        """Return the results of the runs that match, and that the caller may see."""
        found = await self.client.summaries(query._replace(viewer=self.viewer))
        return [await self.client.result(run.run_id) for run in found]

    def require_admin(self, what: str) -> None:
        """Refuse anyone but an admin. `what` is what they wanted to do."""
        if not self.is_admin:
            raise HttpError(403, f"Only a person with the role `admin` may {what}.")

    def require_agent(self, name: str) -> None:
        """Refuse any name but an agent's or a graph's. On a server, a tool cannot be run by itself."""
        agents = [entry.name for entry in self.catalog.entries() if entry.kind != "tool"]
        if name not in agents:
            raise NotFound(f"There is no agent named {name[:200]!r}.{suggest(name[:200], agents)}")

    async def find_question(self, prefix: str) -> Question:
        """Return the question to this caller whose token starts with the prefix."""
        found = await self.client.questions_starting(prefix, self.addressed_as)
        return _only(found, "question", prefix)


async def identify(service: Service, request: Request) -> Caller:
    """Find out who is calling from the request's bearer token. Raises HttpError if they are not let in."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return await _admit(service, secret.strip() if scheme.lower() == "bearer" else "")


async def _admit(service: Service, secret: str) -> Caller:
    token = await service.client.find_token(secret) if secret else None
    if token is None:
        raise HttpError(401, "Send a valid token, as `Authorization: Bearer TOKEN`. `workbench token NAME` makes one.")
    catalog = await service.client.catalog()
    try:
        catalog.require_settings()
    except DefinitionError:
        raise HttpError(503, "workbench.toml has errors, so no one is let in. Run `workbench check` there.") from None
    people = catalog.settings.people
    # A token that was made under [people] stays subject to it, even if the whole table is then deleted.
    if token.person not in people and (people or token.listed):
        raise HttpError(401, "This token's person is not under [people] in workbench.toml.")
    roles = people[token.person].roles if people else []
    return Caller(service, service.client.acting_as(token.person), catalog, roles, secret)


def _only(found: list[T], noun: str, prefix: str) -> T:
    if not found:
        raise NotFound(f"You have no {noun} {prefix!r}.")
    if len(found) > 1:
        raise WorkbenchError(f"More than one {noun} starts with {prefix!r}. Give more of it.")
    return found[0]
