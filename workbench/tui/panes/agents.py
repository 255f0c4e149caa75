"""The agents of the workspace."""

from textual.app import ComposeResult

from workbench.display.formatting import count
from workbench.records.workspace import Listed
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import note
from workbench.tui.state.session import Session
from workbench.tui.text import DIM, Part, glyph, joined, spread
from workbench.tui.widgets.rows import Rows
from workbench.values import Json

_WIDE = 60
_FEW = 6


class AgentsPane(Pane):
    NAME, NUMBER, HINTS, OPENS = "Agents", 1, ("new_run", "chat", "stats", "whatif", "exams"), ""
    view: Rows

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = Rows(self._draw, lambda number: session.select_agent(self._listed[number].name))
        self._listed: list[Listed] = []
        self.wanted_height = 5

    def compose(self) -> ComposeResult:
        yield self.view

    def sources(self) -> tuple[object, ...]:
        return self.session.snapshot, self.session.agent, self.session.selection, self.session.is_loaded

    def redraw(self) -> None:
        session = self.session
        self._listed = list(session.snapshot.listed.values())
        broken = sum(bool(item.errors) for item in self._listed)
        warnings = session.listed.warnings if session.listed and not session.selection else 0
        warned = f"{session.keys['detail']} {count(warnings, 'warning')}" if warnings else ""
        self.set_titles(below=f"{broken} broken" if broken else warned)
        # The agents that others are made of are a scroll away.
        leads = sum(not item.is_part for item in self._listed)
        self.wanted_height = max(leads, min(len(self._listed), _FEW), 3) + 2
        self.view.show(len(self._listed), self._listed.index(session.listed) if session.listed else None)
        advice = [note("No agents yet."), self.hint("new", "to make one.")]
        self.view.set_notice(advice if session.is_loaded and not self._listed else [])

    def open(self) -> str | None:
        return "new_run"

    def copied(self) -> tuple[str, Json] | None:
        return ("its file's path", self.session.listed.file) if self.session.listed else None

    def _draw(self, number: int, width: int) -> list[Part]:
        item = self._listed[number]
        name = Part(item.name, DIM if item.is_part else "")
        left = [glyph("failed"), name] if item.errors else [name]
        if width >= _WIDE:
            left.append(Part(" " * max(2, 24 - len(item.name) - 2 * bool(item.errors)) + item.description, DIM))
        if item.errors:
            return spread(left, [Part(count(item.errors, "error"), "red")], width)
        kind = Part("" if item.is_part and width < _WIDE else item.kind, DIM)
        return spread(left, joined([Part(f"!{item.warnings}" * bool(item.warnings), "yellow"), kind], " "), width)
