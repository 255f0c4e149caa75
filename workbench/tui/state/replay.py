"""Moves the replay cursor. Nothing is executed."""

from workbench.tui.state.session import Session
from workbench.tui.state.tree import failure_of, row_of

_SPEEDS = (1, 2, 4, 8, 16, 64)
# Events that came together are still seen one by one, and a night's wait is cut short.
_SHORTEST_MS, _LONGEST_MS = 250, 1500


class Player:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.speed = 1
        self._playing: str | None = None
        self._credit_ms = 0.0

    @property
    def is_playing(self) -> bool:
        return self._session.cursor is not None and self._playing == self._session.run_id

    @property
    def length(self) -> int:
        return len(self._session.timeline.stops) if self._session.timeline else 0

    @property
    def place(self) -> int:
        return self.length - 1 if self._session.cursor is None else self._session.cursor

    def go_to(self, stop: int | None) -> None:
        """Past the last stop lies the present."""
        self._playing = None
        self._session.seek(None if stop is None or stop >= self.length else stop)

    def step(self, by: int) -> None:
        self.go_to(self.place + by)

    def toggle(self) -> None:
        session = self._session
        self._playing, self._credit_ms = None if self.is_playing else session.run_id, 0
        session.seek(session.cursor or 0)

    def change_speed(self, by: int) -> None:
        self.speed = _SPEEDS[max(0, min(_SPEEDS.index(self.speed) + by, len(_SPEEDS) - 1))]
        self._session.on_change()

    def tick(self, seconds: float) -> None:
        timeline, stop = self._session.timeline, self.place
        if timeline is None or not self.is_playing:
            return
        self._credit_ms += seconds * 1000 * self.speed
        while stop + 1 < self.length:
            wait = max(_SHORTEST_MS, min(timeline.stops[stop + 1].at - timeline.stops[stop].at, _LONGEST_MS))
            if wait > self._credit_ms:
                if stop != self.place:
                    self._session.seek(stop)
                return
            self._credit_ms -= wait
            stop += 1
        self.go_to(None)

    def go_to_selection(self) -> bool:
        """To the last thing that the selected step did; for a node that is yet to run, to its first visit."""
        return self._go_to_step(self._session.path_in_run)

    def go_to_failure(self) -> bool:
        timeline = self._session.timeline
        if timeline is None or (path := failure_of(timeline.head)) is None:
            return False
        return self._go_to_step(row_of(timeline.head, path))

    def _go_to_step(self, path: str | None) -> bool:
        timeline = self._session.timeline
        stop = timeline.last_stop_of(path) if timeline and path is not None else None
        if stop is not None:
            self.go_to(stop)
        return stop is not None
