"""A file's data, the line of each of its fields, and the problems found in it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from workbench.definitions.problems import Problem
from workbench.values import Json

Where: TypeAlias = tuple[str | int, ...]
FLOW_FIELD = "graph.flow"


@dataclass(slots=True)
class Spot:
    """Where one value stands in its file."""

    line: int
    children: dict[str | int, "Spot"] = field(default_factory=dict)
    spelling: str | None = None
    """How a number or boolean was written, for fields that take it as text: `1.10` is not `1.1`."""
    block_line: int | None = None
    """The first line of a `|` block, whose lines are lines of the file."""
    written_as: str | None = None
    """The field to name in problems, for a node or edge that flow text has added or moved."""
    rejected: bool = False


@dataclass(eq=False)
class Document:
    path: Path
    text: str = ""
    data: Json = None
    root: Spot = field(default_factory=lambda: Spot(1))
    problems: list[Problem] = field(default_factory=list)
    body: str | None = None
    """What follows the front matter of a Markdown file."""
    intact: bool = True
    """False once any value has been rejected."""

    @property
    def readable(self) -> bool:
        return not self.root.rejected

    @property
    def faultless(self) -> bool:
        return self.intact and all(problem.severity != "error" for problem in self.problems)

    def spot(self, where: Where) -> Spot:
        """A field that is not in the file stands on the line of what should hold it."""
        spot = self.root
        for key in where:
            if key not in spot.children:
                spot.children[key] = Spot(spot.line)
            spot = spot.children[key]
        return spot

    def line(self, where: Where) -> int:
        return self._trail(where)[-1].line

    def rejected(self, where: Where) -> bool:
        return any(spot.rejected for spot in self._trail(where))

    def report(
        self, where: Where, message: str, line: int | None = None, severity: Literal["error", "warning"] = "error"
    ) -> None:
        """Record a problem, unless it only follows from a value that was rejected."""
        if not self.rejected(where):
            self.problems.append(self.problem(where, message, severity, line))

    def problem(
        self, where: Where, message: str, severity: Literal["error", "warning"], line: int | None = None
    ) -> Problem:
        return Problem(severity, str(self.path), line or self.line(where), self._field(where), message)

    def reject(self, where: Where, message: str, line: int | None = None) -> None:
        """Record a problem that makes the value unusable. Nothing more is said about it or its parts."""
        self.report(where, message, line)
        self.silence(where)

    def silence(self, where: Where) -> None:
        self.spot(where).rejected = True
        self.intact = False

    def _trail(self, where: Where) -> list[Spot]:
        trail = [self.root]
        for key in where:
            if (child := trail[-1].children.get(key)) is None:
                break
            trail.append(child)
        return trail

    def _field(self, where: Where) -> str | None:
        parts = list(where)
        for depth, spot in reversed(list(enumerate(self._trail(where)))):
            if spot.written_as == FLOW_FIELD:
                return FLOW_FIELD
            if spot.written_as:
                parts[:depth] = [spot.written_as]
                break
        return ".".join(map(str, parts)) or None
