"""The selection in full: a step, the prompt of a model call, or a definition."""

from functools import partial

from textual.app import ComposeResult

from workbench.errors import WorkbenchError
from workbench.records.state import RunState
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import BLANK, Block, note, section
from workbench.tui.render.definition import box_page, definition_page, problem_blocks
from workbench.tui.render.step import prompt_page, step_page
from workbench.tui.state.backend import Backend
from workbench.tui.state.session import Session
from workbench.tui.widgets.document import Document
from workbench.values import Json


class DetailPane(Pane):
    NAME, NUMBER, HINTS = "Detail", 4, ("prompt", "copy", "zoom")
    view: Document

    def __init__(self, session: Session, backend: Backend) -> None:
        super().__init__(session)
        self.view = Document()
        self._backend = backend
        self._wants_prompt = False
        self._prompt_of: tuple[str, str] | None = None
        self._prompt: Json = None

    def compose(self) -> ComposeResult:
        yield self.view

    @property
    def model_call(self) -> str | None:
        """The path of the selected model call, or of the last one that the selected agent made."""
        state, step = self.session.state, self.session.step
        steps = (step, *state.below(step.path)) if state and step else ()
        return next((each.path for each in reversed(steps) if each.kind == "model"), None)

    def toggle_prompt(self) -> None:
        self._wants_prompt = not self._wants_prompt
        self.session.following = False

    def sources(self) -> tuple[object, ...]:
        session = self.session
        live = (session.streams, session.clock // 500) if session.step and not session.step.finished else None
        verdict = session.timeline and session.timeline.verdict
        return (
            session.moment,
            session.path,
            session.box,
            session.levels,
            session.snapshot,
            self._wants_prompt,
            live,
            verdict,
        )

    def redraw(self) -> None:
        session, state, step = self.session, self.session.state, self.session.step
        call = self.model_call if self._wants_prompt else None
        if state and call is not None:
            if self._prompt_of != (state.run_id, call):
                self._prompt_of = state.run_id, call
                self.load(partial(self._show_prompt, state.copy(), call))
            return
        self._prompt_of = self._prompt = None
        if state and step:
            self.set_frame(step.path or step.name, "")
            blocks = self._damage() + step_page(state, step, session.streams, session.agents, session.clock)
            self.view.show(blocks, (state.run_id, step.path), grows=state.status_of(step) == "running")
        else:
            name = session.box or (session.levels[-1].agent if session.levels else "")
            file = session.listed.file if session.listed and session.listed.name == name and not state else ""
            self.set_frame(name or self.NAME, "has not run" if state else file)
            self.view.show(self._definition(), name)

    def back(self) -> bool:
        shown, self._wants_prompt = self._prompt_of is not None, False
        return shown

    def copied(self) -> tuple[str, Json] | None:
        return ("the prompt", self._prompt) if self._prompt else super().copied()

    def on_lines_scrolled(self) -> None:
        self.session.following = False

    async def _show_prompt(self, state: RunState, path: str) -> None:
        try:
            prompt = await self._backend.call(lambda bench: bench.inspector.prompt(state, path))
            blocks = prompt_page(prompt)
        except WorkbenchError as error:
            prompt, blocks = None, [note(str(error), "red")]
        if self._prompt_of == (state.run_id, path):
            self._prompt = prompt
            self.set_frame(f"Prompt of {path}", "")
            self.view.show(blocks, ("prompt", self._prompt_of))

    def _damage(self) -> list[Block]:
        verdict = self.session.timeline and self.session.timeline.verdict
        if verdict and verdict["problem"]:
            return [note(f"The record of this run does not verify: {verdict['problem']}.", "bold red"), BLANK]
        return []

    def _definition(self) -> list[Block]:
        session, agent = self.session, self.session.drawn
        if agent and session.box:
            return box_page(agent, session.box, {**session.tools, **session.agents})
        if agent:
            warnings = session.listed.problems if session.listed and not session.state else []
            return [*section("Warnings", problem_blocks(warnings)), BLANK][1:] + definition_page(agent)
        return [note("Whatever you select is shown here in full.")]
