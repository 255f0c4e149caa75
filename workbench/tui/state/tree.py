"""A run's steps as a tree: its rows, and which step matters most at a moment."""

from collections.abc import Mapping
from itertools import groupby

from workbench.records.enums import UNSUCCESSFUL, ErrorKind
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.tui.state.breakpoints import awaited_path


class Tree:
    """Rows as three lists. A long fan-out adds its items to each in one go, so a replay step stays quick."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        self.guides: list[str] = []
        self.is_open: list[bool] = []

    def add(self, paths: list[str], guides: str, is_open: bool) -> None:
        self.paths += paths
        self.guides += [guides] * len(paths)
        self.is_open += [is_open] * len(paths)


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


def tree_of(state: RunState, selected: str | None, opened: Mapping[str, bool]) -> Tree:
    """The items of a fan-out start closed. Whatever holds the selection is open."""
    tree = Tree()
    above = {step.path for step in lineage(state, selected)[:-1]} if selected in state.steps else set()
    chosen = {**opened, **dict.fromkeys(above, True)}

    def add(path: str, own: str, inherited: str, starts_open: bool) -> None:
        is_open = chosen.get(path, starts_open) and has_rows(state, path)
        tree.add([path], own, is_open)
        if is_open:
            *others, last = state.children[path]
            plain = state.steps[path].kind != "fanout"
            for may_open, children in groupby(others, (state.children if plain else chosen).__contains__):
                if may_open:
                    for child in children:
                        add(child, inherited + "├ ", inherited + "│ ", plain)
                else:
                    tree.add(list(children), inherited + "├ ", False)
            add(last, inherited + "╰ ", inherited + "  ", plain)

    if ROOT in state.steps:
        add(ROOT, "", "", True)
    return tree


def has_rows(state: RunState, path: str) -> bool:
    return path in state.children and not is_one_call(state, state.steps[path])


def label_of(step: Step) -> str:
    """The last part of its path, such as `review#2`; for an item of a fan-out, its index."""
    label = (awaited_path(step.path) or step.path).rpartition("/")[2] or step.name
    return label[label.rindex("[") :] if label.endswith("]") and "[" in label else label


def origin_of(state: RunState, step: Step) -> str:
    """How a step that did not simply run came about."""
    fork = state.header.get("forked_from", {})
    is_fork_point = step.parent == ROOT if fork.get("failed") else step.path == fork.get("path")
    marked = (mark for mark in ("copied", "given") if step.detail.get(mark))
    return next(marked, "forked" if is_fork_point else "")


def remote_wait(state: RunState, step: Step) -> str | None:
    """For a call of a remote agent that is still going, where its latest question is answered."""
    notes = state.below(step.path) if step.kind == "tool" and not step.finished else []
    return next((note.output for note in reversed(notes) if note.kind == "value"), None)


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
    while causes := [
        c for c in state.below(step.path) if c.error and c.error.kind != ErrorKind.HALTED and not c.handled
    ]:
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
