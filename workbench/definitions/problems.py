"""What is wrong in a file, and where."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal, TypeAlias

from workbench.errors import WorkbenchError
from workbench.values import JsonObject

Severity: TypeAlias = Literal["error", "warning"]
"""An error refuses any run that reaches it. A warning does not."""


@dataclass(frozen=True)
class Problem:
    """Describes one error or warning in a file, and where it is."""

    severity: Severity
    file: str
    """An absolute path."""
    line: int | None
    field: str | None
    message: str

    def to_dict(self) -> JsonObject:
        """Return the problem as a JSON object."""
        return asdict(self)

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return ": ".join(part for part in (place, self.field, self.message) if part)


class DefinitionError(WorkbenchError):
    """A request reached files that have errors."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """List each problem once, sorted by file and line."""
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line or 0))
