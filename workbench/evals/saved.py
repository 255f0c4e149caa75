"""The file that `exam --save` writes and `exam --against` reads."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from workbench.definitions.parsing.decoding import decode_text
from workbench.display.formatting import count
from workbench.errors import WorkbenchError
from workbench.evals.outcomes import Exam
from workbench.evals.scores import Row
from workbench.files import replace_file


class SavedRow(BaseModel):
    """One row's result."""

    id: str
    passed: bool
    want: str | None = None
    got: str | None = None


class SavedTask(BaseModel):
    """The rows of one task."""

    file: str
    name: str
    rows: list[SavedRow]

    def passes_of(self, rows: Sequence[Row]) -> list[bool]:
        """Return whether each of these rows passed then. They may be in another order now."""
        by_id = defaultdict(list)
        for saved in reversed(self.rows):
            by_id[saved.id].append(saved.passed)
        return [by_id[row.id].pop() for row in rows]


class SavedResults(BaseModel):
    """The rows of every task of an exam that has a dataset."""

    tasks: list[SavedTask]

    def of_dataset(self, file: str, name: str, ids: Sequence[str]) -> SavedTask:
        """Find the result for these rows: that of the same task, or else of the only task that had them."""
        rows = Counter(ids)
        fitting = [task for task in self.tasks if Counter(row.id for row in task.rows) == rows]
        named = [task for task in self.tasks if (task.file, task.name) == (file, name)]
        if same := [task for task in named if task in fitting]:
            return same[0]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            names = ", ".join(repr(task.name) for task in fitting)
            raise WorkbenchError(f"The saved results of {names} all fit {name!r}. Save just the one to compare with.")
        saved = (named or self.tasks)[0]
        shared = (Counter(row.id for row in saved.rows) & rows).total()
        raise WorkbenchError(
            f"The saved results are of another dataset than that of {name!r}: they have "
            f"{count(len(saved.rows), 'row')}, it has {len(ids):,}, and {shared:,} are the same. "
            "Run the old version on these rows with --save, and compare with that."
        )


def read_results(path: Path) -> SavedResults:
    """Read what `--save` wrote."""
    try:
        results = SavedResults.model_validate_json(decode_text(path.read_bytes()))
    except OSError as error:
        raise WorkbenchError(f"Cannot read {path}: {error.strerror}. Make it with --save.") from None
    except (ValidationError, ValueError):
        results = None
    if results is None or not results.tasks:
        raise WorkbenchError(f"{path} does not hold saved results. Make it with `workbench exam --save FILE`.")
    return results


def save_results(report: Exam, path: Path) -> None:
    """Write the rows of each dataset's first try."""
    tasks = [
        SavedTask(
            file=outcome.file,
            name=outcome.name,
            rows=[SavedRow(id=row.id, passed=row.passed, want=row.want, got=row.got) for row in outcome.dataset.rows],
        )
        for outcome in report.outcomes
        if outcome.dataset and outcome.repeat == 1
    ]
    try:
        replace_file(path.resolve(), SavedResults(tasks=tasks).model_dump_json().encode() + b"\n")
    except OSError as error:
        raise WorkbenchError(f"Cannot write {path}: {error.strerror}. Give --save another place.") from None
