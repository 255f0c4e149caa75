"""Who is calling, and what is theirs to see."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from starlette.requests import Request

from workbench.api.workbench import Workbench
from workbench.definitions.catalog import Catalog
from workbench.definitions.problems import DefinitionError
from workbench.errors import NotFound, WorkbenchError
from workbench.records.results import Question
from workbench.server.wire import Refusal

T = TypeVar("T")

ADMIN = "admin"


@dataclass(frozen=True)
class Service:
    """What all requests share."""

    bench: Workbench
    wake_carrier: Callable[[], None]
    stopping: Callable[[], bool]
    saving: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass(frozen=True)
class Caller:
    service: Service
    bench: Workbench
    """Acts as this person."""
    catalog: Catalog
    roles: list[str]
    """Only those written under [people]. That everyone holds every role without it is true of tools alone."""

    @property
    def is_admin(self) -> bool:
        return ADMIN in self.roles

    @property
    def confined_to(self) -> str | None:
        """The person whose runs may be seen, or None for everyone's."""
        return None if self.is_admin else self.bench.person

    @property
    def addressed_as(self) -> list[str]:
        return [self.bench.person, *self.roles]

    async def find_run(self, prefix: str, *, own: bool = False) -> str:
        person = self.bench.person if own else self.confined_to
        return _only(await (await self.bench.inspector.history()).runs_starting(prefix, person), "run", prefix)

    async def find_question(self, prefix: str) -> Question:
        found = await (await self.bench.inspector.inbox()).questions_starting(prefix, self.addressed_as)
        return _only(found, "question", prefix)


async def identify(service: Service, request: Request) -> Caller:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    token = await (await service.bench.inspector.tokens()).find(secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        raise Refusal(401, "Send a valid token, as `Authorization: Bearer TOKEN`. `workbench token NAME` makes one.")
    catalog = await service.bench.inspector.catalog()
    try:
        catalog.require_settings()
    except DefinitionError:
        raise Refusal(503, "workbench.toml has errors, so no one is let in. Run `workbench check` there.") from None
    people = catalog.settings.people
    if token.person not in people and (people or token.listed):
        raise Refusal(401, "This token's person is not under [people] in workbench.toml.")
    roles = people[token.person].roles if people else []
    return Caller(service, service.bench.acting_as(token.person), catalog, roles)


def _only(found: list[T], noun: str, prefix: str) -> T:
    if not found:
        raise NotFound(f"You have no {noun} {prefix!r}.")
    if len(found) > 1:
        raise WorkbenchError(f"More than one {noun} starts with {prefix!r}. Give more of it.")
    return found[0]
