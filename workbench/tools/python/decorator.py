"""What a tool's author imports. It stays free of heavy libraries, so that it loads at once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

from workbench.records.attachments import Attachment
from workbench.values import Json

F = TypeVar("F", bound=Callable[..., Any])

MARK = "__workbench_tool__"


class FinishedCall(NamedTuple):
    """A call of a tool that succeeded, as the run recorded it."""

    input: Json
    output: Json


@dataclass(frozen=True)
class ToolContext:
    """A tool that has a parameter of this type is told about its call. The model does not see that parameter."""

    run_id: str
    path: str
    person: str
    output_dir: Path
    input: Json
    """The input of the agent or node that made this call."""
    key: str
    """The same on every attempt of the step, so it can serve as an idempotency key."""

    @property
    def attachments(self) -> list[Attachment]:
        """The files that the run was started with or, in a batch, this item's. A context made by hand has none."""
        return []

    def calls(self, tool: str) -> list[FinishedCall]:
        """Return the successful calls of a tool so far, at any depth within the agent or graph that made this call.

        A check can hold an answer to what was really looked up. A context that is made by hand has no calls.
        """
        return []


class Traits(NamedTuple):
    """These are the options that were given to `@tool`."""

    acts: bool
    idempotent: bool
    roles: tuple[str, ...]


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, acts: bool = False, idempotent: bool = False, roles: Iterable[str] = ()) -> Callable[[F], F]: ...
def tool(
    function: F | None = None, /, *, acts: bool = False, idempotent: bool = False, roles: Iterable[str] = ()
) -> F | Callable[[F], F]:
    """Offer a function to agents and graphs. It remains an ordinary function.

    `acts` says that it changes the world, `idempotent` that repeating it is harmless, and `roles` who may call it.
    """
    if isinstance(roles, str):
        roles = [roles]
    traits = Traits(acts=acts, idempotent=idempotent, roles=tuple(roles))

    def mark(function: F) -> F:
        if not callable(function):
            raise TypeError("@tool takes only the keywords acts, idempotent and roles; the name is the function's")
        setattr(function, MARK, traits)
        return function

    return mark if function is None else mark(function)
