"""A part of a past run, taken by itself: an item of a batch, or a call that a backtest repeats."""

import re
from dataclasses import replace
from typing import NamedTuple

from workbench.records.payloads import BacktestLink
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT


class PastCall(NamedTuple):
    """All that a backtest takes from the store of a past run."""

    link: BacktestLink
    state: RunState
    """The call, as a run of its own."""
    plan: Plan
    requests: dict[str, str]
    """For each step whose result can be used again, by its path, a digest of what it asked for."""
    blobs: dict[str, bytes]
    """The files that it was given or that its tools gave, by their hashes."""
    may_pay: bool = False
    """A model call that the record lacks is made. Otherwise the run ends there."""


def as_own_run(state: RunState, path: str) -> RunState:
    """Return the step at `path`, such as an item of a batch, with the paths that it would have as a run of its own."""
    if path == ROOT:
        return state

    def moved(inner: str) -> str:
        return inner.removeprefix(path).removeprefix("/")

    top = state.steps[path]
    own = RunState(state.run_id)
    own.header = {**state.header, "agent": top.name, "input": top.input}
    own.header.pop("batch", None)
    own.status = state.status_of(top)
    own.started_at = top.started_at
    own.updated_at = top.ended_at or state.updated_at
    own.steps[ROOT] = top._replace(path=ROOT, parent=None, node=None)
    for step in state.descendants(path):
        parent = moved(step.parent or ROOT)
        own.steps[moved(step.path)] = step._replace(path=moved(step.path), parent=parent)
        own.children.setdefault(parent, []).append(moved(step.path))
    for step in own.steps.values():
        if (asked := step.detail.get("asked")) and (question := state.questions.get(asked["token"])):
            own.questions[question.token] = replace(question, path=step.path)
    return own


def run_and_item(name: str) -> tuple[str, str | None]:
    """Split a name such as `805baca0[26]` into the run, and the path of an item of that batch if it names one."""
    found = re.fullmatch(r"(.+)(\[\d+\])", name)
    return (found[1], found[2]) if found else (name, None)
