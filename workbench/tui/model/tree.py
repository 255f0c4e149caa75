"""A run's steps as a tree: its rows, and which step matters most at a moment."""

from collections.abc import Mapping
from typing import NamedTuple

from workbench.journal.state import HALTED, ROOT, UNSUCCESSFUL, RunState, Step


class Row(NamedTuple):
    path: str
    guides: str
    is_open: bool | None
    """None if nothing is below it."""


def lineage(state: RunState, path: str) -> list[Step]:
    """From the root down to the step."""
    steps = [state.steps[path]]
    while (parent := steps[-1].parent) is not None:
        steps.append(state.steps[parent])
    return steps[::-1]


def is_one_call(state: RunState, step: Step) -> bool:
    """Such an agent and its model call share a row."""
    below = state.children.get(step.path, ())
    return step.kind != "fanout" and len(below) == 1 and state.steps[below[0]].kind == "model"


def row_of(state: RunState, path: str) -> str:
    parent = state.steps[path].parent
    return parent if parent is not None and is_one_call(state, state.steps[parent]) else path


def rows_of(state: RunState, selected: str | None, opened: Mapping[str, bool]) -> list[Row]:
    """The items of a fan-out start closed. Whatever holds the selection is open."""
    if ROOT not in state.steps:
        return []
    above = {step.path for step in lineage(state, selected)[:-1]} if selected in state.steps else set()
    rows: list[Row] = []

    def add(path: str, own: str, inherited: str, starts_open: bool) -> None:
        step, below = state.steps[path], state.children.get(path)
        if not below or is_one_call(state, step):
            rows.append(Row(path, own, None))
            return
        is_open = path in above or opened.get(path, starts_open)
        rows.append(Row(path, own, is_open))
        if is_open:
            middle, through, plain = inherited + "├ ", inherited + "│ ", step.kind != "fanout"
            for child in below[:-1]:
                add(child, middle, through, plain)
            add(below[-1], inherited + "╰ ", inherited + "  ", plain)

    add(ROOT, "", "", True)
    return rows


def label_of(step: Step) -> str:
    """The last part of its path, such as `review#2`; for an item of a fan-out, its index."""
    label = step.path.rpartition("/")[2] or step.name
    return label[label.rindex("[") :] if label.endswith("]") and "[" in label else label


def live_step(state: RunState) -> str | None:
    """The lowest step that holds all the work in hand; a question if only those are left; or what ended the run."""
    step = state.steps.get(ROOT)
    if step is None:
        return None
    if state.status in UNSUCCESSFUL:
        return failure_of(state)
    while not step.finished:
        unfinished = [child for child in state.below(step.path) if not child.finished]
        working = [child for child in unfinished if child.status != "paused"] or unfinished[:1]
        if state.status == "paused":
            working = working[:1]
        elif step.kind == "fanout" or (step.kind == "agent" and all(c.kind in ("model", "tool") for c in working)):
            break
        if len(working) != 1:
            break
        step = working[0]
    return step.path


def failure_of(state: RunState) -> str | None:
    """The step where the run's failure began; or else the first one whose failure was handled."""
    step = state.steps.get(ROOT)
    if step is None or step.status not in UNSUCCESSFUL:
        return next((path for path, each in state.steps.items() if each.status in UNSUCCESSFUL), None)
    while causes := [c for c in state.below(step.path) if c.error and c.error.kind != HALTED and not c.handled]:
        step = causes[0]
    return step.path


def cause_of(state: RunState, path: str) -> Step | None:
    """The step whose result led to this one: the node whose edge fired, or the model call that asked for it."""
    for step in reversed(lineage(state, path)[1:]):
        siblings = state.below(step.parent or ROOT)
        for earlier in reversed(siblings[: siblings.index(step)]):
            edges = earlier.detail.get("edges", ())
            if earlier.kind == "model" or any(edge["fired"] and edge["to"] == step.node for edge in edges):
                return earlier
    return None
