"""The one selection and the one replay cursor, which every pane shows."""

import asyncio
from collections.abc import Callable, Mapping
from typing import NamedTuple

from workbench.definitions.models import Agent, Tool
from workbench.records import events
from workbench.records.enums import Status, StepKind
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.records.triggers import TriggerStatus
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
    follows: bool = True
    """Whether the selection moves on from that step as the run does."""


class Session:
    """All that the panes draw from. Actions and the feed change it, and `on_change` has the screen redrawn."""

    def __init__(self, demo: bool, keys: Mapping[str, str]) -> None:
        self.demo = demo
        self.keys = keys
        """The key of each action, as hints write it."""
        self.snapshot = WorkspaceSnapshot()
        self.runs = RunList()
        self.inbox = Inbox()
        self.triggers: list[TriggerStatus] = []
        self.breakpoints = Breakpoints()
        self.is_loaded = False
        self.is_remote = False
        """Whether the workspace and its runs are on a server."""
        self.is_offline = False
        """Whether the server cannot be reached, so that what is shown may be out of date."""
        self.on_change: Callable[[], None] = lambda: None
        self.stale = asyncio.Event()
        """Set when the store should be read again at once."""
        self.arrived = asyncio.Event()
        """Set unless the selected run is still being read."""
        self.arrived.set()

        self.agent: str | None = None
        self.selection: RunSelection | None = None
        self.timeline: Timeline | None = None
        """The open run. It stays the previous one until a newly selected run has been read."""
        self.error: str | None = None
        """Why the run cannot be shown."""
        self.cursor: int | None = None
        """The replay's stop; None when the present is shown."""
        self.state: RunState | None = None
        """The open run at the moment that is shown."""
        self.following = True
        """Whether the selection moves along with the run."""
        self.path: str | None = None
        """The path of the selected step."""
        self.levels: tuple[Level, ...] = ()
        """The agents that the user has gone into, from the top down. The last one is drawn."""
        self.box: str | None = None
        """The selected box of the drawing."""

    @property
    def run_id(self) -> str | None:
        """The id of the selected run."""
        return self.selection.run_id if self.selection else None

    @property
    def listed(self) -> Listed | None:
        """The selected agent's entry in the workspace."""
        return self.snapshot.listed.get(self.agent or "")

    @property
    def agents(self) -> Mapping[str, Agent]:
        """The agents as the open run had them, or else as they are now."""
        return self.timeline.plan.agents if self.timeline else self.snapshot.agents

    @property
    def tools(self) -> Mapping[str, Tool]:
        """The tools as the open run had them, or else as they are now."""
        return self.timeline.plan.tools if self.timeline else self.snapshot.tools

    @property
    def drawn(self) -> Agent | None:
        """The agent that the graph pane draws."""
        return self.agents.get(self.levels[-1].agent) if self.levels else None

    @property
    def step(self) -> Step | None:
        """The selected step, at the moment that is shown."""
        return self.state.steps.get(self.path) if self.state and self.path is not None else None

    @property
    def path_in_run(self) -> str | None:
        """The selected step's path. For a node that a replay has not come to, it is that of its first visit."""
        if self.path is None and self.box and self.timeline:
            return next((step.path for step in self.steps_of(self.box, self.timeline.head)), None)
        return self.path

    @property
    def status(self) -> Status | None:
        """The open run's status now, also during a replay."""
        return self.timeline.head.status if self.timeline else None

    @property
    def streams(self) -> Streams:
        """The text that models are writing. There is none in a replay."""
        if self.timeline and self.cursor is None and self.status == Status.RUNNING:
            return self.timeline.streams
        return {}

    @property
    def clock(self) -> int:
        """The time of the moment shown."""
        if self.state is None or (self.cursor is None and self.state.status in (Status.RUNNING, Status.PAUSED)):
            return events.now()
        return self.state.updated_at

    @property
    def moment(self) -> tuple[object, ...]:
        """A value that changes whenever the run looks different, but for its clock and streams."""
        progress = (self.state.seq, self.state.status) if self.state else None
        return self.timeline, self.cursor, progress, self.error

    def select_agent(self, name: str | None) -> None:
        """Select an agent as it is defined now, and no run."""
        self._close_run()
        self.selection = None
        self.agent = name
        if name:
            self.levels = (Level(name, None),)
        self.arrived.set()
        self.on_change()

    def select_run(self, selection: RunSelection) -> None:
        """Select a run. Unless it is open already, the feed reads it and then calls `open`."""
        self.selection = selection
        self.arrived.clear()
        if self.timeline and self.timeline.run_id == selection.run_id:
            self.open(self.timeline)
        self.stale.set()
        self.on_change()

    def select_question(self, question: Question) -> None:
        """Select a question, and the step that asked it."""
        self.inbox.pick(question)
        self.select_run(RunSelection(question.run_id, question.path))

    def open(self, timeline: Timeline) -> None:
        """Show the selected run, now that it has been read."""
        assert self.selection
        self.arrived.set()
        self._close_run()
        self.timeline = timeline
        self.state = timeline.head
        self.agent = timeline.head.header["agent"]
        self.following = self.selection.follows
        if self.selection.from_start and timeline.stops:
            self.seek(0)
        elif self.selection.path in timeline.head.steps:
            self._point_at(self.selection.path)
        else:
            self._point_at(live_step(timeline.head))
        if not self.selection.path and not self.inbox.answering:
            own = [question for question in self.inbox.questions if question.run_id == timeline.run_id]
            if own:
                self.inbox.pick(own[0])

    def refuse(self, reason: str) -> None:
        """Show why the selected run cannot be read, in its place."""
        self._close_run()
        self.error = reason
        self.agent = next((row.agent for row in self.runs.rows if row.run_id == self.run_id), None)
        self.arrived.set()

    def advance(self) -> None:
        """Move the selection along after the open run has had new events."""
        if self.cursor is None and self.state:
            if self.following:
                self._point_at(live_step(self.state))
            elif self.path is None and self.box:
                self._point_at_box(self.box)

    def select_step(self, path: str) -> None:
        """Select a step, and stop following the run."""
        self.following = False
        self._point_at(path)
        self.on_change()

    def select_box(self, box: str) -> None:
        """Select a box of the drawing with its latest step, and stop following the run."""
        self.following = False
        self._point_at_box(box)
        self.on_change()

    def steps_of(self, box: str, state: RunState | None) -> list[Step]:
        """Return the steps that a box of the drawing stands for."""
        return steps_by_box(state, self.levels[-1], self.drawn).get(box, []) if self.drawn else []

    def descend(self) -> bool:
        """Draw the agent that the selected box stands for. Returns False if it has nothing inside."""
        name = target_of(self.drawn, self.box) if self.drawn and self.box else None
        inner = self.agents.get(name or "")
        if inner is None or not (inner.graph or inner.tools or inner.team):
            return False
        if self.box == name and name == self.levels[-1].agent:  # the box of the agent that is drawn already
            return False
        step = self.step
        if self.state and step:
            calls = [*lineage(self.state, step.path), *self.state.below(step.path)[:1]]
            agent_calls = [call for call in calls if call.kind in (StepKind.AGENT, StepKind.GRAPH)]
            step = next((call for call in agent_calls if call.name == name), None)
        self.path = step.path if step else None
        self.levels = (*self.levels, Level(inner.name, self.path))
        self.box = None
        self.following = False
        self.on_change()
        return True

    def ascend(self) -> None:
        """Draw the agent one level up, and select the step that was left."""
        left = self.levels[-1]
        self.levels = self.levels[:-1]
        self.box = None
        self.following = False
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
            self.cursor = None
            self.state = self.timeline.head
            self._point_at(live_step(self.state))
        else:
            self.cursor = max(0, min(stop, len(self.timeline.stops) - 1))
            self.state = self.timeline.state_at(self.cursor)
            self._point_at(self.timeline.stops[self.cursor].path)
        self.on_change()

    def _close_run(self) -> None:
        self.timeline = None
        self.error = None
        self.cursor = None
        self.state = None
        self.path = None
        self.levels = ()
        self.box = None

    def _point_at_box(self, box: str) -> None:
        visits = self.steps_of(box, self.state)
        self.box = box
        self.path = visits[-1].path if visits else None

    def _point_at(self, path: str | None) -> None:
        state = self.state
        if state is None or path is None or path not in state.steps:
            self.path = None
            self.box = None
            self.levels = (Level(self.agent or "", ROOT),)
            return
        self.path = row_of(state, path)
        line = lineage(state, self.path)
        paths = [step.path for step in line]
        natural = levels_above(state, self.path, self.agents)
        # A plain agent that the user went into stays drawn while the selection is inside it.
        if self.following or self.levels[:-1] != natural or self.levels[-1].path not in paths:
            self.levels = natural
        drawn = self.drawn
        below = line[paths.index(self.levels[-1].path or ROOT) + 1 :]
        self.box = box_of(below[0], drawn) if below and drawn else None
