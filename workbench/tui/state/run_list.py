"""The runs that match the filter, read from the store a page at a time."""

from collections.abc import Iterable
from typing import NamedTuple

from workbench.display.formatting import GLYPHS
from workbench.errors import WorkbenchError
from workbench.records.listings import RunQuery, RunSummary
from workbench.records.periods import ALL_TIME, Period

PAGE = 100
_DAYS = ["today", "yesterday"]


class Query(NamedTuple):
    """The filter of the list of runs."""

    words: str = ""
    status: str | None = None
    agent: str | None = None
    person: str | None = None
    since: str | None = None
    until: str | None = None

    @classmethod
    def parse(cls, text: str, agents: Iterable[str]) -> "Query":
        """Read a filter as typed. A name that is still being typed stands for the first one that it starts."""
        known: dict[str, list[str]] = {"status": list(GLYPHS), "agent": sorted(agents, key=len), "person": []}
        known |= {"since": _DAYS, "until": _DAYS}
        words = []
        fields = {}
        for word in text.split():
            key, colon, value = word.partition(":")
            if not (colon and key in known):
                words.append(word)
            elif value:
                fields[key] = next((name for name in known[key] if name.startswith(value)), value)
        return cls(" ".join(words), **fields)

    @property
    def problem(self) -> str | None:
        """Why its times cannot be read, if they cannot."""
        try:
            Period.parse(self.since, self.until)
        except WorkbenchError as error:
            return str(error)
        return None

    def page(self, before: int | None = None, limit: int = PAGE) -> RunQuery:
        """Return the client's query for the matching runs that are older than the one numbered `before`."""
        return RunQuery(
            words=self.words,
            status=self.status,
            agent=self.agent,
            person=self.person,
            before=before,
            limit=limit,
            started=ALL_TIME if self.problem else Period.parse(self.since, self.until),
        )


class RunList:
    """The part of the list of runs that has been read."""

    def __init__(self) -> None:
        self.query = Query()
        self.rows: list[RunSummary] = []
        """Newest first. It is replaced, never changed in place."""
        self.rows_query: Query | None = None
        """The query that gave `rows`. It lags behind `query` until the store has been read."""
        self.is_whole = False
        """Whether `rows` reach the oldest run that matches."""
        self.top = 0
        """The first row in view."""

    def pages_wanted(self) -> list[int | None]:
        """Return the `before` of each page to read: the newest, and the one in view."""
        if self.rows_query != self.query or not 0 < self.top <= len(self.rows):
            return [None]
        return [None, self.rows[self.top - 1].number]

    def merge(self, query: Query, before: int | None, page: list[RunSummary]) -> None:
        """Put a page that was just read among the rows that are known."""
        known = self.rows if query == self.rows_query else []
        is_last = len(page) < PAGE
        if before is None and known and not is_last and page[-1].number > known[0].number:
            known = []  # so many are new that there may be a gap
        newer = [] if before is None else [run for run in known if run.number >= before]
        older = [] if is_last else [run for run in known if run.number < page[-1].number]
        self.is_whole = is_last or (self.is_whole and bool(older))
        self.rows = newer + page + older
        self.rows_query = query
