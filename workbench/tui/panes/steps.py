"""The tree of a run's steps."""

from textual.app import ComposeResult

from workbench.display.formatting import COLOURS, count, money
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import BLANK, Block, note
from workbench.tui.render.trail import glimpse
from workbench.tui.state.breakpoints import awaited_path
from workbench.tui.state.levels import progress, spend
from workbench.tui.state.session import Session
from workbench.tui.state.tree import Tree, has_rows, label_of, origin_of, remote_wait, tree_of
from workbench.tui.text import BREAKPOINT, DIM, FORKED, Part, elapsed, glyph, spread, width_of
from workbench.tui.widgets.rows import Rows

_KINDS = {"question": "person", "model": ""}
_ABOUT_CELLS = 60
_LEAST_ABOUT = 8
_CRAMPED, _ROOMY = 40, 64


class StepsPane(Pane):
    NAME, NUMBER, HINTS, OPENS = "Steps", 4, ("fork", "prompt", "replay_here"), "read"
    view: Rows

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = Rows(self._draw, lambda number: session.select_step(self._tree.paths[number]))
        self._tree = Tree()
        self._opened: dict[str, bool] = {}
        self._state: RunState | None = None
        self._shape: object = None

    def compose(self) -> ComposeResult:
        yield self.view

    def sources(self) -> tuple[object, ...]:
        session = self.session
        ticks = session.clock // 200 if session.state else session.snapshot
        return session.moment, session.path, session.following, session.agent, ticks

    def redraw(self) -> None:
        session, state = self.session, self.session.state
        if state is None or self._state is None or state.run_id != self._state.run_id:
            self._opened = {}
        self._state = state
        shape = (state and (state.run_id, len(state.steps)), session.path, dict(self._opened))
        if shape != self._shape:
            self._shape, self._tree = shape, tree_of(state, session.path, self._opened) if state else Tree()
        paths = self._tree.paths
        cursor = paths.index(session.path) if session.path in paths else None
        follows = session.following and session.cursor is None and session.status == "running"
        self.set_titles(below="following" if follows else "")
        self.view.set_notice([] if state else self._advice())
        self.view.show(len(paths), cursor)

    def move_across(self, by: int) -> None:
        """Open or close the selected step; from a closed one, go up to its parent."""
        step, cursor = self.session.step, self.view.cursor
        if step is None or cursor is None:
            return
        is_open = self._tree.is_open[cursor]
        if by < 0 and not is_open:
            self.session.select_step(step.parent or "")
        elif by > 0 and is_open:
            self.move(1)
        else:
            self._opened[step.path] = by > 0
            self.session.select_step(step.path)
            self.redraw()

    def open(self) -> str | None:
        return "detail"

    def on_lines_scrolled(self) -> None:
        self.session.following = False

    def _advice(self) -> list[Block]:
        session = self.session
        if session.trouble:
            return [note(session.trouble, "red")]
        if session.agent not in session.snapshot.agents:
            return [note("The steps of a run appear here as they happen.")]
        sample = " on a sample input" if session.demo else ""
        advice = [BLANK, self.hint("new_run", f"to run {session.agent}{sample}.", "bold")]
        if session.snapshot.agents[session.agent].graph is None:
            advice.append(self.hint("chat", "to chat with it."))
        return [*advice, self.hint("help", "for every key.")]

    def _draw(self, number: int, width: int) -> list[Part]:
        tree, state = self._tree, self._state
        assert state
        step = state.steps[tree.paths[number]]
        is_parent = has_rows(state, step.path)
        status, is_skipped = state.status_of(step), step.status == "skipped"
        origin = origin_of(state, step)
        left = [
            Part(tree.guides[number], DIM),
            glyph(status),
            BREAKPOINT._replace(text=f"{BREAKPOINT.text} ") if awaited_path(step.path) else Part(""),
            Part(label_of(step), DIM if is_skipped else "bold" if is_parent else ""),
            Part(" ▸" if is_parent and not tree.is_open[number] else "", "blue"),
            Part(f" {origin}" if origin else "", DIM if origin == "copied" else FORKED),
            Part("" if is_skipped or origin else f" {_about(state, step)}", DIM),
        ]
        if is_skipped:
            return spread(left, [], width)
        end = step.ended_at or self.session.clock
        cost = money(step.cost_micros) if step.usage.total else ""
        if step.budget_micros is not None and width >= _ROOMY:
            cost = spend(step)
        figures = Part(f"{cost} {elapsed(end - step.started_at, status):>6}", DIM)
        right = [figures, *self._bar(state, step, end, width // 7)] if width >= _CRAMPED else [figures]
        if width - width_of([*left[:-1], *right]) < _LEAST_ABOUT:
            left.pop()
        return spread(left, right, width)

    def _bar(self, state: RunState, step: Step, end: int, cells: int) -> list[Part]:
        """Where the step lies in the run's time."""
        span = max(1, self.session.clock - state.started_at)
        first = min(cells - 1, max(0, (step.started_at - state.started_at) * cells // span))
        last = min(cells, max(first + 1, round((end - state.started_at) * cells / span)))
        colour = COLOURS[state.status_of(step)]
        return [
            Part(" " + "─" * first, "black"),
            Part("━" * (last - first), colour),
            Part("─" * (cells - last), "black"),
        ]


def _about(state: RunState, step: Step) -> str:
    if step.detail.get("cached"):
        return "cached"
    if awaited_path(step.path):
        return glimpse(step.output["answer"], _ABOUT_CELLS) if step.status == "done" else ""
    if remote_wait(state, step):
        return "asks elsewhere"
    if step.attempt > 1:
        return f"try {step.attempt}"
    if step.kind == "fanout":
        return progress(state, step)
    if step.kind == "evaluator":
        return "sent it back" if isinstance(step.output, dict) and not step.output.get("passed") else step.name
    if step.path.endswith("]") or (step.kind == "tool" and step.node is None):
        given = step.input
        return glimpse(next(iter(given.values()), "") if isinstance(given, dict) else given, _ABOUT_CELLS)
    if step.kind == "agent":
        calls = sum(child.kind == "model" for child in state.below(step.path))
        return "↻ " * (calls > 1) + count(calls, "call")
    return _KINDS.get(step.kind, step.kind)
