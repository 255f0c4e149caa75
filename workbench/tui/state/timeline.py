"""One run's journal, and its state at any moment."""

from bisect import bisect_right
from collections.abc import Iterable

from workbench.records import events
from workbench.records.enums import Status
from workbench.records.events import Event
from workbench.records.listings import Verification
from workbench.records.news import Lagged, News, StreamedText
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT

Streams = dict[tuple[str, str], str]
"""What model calls have streamed so far, by path and kind."""

_NOT_STOPS = (events.RunStarted, events.StepNoted, events.Charged, events.StepHalted)
_LEAST_CHECKPOINT_GAP = 64


class Timeline:
    """A run's events so far. It keeps checkpoints of their fold, so that a replay can go to any stop quickly."""

    def __init__(self, run_id: str, plan: Plan) -> None:
        self.run_id = run_id
        self.plan = plan
        self.head = RunState(run_id)
        """The run as it is now."""
        self.stops: list[Event] = []
        """The events at which a replay stops."""
        self.node_ends: list[int] = []
        """The indexes of the stops at which a node ends or asks."""
        self.streams: Streams = {}
        """It is replaced, never changed in place."""
        self.verification: Verification | None = None
        """What came of checking the hash chain, if that was done since the last event."""
        self.files = 0
        """How many files and attachments it had when it last came to rest."""
        self.forks: list[str] = []
        self.finished_by: str | None = None
        """The fork that has done the work which this run has not."""
        self._events: list[Event] = []
        self._checkpoints = [self.head.copy()]

    @property
    def original(self) -> str | None:
        """The id of the run that this one is a fork of."""
        return self.head.result().forked_from

    @property
    def related_runs(self) -> list[str]:
        """The ids of its original, if it has one, and of its forks."""
        return [self.original, *self.forks] if self.original else self.forks

    def relation_of(self, run_id: str) -> str:
        """Say what another run is to this one: "original", "fork" or nothing."""
        if run_id == self.original:
            return "original"
        return "fork" if run_id in self.forks else ""

    def extend(self, news: Iterable[News]) -> None:
        """Take in the next events and streamed text. Raises StoreError if an event cannot follow from the last."""
        streams = self.streams.copy()
        for item in news:
            if isinstance(item, StreamedText):
                stream = (item.path, item.kind)
                streams[stream] = streams.get(stream, "") + item.text
            elif not isinstance(item, Lagged):
                self._add_event(item)
                _drop_void_text(streams, item)
        self.streams = streams

    def state_at(self, stop: int) -> RunState:
        """Return the run as it was at the stop with that index."""
        seq = self.stops[stop].seq
        nearest = bisect_right(self._checkpoints, seq, key=lambda checkpoint: checkpoint.seq) - 1
        state = self._checkpoints[nearest].copy()
        start = bisect_right(self._events, state.seq, key=lambda event: event.seq)
        end = bisect_right(self._events, seq, key=lambda event: event.seq)
        for event in self._events[start:end]:
            state.apply(event)
        return state

    def last_stop_of(self, path: str) -> int | None:
        """Return the index of the last stop that is about this step."""
        return next((stop for stop in reversed(range(len(self.stops))) if self.stops[stop].path == path), None)

    def _add_event(self, event: Event) -> None:
        self.head.apply(event)
        self.verification = None
        self._events.append(event)
        if not isinstance(event, _NOT_STOPS):
            if _ends_node(self.head, event):
                self.node_ends.append(len(self.stops))
            self.stops.append(event)
        # A checkpoint grows with the run, so the gaps grow too, and memory stays in proportion.
        gap = max(_LEAST_CHECKPOINT_GAP, len(self.head.steps) // 8)
        if len(self._events) - self._checkpoints[-1].seq >= gap:
            self._checkpoints.append(self.head.copy())


def _drop_void_text(streams: Streams, event: Event) -> None:
    if isinstance(event, events.RunResumed):
        streams.clear()
    elif isinstance(event, events.Retried | events.StepFinished):
        streams.pop((event.path, "text"), None)
        streams.pop((event.path, "reasoning"), None)


def _ends_node(run: RunState, event: Event) -> bool:
    """A plain agent's own calls count as its nodes, and so do the items of a batch."""
    if isinstance(event, events.QuestionAsked):
        return True
    if not isinstance(event, events.StepFinished):
        return False
    step = run.steps[event.path]
    return step.status != Status.SKIPPED and (step.node is not None or step.parent == ROOT)
