"""The agents of the workspace."""

from collections.abc import Iterable

from textual.widgets import Input

from workbench.display.formatting import count
from workbench.display.text import short_name
from workbench.records.enums import Status
from workbench.records.workspace import Listed
from workbench.tui.panes.filtered import FilteredPane
from workbench.tui.render.blocks import note
from workbench.tui.state.session import Session
from workbench.tui.text import DIM, Part, glyph, joined, spread, width_of
from workbench.tui.widgets.rows import Rows
from workbench.values import Json

_WIDE = 60
_NAME_CELLS = 24
_FEWEST_ROWS = 3
_ROWS_WITH_PARTS = 6
_FRAME_ROWS = 2
_AROUND_A_NAME = 5


def matching(agents: Iterable[Listed], text: str) -> list[Listed]:
    """Return the agents that have each word in their name or description, those with the closest names first."""
    words = text.casefold().split()
    if not words:
        return list(agents)

    def distance(agent: Listed) -> tuple[bool, bool, int]:
        name = agent.name.casefold()
        return not all(word in name for word in words), not name.startswith(words[0]), len(name)

    found = [agent for agent in agents if all(word in f"{agent.name} {agent.description}".casefold() for word in words)]
    return sorted(found, key=distance)


class AgentsPane(FilteredPane):
    """This pane lists the workspace's agents, with the errors and warnings of their files."""

    NAME = "Agents"
    NUMBER = 1
    HINTS = ("new_run", "chat", "filter", "stats", "whatif", "exams")
    view: Rows

    def __init__(self, session: Session) -> None:
        super().__init__(session, placeholder="part of a name")
        self.view = Rows(self._draw, lambda number: session.select_agent(self._listed[number].name))
        self._sought = ""
        self._listed: list[Listed] = []
        self.wanted_height = 5
        self.wanted_width = 0

    def sources(self) -> tuple[object, ...]:
        """Return what the list is drawn from."""
        session = self.session
        return session.snapshot, session.agent, session.selection, session.is_loaded, self._sought

    def redraw(self) -> None:
        """List the agents, and work out how tall the pane should be."""
        session = self.session
        everyone = session.snapshot.listed.values()
        self._listed = matching(everyone, self._sought)
        self.set_titles(below=f"{len(self._listed)} of {len(everyone)}" if self._sought else self._problem_count())
        # Make room for every top-level agent. Those that are only parts of others may need scrolling to.
        top_level = len([item for item in everyone if not item.is_part])
        self.wanted_height = max(top_level, min(len(everyone), _ROWS_WITH_PARTS), _FEWEST_ROWS) + _FRAME_ROWS
        self.wanted_width = max((len(item.name) for item in everyone), default=0) + _AROUND_A_NAME
        cursor = self._listed.index(session.listed) if session.listed in self._listed else None
        self.view.show(len(self._listed), cursor)
        if self._sought and not self._listed:
            self.view.set_notice([note("No agent matches."), self.hint("back", "to clear the filter.")])
        elif session.is_loaded and not self._listed:
            self.view.set_notice([note("No agents yet."), self.hint("new", "to make one.")])
        else:
            self.view.set_notice([])

    def on_input_changed(self, _event: Input.Changed) -> None:
        """Filter the list as the user types."""
        self._follow_filter()

    def move(self, by: int) -> None:
        """Move among the agents that match all that has been typed."""
        self._follow_filter()
        super().move(by)

    def open(self) -> str | None:
        """Leave the filter if it has the focus, or else start a run of the selected agent."""
        if self.screen.focused is not self.filter:
            return "new_run"
        self._follow_filter()
        self.leave_filter()
        return None

    def back(self) -> bool:
        """Clear the filter, and list every agent again."""
        self._sought = ""
        return super().back()

    def copied(self) -> tuple[str, Json] | None:
        """Offer the path of the selected agent's file."""
        if self.session.listed is None:
            return None
        return "its file's path", self.session.listed.file

    def _follow_filter(self) -> None:
        """Select the best match, if the filter's text has changed."""
        if self.filter.value == self._sought:
            return
        self._sought = self.filter.value
        self.sync()
        if self._sought and self._listed:
            self.session.select_agent(self._listed[0].name)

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
        left = [glyph(Status.FAILED)] if item.errors else []
        right = joined(_remarks(item, width), " ")
        room = width - width_of([*left, *right]) - bool(right)
        left.append(Part(short_name(item.name, room), DIM if item.is_part else ""))
        if width >= _WIDE:
            gap = max(2, _NAME_CELLS - width_of(left))
            left.append(Part(" " * gap + item.description, DIM))
        return spread(left, right, width)


def _remarks(item: Listed, width: int) -> list[Part]:
    """Write what stands at the right of an agent's row. Its kind gives way to its name."""
    if item.errors:
        return [Part(count(item.errors, "error"), "red")]
    remarks = [Part(f"!{item.warnings}", "yellow")] if item.warnings else []
    kind = Part(item.kind, DIM)
    has_room = width_of([Part(item.name), *remarks, kind]) + len(remarks) < width
    if width >= _WIDE or (has_room and not item.is_part):
        remarks.append(kind)
    return remarks
