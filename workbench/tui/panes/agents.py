"""The agents of the workspace."""

from textual.app import ComposeResult

from workbench.display.formatting import count
from workbench.records.enums import Status
from workbench.records.workspace import Listed
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import note
from workbench.tui.state.session import Session
from workbench.tui.text import DIM, Part, glyph, joined, spread
from workbench.tui.widgets.rows import Rows
from workbench.values import Json

_WIDE = 60
_NAME_CELLS = 24
_FEWEST_ROWS = 3
_ROWS_WITH_PARTS = 6
_FRAME_ROWS = 2


class AgentsPane(Pane):
    """This pane lists the workspace's agents, with the errors and warnings of their files."""

    NAME = "Agents"
    NUMBER = 1
    HINTS = ("new_run", "chat", "stats", "whatif", "exams")
    view: Rows

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = Rows(self._draw, lambda number: session.select_agent(self._listed[number].name))
        self._listed: list[Listed] = []
        self.wanted_height = 5

    def compose(self) -> ComposeResult:
        """Lay out the list."""
        yield self.view

    def sources(self) -> tuple[object, ...]:
        """Return what the list is drawn from."""
        return self.session.snapshot, self.session.agent, self.session.selection, self.session.is_loaded

    def redraw(self) -> None:
        """List the agents, and work out how tall the pane should be."""
        session = self.session
        self._listed = list(session.snapshot.listed.values())
        self.set_titles(below=self._problem_count())
        # Make room for every top-level agent. Those that are only parts of others may need scrolling to.
        top_level = len([item for item in self._listed if not item.is_part])
        self.wanted_height = max(top_level, min(len(self._listed), _ROWS_WITH_PARTS), _FEWEST_ROWS) + _FRAME_ROWS
        cursor = self._listed.index(session.listed) if session.listed else None
        self.view.show(len(self._listed), cursor)
        if session.is_loaded and not self._listed:
            self.view.set_notice([note("No agents yet."), self.hint("new", "to make one.")])
        else:
            self.view.set_notice([])

    def open(self) -> str | None:
        """Start a run of the selected agent."""
        return "new_run"

    def copied(self) -> tuple[str, Json] | None:
        """Offer the path of the selected agent's file."""
        if self.session.listed is None:
            return None
        return "its file's path", self.session.listed.file

    def _problem_count(self) -> str:
        """Count the broken agents, or else the warnings of the selected one."""
        session = self.session
        if broken := [item for item in self._listed if item.errors]:
            return f"{len(broken)} broken"
        if session.listed and session.listed.warnings and not session.selection:
            return f"{session.keys['detail']} {count(session.listed.warnings, 'warning')}"
        return ""

    def _draw(self, number: int, width: int) -> list[Part]:
        item = self._listed[number]
        left = [Part(item.name, DIM if item.is_part else "")]
        if item.errors:
            left.insert(0, glyph(Status.FAILED))
        if width >= _WIDE:
            gap = max(2, _NAME_CELLS - sum(len(part.text) for part in left))
            left.append(Part(" " * gap + item.description, DIM))
        if item.errors:
            return spread(left, [Part(count(item.errors, "error"), "red")], width)
        right = []
        if item.warnings:
            right.append(Part(f"!{item.warnings}", "yellow"))
        if width >= _WIDE or not item.is_part:
            right.append(Part(item.kind, DIM))
        return spread(left, joined(right, " "), width)
