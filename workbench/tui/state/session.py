"""The one selection and the one replay cursor, which every pane shows."""

import asyncio
from collections.abc import Callable, Mapping
from typing import NamedTuple

from workbench.definitions.models import Agent, Tool
from workbench.records import events
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.records.workspace import Listed, WorkspaceSnapshot
from workbench.tui.state.breakpoints import Breakpoints
from workbench.tui.state.inbox import Inbox
from workbench.tui.state.levels import Level, box_of, levels_above, steps_by_box, target_of
from workbench.tui.state.run_list import RunList
from workbench.tui.state.timeline import Streams, Timeline
from workbench.tui.state.tree import lineage, live_step, row_of


class RunSelection(NamedTuple):
    """A run to show, and where to open it."""

    run_id: str
    path: str | None = None
    from_start: bool = False


class Session:
    def __init__(self, demo: bool, keys: Mapping[str, str]) -> None:
        self.demo = demo
        self.keys = keys
        """The key of each action, as hints write it."""
        self.snapshot, self.runs, self.inbox = WorkspaceSnapshot(), RunList(), Inbox()
        self.breakpoints = Breakpoints()
        self.is_loaded = False
        self.on_change: Callable[[], None] = lambda: None
        self.stale = asyncio.Event()
        """Set when the store should be read again at once."""
        self.arrived = asyncio.Event()
        """Clear while the run that was wished for is being read."""
        self.arrived.set()

        self.agent: str | None = None
        self.selection: RunSelection | None = None
        self.timeline: Timeline | None = None
        """It stays on the run before, for the moment that it takes to read the one wished for."""
        self.trouble: str | None = None
        """Why the run cannot be shown."""
        self.cursor: int | None = None
        """The replay's stop; None when the present is shown."""
        self.state: RunState | None = None
        self.following = True
        self.path: str | None = None
        self.levels: tuple[Level, ...] = ()
        self.box: str | None = None

    @property
    def run_id(self) -> str | None:
        return self.selection and self.selection.run_id

    @property
    def listed(self) -> Listed | None:
        return self.snapshot.listed.get(self.agent or "")

    @property
    def agents(self) -> Mapping[str, Agent]:
        """As the run had them, or else as they are now."""
        return self.timeline.plan.agents if self.timeline else self.snapshot.agents

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self.timeline.plan.tools if self.timeline else self.snapshot.tools

    @property
    def drawn(self) -> Agent | None:
        return self.agents.get(self.levels[-1].agent) if self.levels else None

    @property
    def step(self) -> Step | None:
        return self.state.steps.get(self.path) if self.state and self.path is not None else None

    @property
    def path_in_run(self) -> str | None:
        """The selected step's; for a node that a replay has not come to, that of its first visit."""
        if self.path is None and self.box and self.timeline:
            return next((step.path for step in self.steps_of(self.box, self.timeline.head)), None)
        return self.path

    @property
    def status(self) -> str | None:
        """The run's, now."""
        return self.timeline.head.status if self.timeline else None

    @property
    def streams(self) -> Streams:
        return self.timeline.streams if self.timeline and self.cursor is None and self.status == "running" else {}

    @property
    def clock(self) -> int:
        """The time of the moment shown."""
        if self.state is None or (self.cursor is None and self.state.status in ("running", "paused")):
            return events.now()
        return self.state.updated_at

    @property
    def moment(self) -> tuple[object, ...]:
        """Differs whenever the run looks different, but for its clock and streams."""
        return (self.timeline, self.cursor, self.state and (self.state.seq, self.state.status), self.trouble)

    def select_agent(self, name: str | None) -> None:
        self.agent, self.levels = name, (Level(name, None),) if name else ()
        self.selection = self.timeline = self.trouble = self.cursor = self.state = self.path = self.box = None
        self.arrived.set()
        self.on_change()

    def select_run(self, selection: RunSelection) -> None:
        self.selection = selection
        self.arrived.clear()
        if self.timeline and self.timeline.run_id == selection.run_id:
            self.open(self.timeline)
        self.stale.set()
        self.on_change()

    def select_question(self, question: Question) -> None:
        self.inbox.pick(question)
        self.select_run(RunSelection(question.run_id, question.path))

    def open(self, timeline: Timeline) -> None:
        """Show the run that was wished for."""
        assert self.selection
        self.arrived.set()
        self.timeline, self.state, self.cursor, self.trouble = timeline, timeline.head, None, None
        self.agent, self.levels, self.path, self.box = timeline.head.header["agent"], (), None, None
        self.following = True
        if self.selection.from_start and timeline.stops:
            self.seek(0)
        elif self.selection.path in timeline.head.steps:
            self._point_at(self.selection.path)
        else:
            self._point_at(live_step(timeline.head))
        if not self.selection.path and (own := [q for q in self.inbox.questions if q.run_id == timeline.run_id]):
            self.inbox.pick(self.inbox.current if self.inbox.answering else own[0])

    def refuse(self, reason: str) -> None:
        self.timeline = self.cursor = self.state = self.path = self.box = None
        self.levels, self.trouble = (), reason
        self.agent = next((row.agent for row in self.runs.rows if row.run_id == self.run_id), None)
        self.arrived.set()

    def advance(self) -> None:
        """The run has moved on."""
        if self.cursor is None and self.state:
            if self.following:
                self._point_at(live_step(self.state))
            elif self.path is None and self.box:
                self._point_at_box(self.box)

    def select_step(self, path: str) -> None:
        self.following = False
        self._point_at(path)
        self.on_change()

    def select_box(self, box: str) -> None:
        self.following = False
        self._point_at_box(box)
        self.on_change()

    def steps_of(self, box: str, state: RunState | None) -> list[Step]:
        return steps_by_box(state, self.levels[-1], self.drawn).get(box, []) if self.drawn else []

    def descend(self) -> bool:
        """Draw the agent that the selected box stands for, if it has anything inside."""
        name = target_of(self.drawn, self.box) if self.drawn and self.box else None
        inner = self.agents.get(name or "")
        if inner is None or self.box == self.levels[-1].agent == name or not (inner.graph or inner.tools or inner.team):
            return False
        step = self.step
        if self.state and step:
            calls = [*lineage(self.state, step.path), *self.state.below(step.path)[:1]]
            step = next((call for call in calls if call.name == name and call.kind in ("agent", "graph")), None)
        self.path = step.path if step else None
        self.levels, self.box, self.following = (*self.levels, Level(inner.name, self.path)), None, False
        self.on_change()
        return True

    def ascend(self) -> None:
        left, self.levels, self.box, self.following = self.levels[-1], self.levels[:-1], None, False
        self.path = None
        if self.state and left.path in self.state.steps:
            self._point_at(left.path)
        self.on_change()

    def seek(self, stop: int | None) -> None:
        """Show the run as it was at a stop, or with None as it is."""
        if self.timeline is None or not self.timeline.stops:
            return
        self.following = True
        if stop is None:
            self.cursor, self.state = None, self.timeline.head
            self._point_at(live_step(self.state))
        else:
            self.cursor = max(0, min(stop, len(self.timeline.stops) - 1))
            self.state = self.timeline.state_at(self.cursor)
            self._point_at(self.timeline.stops[self.cursor].path)
        self.on_change()

    def _point_at_box(self, box: str) -> None:
        visits = self.steps_of(box, self.state)
        self.box, self.path = box, visits[-1].path if visits else None

    def _point_at(self, path: str | None) -> None:
        state = self.state
        if state is None or path is None or path not in state.steps:
            self.path, self.box, self.levels = None, None, (Level(self.agent or "", ROOT),)
            return
        self.path = row_of(state, path)
        line = lineage(state, self.path)
        paths = [step.path for step in line]
        natural = levels_above(state, self.path, self.agents)
        # A plain agent that the user went into stays drawn while the selection is inside it.
        if self.following or self.levels[:-1] != natural or self.levels[-1].path not in paths:
            self.levels = natural
        below, drawn = line[paths.index(self.levels[-1].path or ROOT) + 1 :], self.drawn
        self.box = box_of(below[0], drawn) if below and drawn else None
