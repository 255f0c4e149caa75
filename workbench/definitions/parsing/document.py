"""A file's data, the line of each of its fields, and the problems found in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from workbench.definitions.problems import Problem, Severity
from workbench.values import Json, JsonObject

Where: TypeAlias = tuple[str | int, ...]
"""The keys and indexes that lead to a value, such as `("graph", "nodes", 2)`."""
Fault: TypeAlias = tuple[Where, str]
"""A message about a value. It becomes a Problem once a document gives it a file and a line."""

FLOW_FIELD = "graph.flow"


def children_of(container: JsonObject | list[Json]) -> Iterable[tuple[str | int, Json]]:
    """Return the keys and values of an object, or the indexes and items of a list."""
    if isinstance(container, dict):
        return container.items()
    return enumerate(container)


@dataclass(slots=True)
class Location:
    """Says where one value, and each of its parts, stands in its file."""

    line: int
    children: dict[str | int, "Location"] = field(default_factory=dict)
    spelling: str | None = None
    """How a number or boolean was written, for fields that take it as text: `1.10` is not `1.1`."""
    block_line: int | None = None
    """The first line of a `|` block, whose lines are lines of the file."""
    written_as: str | None = None
    """The field to name in problems, for a node or edge that flow text has added or moved."""
    rejected: bool = False


@dataclass(eq=False)
class Document:
    """Holds one file's data, the location of each value, and the problems found in it so far.

    A value that cannot be used is *rejected*. Later problems within it are dropped, so one mistake is reported once.
    """

    path: Path
    text: str = ""
    data: Json = None
    root: Location = field(default_factory=lambda: Location(1))
    problems: list[Problem] = field(default_factory=list)
    body: str | None = None
    """What follows the front matter of a Markdown file."""
    intact: bool = True
    """False once any value has been rejected."""

    @property
    def readable(self) -> bool:
        """Say whether the file could be parsed at all."""
        return not self.root.rejected

    @property
    def has_errors(self) -> bool:
        """Say whether any value was rejected or any error reported."""
        return not self.intact or any(problem.severity == "error" for problem in self.problems)

    def location(self, where: Where) -> Location:
        """Return the location of a value. One that is not in the file is added, on the line of its parent."""
        location = self.root
        for key in where:
            if key not in location.children:
                location.children[key] = Location(location.line)
            location = location.children[key]
        return location

    def line(self, where: Where) -> int:
        """Return the line of a value, or of its nearest parent that is in the file."""
        return self._locations_to(where)[-1].line

    def rejected(self, where: Where) -> bool:
        """Say whether the value, or anything that holds it, was rejected."""
        return any(location.rejected for location in self._locations_to(where))

    def report(self, where: Where, message: str, line: int | None = None, severity: Severity = "error") -> None:
        """Record a problem, unless it only follows from a value that was rejected."""
        if not self.rejected(where):
            self.problems.append(self.problem(where, message, severity, line))

    def problem(self, where: Where, message: str, severity: Severity, line: int | None = None) -> Problem:
        """Make a problem that points at the value, without recording it."""
        return Problem(severity, str(self.path), line or self.line(where), self._field(where), message)

    def reject(self, where: Where, message: str, line: int | None = None) -> None:
        """Record a problem that makes the value unusable. Nothing more is said about it or its parts."""
        self.report(where, message, line)
        self.silence(where)

    def silence(self, where: Where) -> None:
        """Mark the value as rejected without recording a problem."""
        self.location(where).rejected = True
        self.intact = False

    def _locations_to(self, where: Where) -> list[Location]:
        """List the locations from the root down to the value, as far as they exist."""
        locations = [self.root]
        for key in where:
            if (child := locations[-1].children.get(key)) is None:
                break
            locations.append(child)
        return locations

    def _field(self, where: Where) -> str | None:
        """Name the field as the user wrote it, which differs from `where` if a flow has moved the node."""
        parts = list(where)
        for depth, location in reversed(list(enumerate(self._locations_to(where)))):
            if location.written_as == FLOW_FIELD:
                return FLOW_FIELD
            if location.written_as:
                parts[:depth] = [location.written_as]
                break
        return ".".join(map(str, parts)) or None
