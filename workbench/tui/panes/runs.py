"""The history of runs, filtered as you type."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.widgets import Input

from workbench.display.formatting import ago, duration, money
from workbench.records import events
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import note
from workbench.tui.render.runs import run_title
from workbench.tui.state.run_list import Query
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.text import DIM, SCRIPTED, Part, spread
from workbench.tui.widgets.field import Field
from workbench.tui.widgets.rows import Rows
from workbench.values import Json

if TYPE_CHECKING:
    from workbench.records.listings import RunSummary

_WIDE = 60


class RunsPane(Pane):
    NAME, NUMBER, HINTS, OPENS = "Runs", 2, ("filter", "diff", "save_exam"), "steps"
    view: Rows

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = Rows(self._draw, lambda number: session.select_run(RunSelection(self._rows[number].run_id)))
        self.filter = Field(placeholder="words status: agent:")
        self.filter.display = False
        self._rows: list[RunSummary] = []
        self._query = Query()

    def compose(self) -> ComposeResult:
        yield self.filter
        yield self.view

    def on_mount(self) -> None:
        self.watch(self.view, "scroll_y", self._read_on, init=False)

    def sources(self) -> tuple[object, ...]:
        session = self.session
        then = session.moment if session.cursor is not None else None
        runs = session.runs
        return runs.rows, runs.rows_query, session.run_id, session.snapshot, then, events.now() // 20_000

    def redraw(self) -> None:
        session, runs = self.session, self.session.runs
        self._rows = runs.rows
        cursor = next((number for number, run in enumerate(self._rows) if run.run_id == session.run_id), None)
        total = f"{len(self._rows):,}{'' if runs.is_whole else '+'}"
        self.set_titles(below="" if not self._rows else total if cursor is None else f"{cursor + 1:,} of {total}")
        self.view.show(len(self._rows), cursor)
        if self._rows or runs.rows_query is None:
            self.view.set_notice([])
        elif runs.rows_query != Query():
            self.view.set_notice([note("No run matches."), self.hint("back", "to clear the filter.")])
        else:
            can_run = bool(self.session.snapshot.listed)
            advice = self.hint("new_run", "to start one.") if can_run else self.hint("new", "to make an agent.")
            self.view.set_notice([note("No runs yet."), advice])
        if runs.rows_query and runs.rows_query != self._query:
            self._query = runs.rows_query
            if self._rows and cursor is None and self.filter.value:
                self.call_later(self.view.move, 1)

    def enter(self) -> None:
        if self.session.run_id is None:
            self.view.move(1)

    def start_filter(self) -> None:
        self.filter.display = True
        self.screen.set_focus(self.filter)

    def on_input_changed(self, event: Input.Changed) -> None:
        self.session.runs.query = Query.parse(event.value, self.session.snapshot.listed)
        self.view.scroll_to(y=0, animate=False)
        self.session.stale.set()

    def open(self) -> str | None:
        if self.screen.focused is not self.filter:
            return "steps"
        self.screen.set_focus(self.view)
        self.filter.display = bool(self.filter.value)
        return None

    def back(self) -> bool:
        if not self.filter.display:
            return False
        self.screen.set_focus(self.view)
        self.filter.value, self.filter.display = "", False
        return True

    def copied(self) -> tuple[str, Json] | None:
        return ("the run's id", self.session.run_id) if self.session.run_id else None

    def _read_on(self, top: float) -> None:
        self.session.runs.top = int(top)
        self.session.stale.set()

    def _draw(self, number: int, width: int) -> list[Part]:
        run, session = self._rows[number], self.session
        replayed = session.state if session.cursor is not None and session.state else None
        status = replayed.status if replayed and replayed.run_id == run.run_id else run.status
        left = run_title(run, status)
        age = Part(f"{ago(events.now() - run.started_at):>3}", DIM)
        if width < _WIDE:
            return spread(left, [Part("§" * run.scripted, SCRIPTED), age._replace(text=f" {age.text.strip()}")], width)
        figures = Part(f"{duration(run.updated_at - run.started_at):>8} {money(run.cost_micros):>8}  ", DIM)
        return spread(left, [Part("scripted" * run.scripted, SCRIPTED), figures, age], width)
