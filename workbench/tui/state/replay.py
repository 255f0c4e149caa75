"""Moves the replay cursor. Nothing is executed."""

from bisect import bisect_left, bisect_right

from workbench.records.steps import ROOT
from workbench.tui.state.session import Session
from workbench.tui.state.tree import failures_of, row_of

_SPEEDS = (1, 2, 4, 8, 16, 64)
# Events that came together each stay long enough for their caption to be read, and a night's wait is cut short.
_SHORTEST_MS = 1000
_LONGEST_MS = 2000


class Player:
    """Steps through the open run's stops, by hand or at a chosen speed."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.speed = 1
        self._playing: str | None = None
        """The id of the run that is being played."""
        self._credit_ms = 0.0
        """The time played since the current stop."""

    @property
    def is_playing(self) -> bool:
        """Whether the replay is moving on by itself."""
        return self._session.cursor is not None and self._playing == self._session.run_id

    @property
    def length(self) -> int:
        """How many stops the open run has."""
        return len(self._session.timeline.stops) if self._session.timeline else 0

    @property
    def place(self) -> int:
        """The index of the stop that is shown. The present counts as the last."""
        return self.length - 1 if self._session.cursor is None else self._session.cursor

    def go_to(self, stop: int | None) -> None:
        """Stop playing and go to a stop. None, or a stop past the last, is the present."""
        self._playing = None
        self._session.seek(None if stop is None or stop >= self.length else stop)

    def step(self, by: int) -> None:
        """Go forward by a number of stops, or back if it is negative."""
        self.go_to(self.place + by)

    def step_by_node(self, by: int) -> None:
        """Go to the next stop at which a node ends or asks, or with -1 to the previous one."""
        timeline = self._session.timeline
        if timeline is None:
            return
        ends = timeline.node_ends
        if by > 0:
            later = bisect_right(ends, self.place)
            self.go_to(ends[later] if later < len(ends) else None)
        else:
            earlier = bisect_left(ends, self.place)
            self.go_to(ends[earlier - 1] if earlier else 0)

    def toggle(self) -> None:
        """Play or pause. From the present, playing begins at the first stop."""
        session = self._session
        self._playing = None if self.is_playing else session.run_id
        self._credit_ms = 0
        session.seek(session.cursor or 0)

    def change_speed(self, by: int) -> None:
        """Go to the next higher speed, or with -1 to the next lower."""
        self.speed = _SPEEDS[max(0, min(_SPEEDS.index(self.speed) + by, len(_SPEEDS) - 1))]
        self._session.on_change()

    def tick(self, seconds: float) -> None:
        """Play on by the time that has passed since the last tick."""
        timeline = self._session.timeline
        stop = self.place
        if timeline is None or not self.is_playing:
            return
        self._credit_ms += seconds * 1000 * self.speed
        while stop + 1 < self.length:
            recorded_ms = timeline.stops[stop + 1].at - timeline.stops[stop].at
            wait = max(_SHORTEST_MS, min(recorded_ms, _LONGEST_MS))
            if wait > self._credit_ms:
                if stop != self.place:
                    self._session.seek(stop)
                return
            self._credit_ms -= wait
            stop += 1
        self.go_to(None)

    def go_to_selection(self) -> bool:
        """Go to the last stop of the selected step or node. Returns False if it never ran."""
        return self._go_to_step(self._session.path_in_run)

    def go_to_failure(self) -> bool:
        """Go to the step at which the run failed, or from one failure to the next. Returns False if nothing failed."""
        session = self._session
        head = session.timeline.head if session.timeline else None
        rows = [row_of(head, path) for path in failures_of(head)] if head else []
        if not rows:
            return False
        is_at_one = session.cursor is not None and session.path in rows
        number = rows.index(session.path or ROOT) + 1 if is_at_one else 0
        return self._go_to_step(rows[number % len(rows)])

    def _go_to_step(self, path: str | None) -> bool:
        timeline = self._session.timeline
        stop = timeline.last_stop_of(path) if timeline and path is not None else None
        if stop is not None:
            self.go_to(stop)
        return stop is not None
