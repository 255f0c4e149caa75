"""The inbox's list: a row for each question, under a heading for each kind."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.geometry import clamp

from workbench.display.formatting import SHORT
from workbench.display.text import one_line
from workbench.records.results import Question
from workbench.tui.state.inbox import kind_of
from workbench.tui.state.subjects import Subject
from workbench.tui.text import DIM, Part, spread
from workbench.tui.widgets.field import Field
from workbench.tui.widgets.rows import Rows

_WIDE = 50
"""From this width on, a row has room for the sender."""


class Entry(NamedTuple):
    """A question, with what its row shows."""

    question: Question
    sign: Part
    age: str
    group: str = ""
    """What sets it apart from others of its kind, such as being a follow-up."""


class _Heading(NamedTuple):
    first: Entry
    size: int


class QuestionList(Vertical):
    """This lists questions under a filter, which is hidden until it is used. The cursor passes over headings."""

    def __init__(self, subject_of: Callable[[Question], Subject], pick: Callable[[Question], None]) -> None:
        super().__init__()
        self._subject_of = subject_of
        self._pick = pick
        self.rows = Rows(self._draw, self._pick_row)
        self.filter = Field(placeholder="words agent: to:")
        self.filter.display = False
        self._lines: list[Entry | _Heading] = []
        self._questions: list[Question] = []
        self._place = -1

    def compose(self) -> ComposeResult:
        """Lay out the filter and the rows."""
        yield self.filter
        yield self.rows

    def show(self, entries: list[Entry], current: Question | None) -> None:
        """List the entries, with the cursor on one question."""
        self._questions = [entry.question for entry in entries]
        self._place = self._questions.index(current) if current in self._questions else -1
        self._lines = []
        for _kind, alike in groupby(entries, lambda entry: (entry.group, kind_of(entry.question))):
            members = list(alike)
            self._lines += [_Heading(members[0], len(members)), *members]
        cursor = self._lines.index(entries[self._place]) if self._place >= 0 else None
        self.rows.show(len(self._lines), cursor)

    def move(self, by: int) -> None:
        """Select the question that is `by` places down, or up if `by` is negative."""
        if self._questions:
            self._pick(self._questions[clamp(self._place + by, 0, len(self._questions) - 1)])

    def _pick_row(self, number: int) -> None:
        row = self._lines[number]
        self._pick(row.question if isinstance(row, Entry) else row.first.question)

    def _draw(self, number: int, width: int) -> list[Part]:
        row = self._lines[number]
        if isinstance(row, _Heading):
            question = row.first.question
            call = question.about
            title = f"Allow {call['tool']}?" if call and call["purpose"] == "approval" else question.question
            left = [Part(row.first.group, "cyan"), Part(title, "bold"), Part(f" {' '.join(question.via[:1])}", DIM)]
            return spread(left, [Part(f"({row.size})", DIM)], width)
        subject = self._subject_of(row.question)
        right = [Part(f"{row.age:>3}", DIM)]
        if subject.sender and width >= _WIDE:
            right.insert(0, Part(f"{one_line(subject.sender, width // 4)} ", DIM))
        return spread([row.sign, Part(subject.text or f"run {row.question.run_id[:SHORT]}")], right, width)
