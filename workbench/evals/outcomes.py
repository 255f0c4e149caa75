"""What came of an exam."""

from dataclasses import asdict, dataclass, field

from workbench.records.results import Result
from workbench.values import JsonObject


@dataclass(frozen=True)
class Miss:
    """An expectation that a run did not meet."""

    expected: str
    why: str
    actual: JsonObject = field(default_factory=dict)
    """Each value that the expectation read, as it was written there. A long one is cut."""


@dataclass(frozen=True)
class Outcome:
    """One try of one task."""

    file: str
    """The exam file, relative to the workspace."""
    name: str
    repeat: int
    """Which try this is, counting from 1."""
    failures: list[Miss]
    result: Result | None
    """None if the run was refused."""
    cost_micros: int | None
    """The cost of the run and of its judges."""
    show: str | None
    """The command that shows the run, which is kept only if the task failed."""

    @property
    def passed(self) -> bool:
        """Whether every expectation was met."""
        return not self.failures

    def to_dict(self) -> JsonObject:
        """Return the outcome as JSON."""
        result = self.result.to_dict() if self.result else None
        return asdict(self) | {"result": result, "passed": self.passed}


@dataclass(frozen=True)
class Exam:
    """The outcomes of all the tasks that were run."""

    outcomes: list[Outcome]

    @property
    def failed(self) -> int:
        """How many tries failed."""
        return sum(not outcome.passed for outcome in self.outcomes)

    def to_dict(self) -> JsonObject:
        """Return the report as `exam --json` prints it."""
        tasks = [outcome.to_dict() for outcome in self.outcomes]
        return {"passed": len(tasks) - self.failed, "failed": self.failed, "tasks": tasks}


def total_cost(costs: list[int | None]) -> int | None:
    """Add costs in micros. The total is unknown, and so None, if any of them is."""
    return None if None in costs else sum(filter(None, costs))
