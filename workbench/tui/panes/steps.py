"""The tree of a run's steps."""

from workbench.display.compaction import compaction_summary
from workbench.display.formatting import COLOURS, count, money
from workbench.records.enums import Status, StepKind
from workbench.records.failures import failed_items
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step, node_of_breakpoint
from workbench.tui.panes.searched import SearchedPane
from workbench.tui.render.blocks import BLANK, Block, note
from workbench.tui.render.trail import preview
from workbench.tui.state.levels import progress, spend
from workbench.tui.state.session import Session
from workbench.tui.state.step_search import StepSearch
from workbench.tui.state.tree import Origin, Tree, has_rows, label_of, origin_of, provider_wait, remote_wait, tree_of
from workbench.tui.text import BREAKPOINT, DIM, FORKED, Part, elapsed, glyph, spread, width_of
from workbench.tui.widgets.rows import Rows
from workbench.tui.widgets.searching import place_among

_KIND_REMARKS = {StepKind.QUESTION: "person", StepKind.MODEL: ""}
_KINDS_THAT_SHOW_A_WAIT = (StepKind.MODEL, StepKind.AGENT, StepKind.EVALUATOR, StepKind.COMPACTION)
_MOST_REMARK_CELLS = 60
_FEWEST_REMARK_CELLS = 8
_AROUND_AN_EXCERPT = 3
_WIDTH_FOR_TIME_BAR = 40
_WIDTH_FOR_BUDGET = 64
_CLOCK_REFRESH_MS = 200


class StepsPane(SearchedPane):
    """This pane shows the selected run's steps as a tree whose rows open and close."""

    NAME = "Steps"
    NUMBER = 4
    HINTS = ("search", "edit_and_retry", "fork", "prompt", "open_error", "replay_here")
    OPENS = "read"
    view: Rows

    def __init__(self, session: Session) -> None:
        super().__init__(session, "inputs, outputs and errors")
        self.found = StepSearch(session)
        self.view = Rows(self._draw, lambda number: session.select_step(self._tree.paths[number]))
        self._tree = Tree()
        self._opened: dict[str, bool] = {}
        self._state: RunState | None = None
        self._tree_sources: object = None
        """What the tree was built from. A large one is slow to build, so it is kept while only statuses change."""

    def sources(self) -> tuple[object, ...]:
        """Return what the tree, or the advice in its place, is drawn from."""
        session = self.session
        if session.state is None:
            return session.moment, session.agent, session.snapshot, self._remark_below()
        clock = session.clock // _CLOCK_REFRESH_MS
        return session.moment, session.path, clock, self.found.matches, self._remark_below()

    def redraw(self) -> None:
        """Show the run's steps, or advice if no run is selected."""
        session = self.session
        self._update_tree(session.state)
        paths = self._tree.paths
        cursor = paths.index(session.path) if session.path in paths else None
        self.found.look_for(self.box.sought)
        self.set_titles(below=self._remark_below())
        self.view.set_notice([] if session.state else self._advice())
        self.view.show(len(paths), cursor)

    def search(self) -> None:
        """Begin to look for the box's text in the run."""
        self.found.look_for(self.box.sought)
        self.session.on_change()

    async def go_to_match(self, by: int) -> None:
        """Select the next step that matches, or with -1 the previous one."""
        self.search()
        await self.found.go_on(by)

    def move_across(self, by: int) -> None:
        """Open or close the selected step; from a closed one, go up to its parent."""
        step = self.session.step
        cursor = self.view.cursor
        if step is None or cursor is None:
            return
        is_open = self._tree.is_open[cursor]
        if by < 0 and not is_open:
            self.session.select_step(step.parent or ROOT)
        elif by > 0 and is_open:
            self.move(1)
        else:
            self._opened[step.path] = by > 0
            self.session.select_step(step.path)
            self.redraw()

    def open(self) -> str | None:
        """Go to the detail of the selected step."""
        return "detail"

    def on_lines_scrolled(self) -> None:
        """Stop following the run once the user scrolls."""
        self.session.following = False

    def _remark_below(self) -> str:
        session = self.session
        if not session.arrived.is_set():
            return "reading the run…"
        if self.found.text:
            return "searching…" if self.found.is_working else place_among(self.found.current, len(self.found.matches))
        follows = session.following and session.cursor is None and session.status == Status.RUNNING
        return "following" if follows else ""

    def _update_tree(self, state: RunState | None) -> None:
        if state is None or self._state is None or state.run_id != self._state.run_id:
            self._opened = {}
        self._state = state
        if state is None:
            self._tree_sources = None
            self._tree = Tree()
            return
        sources = (state.run_id, len(state.steps), self.session.path, dict(self._opened))
        if sources != self._tree_sources:
            self._tree_sources = sources
            self._tree = tree_of(state, self.session.path, self._opened)

    def _advice(self) -> list[Block]:
        session = self.session
        if session.error:
            return [note(session.error, "red")]
        if session.agent not in session.snapshot.agents:
            return [note("The steps of a run appear here as they happen.")]
        sample = " on a sample input" if session.demo else ""
        advice = [BLANK, self.hint("new_run", f"to run {session.agent}{sample}.", "bold")]
        if session.snapshot.agents[session.agent].graph is None:
            advice.append(self.hint("chat", "to chat with it."))
        return [*advice, self.hint("help", "for every key.")]

    def _draw(self, number: int, width: int) -> list[Part]:
        state = self._state
        assert state
        step = state.steps[self._tree.paths[number]]
        left = self._title(state, step, number)
        origin = origin_of(state, step)
        if origin:
            left.append(Part(f" {origin}", DIM if origin == Origin.COPIED else FORKED))
        if step.status == Status.SKIPPED:
            return spread(left, [], width)
        if match := self.found.matches.get(step.path):
            place = Part(match.place, DIM)
            excerpt = _with_match_in_view(match.excerpt, self.found.text, width - width_of([*left, place]))
            return spread([*left, Part(f" {excerpt}", "yellow")], [place], width)
        if step.kind == StepKind.FANOUT and (failed := failed_items(state, step.path)):
            left.append(Part(f" {len(failed):,} failed", "bold red"))
        right = self._figures(state, step, width)
        if not origin and width - width_of([*left, *right]) >= _FEWEST_REMARK_CELLS:
            if step.kind in _KINDS_THAT_SHOW_A_WAIT and (reason := provider_wait(state, step)):
                left.append(Part(f" waiting: {reason}", "yellow"))
            else:
                left.append(Part(f" {_remark(state, step)}", DIM))
        return spread(left, right, width)

    def _title(self, state: RunState, step: Step, number: int) -> list[Part]:
        """Write a row's tree lines, status and label, and an arrow if it can be opened."""
        parts = [Part(self._tree.guides[number], DIM), glyph(state.status_of(step))]
        if node_of_breakpoint(step.path):
            parts.append(BREAKPOINT._replace(text=f"{BREAKPOINT.text} "))
        if step.status == Status.SKIPPED:
            parts.append(Part(label_of(step), DIM))
        elif has_rows(state, step.path):
            parts.append(Part(label_of(step), "bold"))
            if not self._tree.is_open[number]:
                parts.append(Part(" ▸", "blue"))
        else:
            parts.append(Part(label_of(step)))
        return parts

    def _figures(self, state: RunState, step: Step, width: int) -> list[Part]:
        """Write a step's cost and duration, with its budget and its time bar if there is room."""
        cost = ""
        if step.budget_micros is not None and width >= _WIDTH_FOR_BUDGET:
            cost = spend(step)
        elif step.usage.total:
            cost = money(step.cost_micros)
        end = step.ended_at or self.session.clock
        parts = [Part(f"{cost} {elapsed(end - step.started_at, state.status_of(step)):>6}", DIM)]
        if width >= _WIDTH_FOR_TIME_BAR:
            parts += self._time_bar(state, step, end, cells=width // 7)
        return parts

    def _time_bar(self, state: RunState, step: Step, end: int, cells: int) -> list[Part]:
        """Draw a bar that shows where the step lies in the run's time."""
        span = max(1, self.session.clock - state.started_at)
        first = min(cells - 1, max(0, (step.started_at - state.started_at) * cells // span))
        last = min(cells, max(first + 1, round((end - state.started_at) * cells / span)))
        colour = COLOURS[state.status_of(step)]
        return [
            Part(" " + "─" * first, "black"),
            Part("━" * (last - first), colour),
            Part("─" * (cells - last), "black"),
        ]


def _with_match_in_view(excerpt: str, sought: str, room: int) -> str:
    """Drop the words before the match if it would otherwise be cut off."""
    found = excerpt.lower().find(sought.lower())
    if found > 1 and found + len(sought) + _AROUND_AN_EXCERPT > room:
        return f"…{excerpt[found:]}"
    return excerpt


def _remark(state: RunState, step: Step) -> str:
    """Return the few words that follow a step's label."""
    if step.detail.get("cached"):
        return "cached"
    if node_of_breakpoint(step.path):
        if step.status != Status.DONE:
            return ""
        return preview(step.output["answer"], _MOST_REMARK_CELLS)
    if remote_wait(state, step):
        return "asks elsewhere"
    if step.attempt > 1:
        return f"try {step.attempt}"
    if step.kind == StepKind.FANOUT:
        return progress(state, step)
    if step.kind == StepKind.COMPACTION:
        return compaction_summary(step.input)
    if step.kind == StepKind.MODEL and step.handled:
        return "too long"
    if step.kind == StepKind.EVALUATOR:
        if isinstance(step.output, dict) and not step.output.get("passed"):
            return "sent it back"
        return step.name
    is_item = step.path.endswith("]")
    if is_item or (step.kind == StepKind.TOOL and step.node is None):
        shown = step.input
        if isinstance(shown, dict):
            shown = next(iter(shown.values()), "")
        return preview(shown, _MOST_REMARK_CELLS)
    if step.kind == StepKind.AGENT:
        calls = len([child for child in state.below(step.path) if child.kind == StepKind.MODEL])
        if calls > 1:
            return f"↻ {count(calls, 'call')}"
        return count(calls, "call")
    return _KIND_REMARKS.get(step.kind, step.kind)
