"""The labels that people gave when a classifier was in doubt."""

from dataclasses import dataclass

from workbench.analysis.confidence import doubt_of
from workbench.analysis.history import runs_of
from workbench.api.client import Client
from workbench.errors import NotFound, suggest
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.values import Json, JsonObject

COLUMNS = ("run_id", "node", "input", "predicted", "confidence", "label", "by")


@dataclass(frozen=True)
class Label:
    """One time that a person settled a classifier's doubt."""

    run_id: str
    node: str
    path: str
    """The classifier's step."""
    field: str
    """Where the classifier's output has its label."""
    input: Json
    predicted: list[str]
    confidence: float | None
    label: list[str]
    by: str

    def to_dict(self) -> JsonObject:
        """Return the row that `labels` prints. One label is text, and several are a list."""
        row = {column: getattr(self, column) for column in COLUMNS}
        return row | {"predicted": _plain(self.predicted), "label": _plain(self.label)}

    def to_cells(self) -> list[Json]:
        """Return the row for CSV, where an object would come back as text. So a tool's one argument stands alone."""
        row = self.to_dict()
        if isinstance(self.input, dict) and len(self.input) == 1:
            [row["input"]] = self.input.values()
        return list(row.values())


def labels_in(state: RunState, plan: Plan) -> list[Label]:
    """Read from a run each time that a person settled a classifier's doubt.

    Only a person's own answer to real work counts. A time-out's default does not, nor does any answer in a scripted
    or stubbed run, a fork or a backtest. Exams have stores of their own.
    """
    header = state.header
    if header["scripted"] or "forked_from" in header or "backtest_of" in header:
        return []
    labels = []
    for step in state.steps.values():
        doubt = doubt_of(state, plan, step)
        if doubt and step.node:
            label = Label(
                run_id=state.run_id,
                node=step.node,
                path=step.path,
                field=doubt.field,
                input=step.input,
                predicted=doubt.predicted,
                confidence=doubt.confidence,
                label=doubt.answer,
                by=doubt.by,
            )
            labels.append(label)
    return labels


async def labels(client: Client, name: str) -> list[Label]:
    """Return the labels for the calls of a classifier, or for all the classifiers of a graph, oldest first."""
    by_run = []
    async for run in runs_of(client, name, limit=None):
        paths = {step.path for step in run.steps}
        by_run.append([label for label in labels_in(run.state, run.plan) if _is_under(run.state, label.path, paths)])
    listed = (await client.workspace()).listed
    if not by_run and name not in listed:
        raise NotFound(f"There is no agent {name!r}, and no run has called one.{suggest(name, listed)}")
    return [label for in_run in reversed(by_run) for label in in_run]


def _is_under(state: RunState, path: str, calls: set[str]) -> bool:
    while path not in calls and path != ROOT:
        path = state.steps[path].parent or ROOT
    return path in calls


def _plain(labels: list[str]) -> Json:
    return labels[0] if len(labels) == 1 else labels
