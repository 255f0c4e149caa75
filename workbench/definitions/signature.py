"""What the catalog learns about Python tools from whoever imports them."""

from dataclasses import dataclass

from workbench.definitions.problems import Problem
from workbench.values import JsonObject


@dataclass(frozen=True)
class Signature:
    name: str
    description: str
    parameters: JsonObject
    returns: JsonObject | None = None
    acts: bool = False
    idempotent: bool = False
    roles: tuple[str, ...] = ()
    line: int = 1


@dataclass(frozen=True)
class ToolFile:
    signatures: tuple[Signature, ...]
    problem: Problem | None = None
    names: tuple[str, ...] = ()
    """The tools that a file which failed to import seems to define. Runs that reach them are refused."""
