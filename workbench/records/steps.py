"""A step of a run, and the paths that name steps."""

import re
from typing import NamedTuple

from workbench.records.enums import FINISHED, Status, StepKind
from workbench.records.payloads import StepDetail
from workbench.records.results import Error, Usage
from workbench.values import Json

ROOT = ""
"""The path of the step that a run begins with."""
NO_USAGE = Usage()


class Attempt(NamedTuple):
    """A failed try of a step that was then retried."""

    number: int
    error: Error
    ended_at: int


class Ending(NamedTuple):
    """How a step ends when it has no output."""

    status: Status
    error: Error


class Step(NamedTuple):
    """One piece of a run's work, as its events so far describe it."""

    path: str
    parent: str | None
    kind: StepKind
    node: str | None
    """Its id, if it is a node of a graph."""
    name: str
    input: Json
    started_at: int
    budget_micros: int | None
    detail: StepDetail
    """What only some kinds of step have. It is replaced, never changed in place."""
    status: Status = Status.RUNNING
    output: Json = None
    error: Error | None = None
    ended_at: int | None = None
    handled: bool = False
    """Its caller dealt with its failure, so a resume leaves it alone."""
    usage: Usage = NO_USAGE
    cost_micros: int | None = 0
    """With `usage`: what this step and all below it have spent."""
    attempt: int = 1
    earlier: tuple[Attempt, ...] = ()
    retried: int = 0
    """Retries used since the step was last opened."""

    @property
    def finished(self) -> bool:
        """Whether the step has ended, in any way."""
        return self.status in FINISHED

    @property
    def effective_input(self) -> Json:
        """Its input or, if a person edited the call's arguments when approving it, those."""
        edited = self.detail.get("edited_input")
        return self.input if edited is None else edited

    @property
    def has_prompt(self) -> bool:
        """Whether it calls a model itself, as a model step does, and a compaction that needs a summary."""
        return self.kind == StepKind.MODEL or "shown_characters" in self.detail

    @property
    def is_breakpoint(self) -> bool:
        """Whether it is the debugger's pause before a node, and not a question of the user's own."""
        return self.kind == StepKind.QUESTION and self.name == "breakpoint" and self.node is None


def child_path(parent: str, name: str, number: int = 1) -> str:
    """Return the path of the step below `parent` that is the `number`th of that name."""
    if number > 1:
        name = f"{name}#{number}"
    return f"{parent}/{name}" if parent else name


def is_within(path: str, outer: str) -> bool:
    """Tell whether `path` is the step at `outer`, or one below it."""
    return outer in (ROOT, path) or path.startswith((f"{outer}/", f"{outer}["))


def breakpoint_path(node_path: str, number: int = 1) -> str:
    """Return the path of a breakpoint's question. The first asks what to do, and later ones ask for an output."""
    return child_path(ROOT, f"{node_path}#break", number)


def node_of_breakpoint(path: str) -> str | None:
    """Return the path of the node before which this question pauses, or None if it is not a breakpoint's."""
    found = re.fullmatch(r"(.*)#break(#\d+)?", path, re.DOTALL)
    return found[1] if found else None
