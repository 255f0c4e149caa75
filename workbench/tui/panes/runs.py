"""The history of runs, filtered as you type."""

from textual.widgets import Input

from workbench.display.formatting import day_and_time, duration, money
from workbench.records import events
from workbench.records.listings import RunSummary
from workbench.tui.panes.filtered import FilteredPane
from workbench.tui.render.blocks import Block, note
from workbench.tui.render.runs import run_title
from workbench.tui.state.run_list import Query
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.text import DIM, SCRIPTED, Part, spread
from workbench.tui.widgets.rows import Rows
from workbench.values import Json

_WIDE = 60
_AGES_REFRESH_MS = 20_000


class RunsPane(FilteredPane):
    """This pane lists past and present runs, newest first, under a filter that is hidden until it is used."""

    NAME = "Runs"
    NUMBER = 2
    HINTS = ("filter", "diff", "save_exam")
    OPENS = "steps"
    view: Rows

    def __init__(self, session: Session) -> None:
        super().__init__(session, placeholder="words since: status: agent:")
        self.view = Rows(self._draw, lambda number: session.select_run(RunSelection(self._rows[number].run_id)))
        self._rows: list[RunSummary] = []
        self._query = Query()

    def on_mount(self) -> None:
        """Read more runs as the list is scrolled."""
        self.watch(self.view, "scroll_y", self._read_more, init=False)

    def sources(self) -> tuple[object, ...]:
        """Return what the list is drawn from."""
        session = self.session
        replayed = None if session.cursor is None else session.moment
        ages = events.now() // _AGES_REFRESH_MS
        return session.runs.rows, session.runs.rows_query, session.run_id, session.snapshot, replayed, ages

    def redraw(self) -> None:
        """List the runs that have been read so far."""
        runs = self.session.runs
        self._rows = runs.rows
        selected = self.session.run_id
        cursor = next((number for number, run in enumerate(self._rows) if run.run_id == selected), None)
        self.set_titles(below=self._position(cursor))
        self.view.show(len(self._rows), cursor)
        self.view.set_notice(self._why_empty())
        if runs.rows_query and runs.rows_query != self._query:
            self._query = runs.rows_query
            if self._rows and cursor is None and self.filter.value:
                self.call_later(self.view.move, 1)  # The filter hides the selected run, so select its first match.

    def enter(self) -> None:
        """Select the first run if none is selected."""
        if self.session.run_id is None:
            self.view.move(1)

    def on_input_changed(self, event: Input.Changed) -> None:
        """Ask for the runs that match the filter's new text."""
        self.session.runs.query = Query.parse(event.value, self.session.snapshot.listed)
        self.view.scroll_to(y=0, animate=False)
        self.session.stale.set()

    def open(self) -> str | None:
        """Leave the filter if it has the focus, or else go to the selected run's steps."""
        if self.screen.focused is not self.filter:
            return "steps"
        self.leave_filter()
        return None

    def copied(self) -> tuple[str, Json] | None:
        """Offer the selected run's id."""
        if self.session.run_id is None:
            return None
        return "the run's id", self.session.run_id

    def _position(self, cursor: int | None) -> str:
        """Write the cursor's place in the list. A plus says that there are more runs to read."""
        if not self._rows:
            return ""
        total = f"{len(self._rows):,}"
        if not self.session.runs.is_whole:
            total += "+"
        if cursor is None:
            return total
        return f"{cursor + 1:,} of {total}"

    def _why_empty(self) -> list[Block]:
        query = self.session.runs.rows_query
        if query and query.problem:
            return [note(query.problem, "yellow")]
        if self._rows or query is None:
            return []
        if query != Query():
            return [note("No run matches."), self.hint("back", "to clear the filter.")]
        if self.session.snapshot.listed:
            return [note("No runs yet."), self.hint("new_run", "to start one.")]
        return [note("No runs yet."), self.hint("new", "to make an agent.")]

    def _read_more(self, top: float) -> None:
        self.session.runs.top = int(top)
        self.session.stale.set()

    def _draw(self, number: int, width: int) -> list[Part]:
        run = self._rows[number]
        state = self.session.state
        status = run.status
        if self.session.cursor is not None and state and state.run_id == run.run_id:
            status = state.status  # The run that is being replayed shows its status at that moment.
        started = day_and_time(run.started_at, events.now())
        if width < _WIDE:
            scripted = "§"
            right = [Part(f" {started}", DIM)]
        else:
            scripted = "scripted"
            figures = f"{duration(run.updated_at - run.started_at):>8} {money(run.cost_micros):>8}  "
            right = [Part(figures, DIM), Part(f"{started:>10}", DIM)]
        if run.queued:
            right.insert(0, Part(" queued", DIM))
        if run.scripted:
            right.insert(0, Part(scripted, SCRIPTED))
        return spread(run_title(run, status), right, width)
