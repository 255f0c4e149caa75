"""What came of an exam."""

from dataclasses import asdict, dataclass, field

from workbench.records.results import Result
from workbench.values import JsonObject


@dataclass(frozen=True)
class Miss:
    expected: str
    why: str
    actual: JsonObject = field(default_factory=dict)
    """Each value that the expectation read, as it was written there. A long one is cut."""


@dataclass(frozen=True)
class Outcome:
    """One try of one task."""

    file: str
    """Relative to the workspace."""
    name: str
    repeat: int
    failures: list[Miss]
    result: Result | None
    """None if the run was refused."""
    cost_micros: int | None
    """With that of its judges."""
    show: str | None
    """The command that shows the run, which is kept only if the task failed."""

    @property
    def passed(self) -> bool:
        return not self.failures

    def to_dict(self) -> JsonObject:
        return asdict(self) | {"passed": self.passed}


@dataclass(frozen=True)
class Exam:
    outcomes: list[Outcome]

    @property
    def failed(self) -> int:
        return sum(not outcome.passed for outcome in self.outcomes)

    def to_dict(self) -> JsonObject:
        tasks = [outcome.to_dict() for outcome in self.outcomes]
        return {"passed": len(tasks) - self.failed, "failed": self.failed, "tasks": tasks}


def total_cost(costs: list[int | None]) -> int | None:
    return None if None in costs else sum(filter(None, costs))
