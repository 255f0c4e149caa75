"""A search of the open run's steps. It is done on another thread, and again whenever the run has changed."""

import asyncio

from workbench.records.search import Match, search_steps
from workbench.records.state import RunState
from workbench.threads import in_thread
from workbench.tui.state.session import Session
from workbench.tui.state.tree import row_of


class StepSearch:
    """The steps in which a text was found, in the order in which it appeared."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.text = ""
        self.matches: dict[str, Match] = {}
        """The first match of each row of the tree, by the row's path. It is replaced, never changed in place."""
        self._searched: tuple[str, object] = ("", None)
        """The text and the moment of the run that gave `matches`."""
        self._work: asyncio.Task[None] | None = None

    @property
    def is_working(self) -> bool:
        """Whether the matches are still those of an earlier text."""
        return self._searched[0] != self.text

    @property
    def current(self) -> int | None:
        """The selected step's place among the matches."""
        path = self._session.path
        return list(self.matches).index(path) if path in self.matches else None

    def look_for(self, text: str) -> None:
        """Bring the matches up to date in the background. A new text also selects its first match."""
        self.text = text
        if not text:
            self.matches = {}
            self._searched = self._wanted()
        elif self._searched != self._wanted() and (self._work is None or self._work.done()):
            self._work = asyncio.create_task(self._catch_up())

    async def go_on(self, by: int) -> None:
        """Select the next match, or with -1 the previous one. After the last comes the first."""
        if self._work and self.is_working:
            await asyncio.shield(self._work)
        if by and self.matches:
            current = self.current
            paths = list(self.matches)
            number = min(by, 0) if current is None else current + by
            self._session.select_step(paths[number % len(paths)])

    def _wanted(self) -> tuple[str, object]:
        return self.text, self._session.moment

    async def _catch_up(self) -> None:
        session = self._session
        while True:
            wanted, text = self._wanted(), self.text
            # The copy stands still while the run goes on.
            matches = await in_thread(_by_row, session.state.copy(), text) if session.state else {}
            if text == self.text:
                break
        is_new = self.is_working
        self.matches, self._searched, self._work = matches, wanted, None
        if is_new and matches:
            session.select_step(next(iter(matches)))
        session.on_change()


def _by_row(state: RunState, text: str) -> dict[str, Match]:
    rows: dict[str, Match] = {}
    for match in search_steps(state, text):
        rows.setdefault(row_of(state, match.path), match)
    return rows
