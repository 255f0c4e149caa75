"""What the catalog learns about Python tools from whoever imports them."""

from typing import NamedTuple

from workbench.definitions.problems import Problem
from workbench.values import JsonObject


class Signature(NamedTuple):
    """Describes one Python tool: what it takes, what it returns and how it may be used."""

    name: str
    description: str
    parameters: JsonObject
    returns: JsonObject | None = None
    acts: bool = False
    idempotent: bool = False
    roles: tuple[str, ...] = ()
    line: int = 1


class ToolFile(NamedTuple):
    """Holds the result of importing one file of Python tools."""

    signatures: tuple[Signature, ...]
    problem: Problem | None = None
    names: tuple[str, ...] = ()
    """The tools that a file which failed to import seems to define. Runs that reach them are refused."""
