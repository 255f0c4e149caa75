"""A run's steps as a tree: its rows, and which step matters most at a moment."""

from collections.abc import Mapping
from enum import StrEnum
from itertools import groupby

from workbench.records.enums import UNSUCCESSFUL, ErrorKind, Status, StepKind
from workbench.records.failures import failed_items
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step, node_of_breakpoint
from workbench.records.views import waiting_reason


class Origin(StrEnum):
    """This says how a step of a fork came about. Each value is the word that the step's row shows."""

    COPIED = "copied"
    """Its result was taken from the original run."""
    GIVEN = "given"
    """A person gave its output."""
    FORKED = "forked"
    """The fork begins at this step."""


class Tree:
    """A tree holds the visible rows of a run's steps, from the top down.

    It keeps three parallel lists and no object for each row, so that a long fan-out is added quickly during a replay.
    """

    def __init__(self) -> None:
        self.paths: list[str] = []
        self.guides: list[str] = []
        """The lines that are drawn before each row's label, such as `│ ├ `."""
        self.is_open: list[bool] = []

    def add(self, paths: list[str], guides: str, is_open: bool) -> None:
        """Add a row for each path, all with the same guides."""
        self.paths += paths
        self.guides += [guides] * len(paths)
        self.is_open += [is_open] * len(paths)


def lineage(state: RunState, path: str) -> list[Step]:
    """Return the steps from the root down to the one at `path`."""
    steps = [state.steps[path]]
    while (parent := steps[-1].parent) is not None:
        steps.append(state.steps[parent])
    return steps[::-1]


def agent_at(state: RunState, path: str) -> Step | None:
    """Return the step at `path` if it is a plain agent's, or else the agent's step that made it, as a call."""
    for step in reversed(lineage(state, path)):
        if step.kind == StepKind.AGENT:
            return step
        if step.kind in (StepKind.GRAPH, StepKind.FANOUT):
            break
    return None


def model_call_of(state: RunState, step: Step) -> str | None:
    """Return the path of a step's last model call. For a tool's call, it is the one that was sent the result."""
    if step.kind == StepKind.FANOUT:  # Its items may be thousands, and none of them is a model call.
        return None
    own = next((each for each in reversed((step, *state.below(step.path))) if each.has_prompt), None)
    if own or step.parent is None or state.steps[step.parent].kind != StepKind.AGENT:
        return own.path if own else None
    siblings = state.children[step.parent]
    later = siblings[siblings.index(step.path) :]
    return next((path for path in later if state.steps[path].kind == StepKind.MODEL), None)


def is_one_call(state: RunState, step: Step) -> bool:
    """Tell whether a step is made of a single model call. The two then share a row."""
    below = state.children.get(step.path, ())
    return step.kind != StepKind.FANOUT and len(below) == 1 and state.steps[below[0]].kind == StepKind.MODEL


def row_of(state: RunState, path: str) -> str:
    """Return the path of the row that shows a step."""
    parent = state.steps[path].parent
    if parent is not None and is_one_call(state, state.steps[parent]):
        return parent
    return path


def tree_of(state: RunState, selected: str | None, opened: Mapping[str, bool]) -> Tree:
    """Build the rows of a run. `opened` says which steps the user has opened or closed.

    The items of a fan-out start closed, and other steps start open. Every step above the selected one is open.
    """
    tree = Tree()
    choices = dict(opened)
    if selected in state.steps:
        for ancestor in lineage(state, selected)[:-1]:
            choices[ancestor.path] = True

    def add(path: str, guide: str, indent: str, starts_open: bool) -> None:
        """Add a step's row after `guide`, and the rows below it after `indent`."""
        is_open = choices.get(path, starts_open) and has_rows(state, path)
        tree.add([path], guide, is_open)
        if not is_open:
            return
        *others, last = state.children[path]
        children_start_open = state.steps[path].kind != StepKind.FANOUT
        # Neighbours that cannot be open are added together, because a fan-out may have thousands of them.
        openable = state.children if children_start_open else choices
        for may_open, children in groupby(others, openable.__contains__):
            if may_open:
                for child in children:
                    add(child, indent + "├ ", indent + "│ ", children_start_open)
            else:
                tree.add(list(children), indent + "├ ", is_open=False)
        add(last, indent + "╰ ", indent + "  ", children_start_open)

    if ROOT in state.steps:
        add(ROOT, guide="", indent="", starts_open=True)
    return tree


def has_rows(state: RunState, path: str) -> bool:
    """Tell whether a step has rows below it when it is open."""
    return path in state.children and not is_one_call(state, state.steps[path])


def label_of(step: Step) -> str:
    """Return the last part of a step's path, such as `review#2`, or the index of an item of a fan-out."""
    label = (node_of_breakpoint(step.path) or step.path).rpartition("/")[2] or step.name
    if label.endswith("]") and "[" in label:
        return label[label.rindex("[") :]
    return label


def origin_of(state: RunState, step: Step) -> Origin | None:
    """Return how a step came about, or None if it ran in the ordinary way."""
    if step.detail.get("copied"):
        return Origin.COPIED
    if step.detail.get("given"):
        return Origin.GIVEN
    fork = state.header.get("forked_from")
    if fork is None:
        return None
    if fork.get("failed"):  # The fork runs each failed item of a batch again.
        return Origin.FORKED if step.parent == ROOT else None
    return Origin.FORKED if step.path == fork["path"] else None


def remote_wait(state: RunState, step: Step) -> str | None:
    """Return the notice that says where to answer a remote agent's latest question, if the step is such a call."""
    if step.kind != StepKind.TOOL or step.finished:
        return None
    notices = (child.output for child in reversed(state.below(step.path)) if child.kind == StepKind.VALUE)
    return next(notices, None)


def provider_wait(state: RunState, step: Step) -> str | None:
    """Return why the step, or the latest model call in hand below it, is being held back."""
    if step.finished:
        return None
    for child in reversed(state.children.get(step.path, ())):
        if state.steps[child].status == Status.RUNNING:
            return provider_wait(state, state.steps[child])
    return waiting_reason(state, step)


def live_step(state: RunState) -> str | None:
    """Return the path of the step that best shows what the run is doing.

    That is the deepest step that contains all the running work, or the first question if only questions are left. In a
    run that ended badly, it is the step that failed.
    """
    step = state.steps.get(ROOT)
    if step is None:
        return None
    if state.status in UNSUCCESSFUL:
        return failure_of(state)
    while not step.finished and (child := _child_to_follow(state, step)):
        step = child
    return step.path


def _child_to_follow(state: RunState, step: Step) -> Step | None:
    """Return the one step below that holds the work, or None if `step` itself shows the work best."""
    unfinished = [child for child in state.below(step.path) if not child.finished]
    if not unfinished:
        return None
    working = [child for child in unfinished if child.status != Status.PAUSED] or unfinished[:1]
    if state.status == Status.PAUSED:
        return working[0]
    if step.kind == StepKind.FANOUT or len(working) > 1:
        return None
    if step.kind == StepKind.AGENT and working[0].kind in (StepKind.MODEL, StepKind.TOOL):
        return None  # The agent's own page shows its model calls and tool calls.
    return working[0]


def failure_of(state: RunState) -> str | None:
    """Return the path of the step where the run's failure began, or else of the first failure that was handled."""
    return next(iter(failures_of(state)), None)


def failures_of(state: RunState) -> list[str]:
    """Return where each failure began: the run's own, then its failed items. Without those, any that were handled."""
    failed = failed_items(state)
    root = state.steps.get(ROOT)
    if root and root.status in UNSUCCESSFUL:
        failed.insert(0, root)
    if not failed:
        failed = [step for step in state.steps.values() if step.status in UNSUCCESSFUL]
    return list(dict.fromkeys(_origin_of_failure(state, step).path for step in failed))


def _origin_of_failure(state: RunState, step: Step) -> Step:
    while cause := next(filter(_fails_its_parent, state.below(step.path)), None):
        step = cause
    return step


def _fails_its_parent(step: Step) -> bool:
    return step.error is not None and step.error.kind != ErrorKind.HALTED and not step.handled


def cause_of(state: RunState, path: str) -> Step | None:
    """Return the step that led to this one: the node whose edge fired, or the model call that asked for it."""
    for step in reversed(lineage(state, path)[1:]):
        siblings = state.below(step.parent or ROOT)
        for earlier in reversed(siblings[: siblings.index(step)]):
            edges = earlier.detail.get("edges", ())
            if earlier.kind == StepKind.MODEL or any(edge["fired"] and edge["to"] == step.node for edge in edges):
                return earlier
    return None
