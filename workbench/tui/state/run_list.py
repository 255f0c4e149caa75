"""The runs that match the filter, read from the store a page at a time."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from workbench.display.formatting import GLYPHS

if TYPE_CHECKING:
    from workbench.records.listings import RunSummary

PAGE = 100


class Query(NamedTuple):
    words: str = ""
    status: str | None = None
    agent: str | None = None
    person: str | None = None

    @classmethod
    def parse(cls, text: str, agents: Iterable[str]) -> "Query":
        """A name that is still being typed stands for the shortest one that it starts."""
        known = {"status": list(GLYPHS), "agent": sorted(agents, key=len), "person": []}
        words, fields = [], {}
        for word in text.split():
            key, colon, value = word.partition(":")
            if not (colon and key in known):
                words.append(word)
            elif value:
                fields[key] = next((name for name in known[key] if name.startswith(value)), value)
        return cls(" ".join(words), **fields)


class RunList:
    def __init__(self) -> None:
        self.query = Query()
        self.rows: list[RunSummary] = []
        """Newest first. It is replaced, never changed in place."""
        self.rows_query: Query | None = None
        """What `rows` answer; it lags behind `query` until the store has been read."""
        self.is_whole = False
        self.top = 0
        """The first row in view."""

    def pages_wanted(self) -> list[int | None]:
        """The `before` of each page to read: the newest, and the one in view."""
        if self.rows_query != self.query or not 0 < self.top <= len(self.rows):
            return [None]
        return [None, self.rows[self.top - 1].number]

    def merge(self, query: Query, before: int | None, page: list["RunSummary"]) -> None:
        known = self.rows if query == self.rows_query else []
        is_last = len(page) < PAGE
        if before is None and known and not is_last and page[-1].number > known[0].number:
            known = []  # so many are new that there may be a gap
        newer = [] if before is None else [run for run in known if run.number >= before]
        older = [] if is_last else [run for run in known if run.number < page[-1].number]
        self.is_whole = is_last or (self.is_whole and bool(older))
        self.rows, self.rows_query = newer + page + older, query
