"""One run's journal, and its state at any moment."""

from bisect import bisect_right
from typing import TYPE_CHECKING

from workbench.records import events
from workbench.records.events import Event
from workbench.records.state import RunState

if TYPE_CHECKING:
    from workbench.records.listings import Verification
    from workbench.records.plan import Plan

Streams = dict[tuple[str, str], str]
"""What model calls have streamed so far, by path and kind."""

_UNSEEN = frozenset({events.RunStarted, events.StepNoted, events.Charged, events.StepHalted})
_LEAST_GAP = 64


class Timeline:
    def __init__(self, run_id: str, plan: "Plan") -> None:
        self.run_id, self.plan = run_id, plan
        self.head = RunState(run_id)
        self.stops: list[Event] = []
        """The events at which a replay stops."""
        self.streams: Streams = {}
        self.verdict: Verification | None = None
        self.forks: list[str] = []
        self._events: list[Event] = []
        self._checkpoints = [self.head.copy()]

    @property
    def original(self) -> str | None:
        """The run that it is a fork of."""
        return self.head.result().forked_from

    @property
    def related_runs(self) -> list[str]:
        return [self.original, *self.forks] if self.original else self.forks

    def relation_of(self, run_id: str) -> str:
        return "original" if run_id == self.original else "fork" if run_id in self.forks else ""

    def extend(self, fresh: list[Event]) -> None:
        for event in fresh:
            self.head.apply(event)
            self._events.append(event)
            if type(event) not in _UNSEEN:
                self.stops.append(event)
            # A copy grows with the run, so the gaps grow too, and memory stays in proportion.
            if len(self._events) - self._checkpoints[-1].seq >= max(_LEAST_GAP, len(self.head.steps) // 8):
                self._checkpoints.append(self.head.copy())

    def state_at(self, stop: int) -> RunState:
        seq = self.stops[stop].seq
        state = self._checkpoints[bisect_right(self._checkpoints, seq, key=lambda kept: kept.seq) - 1].copy()
        for event in self._events[bisect_right(self._events, state.seq, key=lambda event: event.seq) : seq]:
            if event.seq <= seq:
                state.apply(event)
        return state

    def last_stop_of(self, path: str) -> int | None:
        return next((stop for stop in reversed(range(len(self.stops))) if self.stops[stop].path == path), None)
