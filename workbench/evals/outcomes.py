"""What came of an exam."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from workbench.display.formatting import SHORT
from workbench.evals.scores import Comparison, Row, Scores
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
class DatasetResult:
    """What came of the rows of a task that has a dataset."""

    rows: list[Row]
    scores: Scores
    run_id: str
    """The batch whose items are the rows."""
    home: Path
    """The state folder that has that run."""
    is_whole: bool
    """Every row ended. If not, `rows` and `scores` are of those that did."""
    against: Comparison | None = None
    fixed: list[Row] = field(default_factory=list)
    broken: list[Row] = field(default_factory=list)

    @property
    def wrong(self) -> list[Row]:
        """The rows that did not pass."""
        return [row for row in self.rows if not row.passed]

    def name_of(self, row: Row) -> str:
        """Return how a report names a row: the start of its batch's id, and its path there."""
        return f"{self.run_id[:SHORT]}{row.path}"

    @property
    def is_worth_keeping(self) -> bool:
        """Whether the report names any row that someone may want to open."""
        return bool(self.wrong or self.fixed or not self.is_whole)

    def to_dict(self) -> JsonObject:
        """Return the keys that such a task adds to its entry."""
        shown = {"scores": asdict(self.scores), "wrong": [{"path": row.path, **vars(row)} for row in self.wrong]}
        return shown | {"against": asdict(self.against)} if self.against else shown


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
    """The command that shows the run, which is kept only if the task failed, or has wrong rows."""
    dataset: DatasetResult | None = None

    @property
    def passed(self) -> bool:
        """Whether every expectation was met."""
        return not self.failures

    def to_dict(self) -> JsonObject:
        """Return the outcome as JSON."""
        result = self.result.to_dict() if self.result else None
        entry = asdict(replace(self, dataset=None)) | {"result": result, "passed": self.passed}
        del entry["dataset"]
        return entry | self.dataset.to_dict() if self.dataset else entry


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
