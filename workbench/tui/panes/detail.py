"""The selection in full: a step, the prompt of a model call, or a definition."""

from functools import partial

from textual.app import ComposeResult

from workbench.api.client import Client
from workbench.errors import WorkbenchError
from workbench.records.enums import Status
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import BLANK, Block, note, section
from workbench.tui.render.definition import box_page, definition_page, problem_blocks
from workbench.tui.render.step import prompt_page, step_page
from workbench.tui.state.session import Session
from workbench.tui.widgets.document import Document
from workbench.values import Json


class DetailPane(Pane):
    """The pane that shows whatever is selected in full."""

    NAME = "Detail"
    NUMBER = 4
    HINTS = ("prompt", "copy", "zoom")
    view: Document

    def __init__(self, session: Session, client: Client) -> None:
        super().__init__(session)
        self.view = Document()
        self._client = client
        self._wants_prompt = False
        self._prompt_of: tuple[str, str] | None = None
        """The run and the path of the model call whose prompt is shown, or is being read."""
        self._prompt: Json = None

    def compose(self) -> ComposeResult:
        """Lay out the page."""
        yield self.view

    @property
    def model_call(self) -> str | None:
        """The path of the selected model call, or of the last one that the selected agent made."""
        state = self.session.state
        step = self.session.step
        steps = (step, *state.below(step.path)) if state and step else ()
        return next((each.path for each in reversed(steps) if each.has_prompt), None)

    def toggle_prompt(self) -> None:
        """Show the prompt of the selected model call in place of its step, or the step again."""
        self._wants_prompt = not self._wants_prompt
        self.session.following = False

    def sources(self) -> tuple[object, ...]:
        """Return all that the page is drawn from."""
        session = self.session
        live = (session.streams, session.clock // 500) if session.step and not session.step.finished else None
        verdict = session.timeline.verification if session.timeline else None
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
        """Show the prompt if it is wanted, or else the selected step, or else the definition."""
        session = self.session
        state = session.state
        step = session.step
        call = self.model_call if self._wants_prompt else None
        if state and call is not None:
            if self._prompt_of != (state.run_id, call):
                self._prompt_of = state.run_id, call
                self.load(partial(self._show_prompt, state.run_id, call))
            return
        self._prompt_of = self._prompt = None
        if state and step:
            self.set_frame(step.path or step.name, "")
            blocks = self._damage() + step_page(state, step, session.streams, session.agents, session.clock)
            self.view.show(blocks, (state.run_id, step.path), grows=state.status_of(step) == Status.RUNNING)
        else:
            self._show_definition()

    def back(self) -> bool:
        """Hide the prompt. Returns whether it was shown."""
        self._wants_prompt = False
        return self._prompt_of is not None

    def copied(self) -> tuple[str, Json] | None:
        """Return the prompt if it is shown, or else what the step offers."""
        return ("the prompt", self._prompt) if self._prompt else super().copied()

    def on_lines_scrolled(self) -> None:
        """Stop following the run, so that the page stays while the user reads."""
        self.session.following = False

    async def _show_prompt(self, run_id: str, path: str) -> None:
        try:
            prompt = await self._client.prompt(run_id, path)
            blocks = prompt_page(prompt)
        except WorkbenchError as error:
            prompt = None
            blocks = [note(str(error), "red")]
        if self._prompt_of == (run_id, path):
            self._prompt = prompt
            self.set_frame(f"Prompt of {path}", "")
            self.view.show(blocks, ("prompt", self._prompt_of))

    def _damage(self) -> list[Block]:
        verdict = self.session.timeline.verification if self.session.timeline else None
        if verdict and verdict["problem"]:
            return [note(f"The record of this run does not verify: {verdict['problem']}.", "bold red"), BLANK]
        return []

    def _show_definition(self) -> None:
        session = self.session
        name = session.box or ""
        if not name and session.levels:
            name = session.levels[-1].agent
        below = ""
        if session.state:
            below = "has not run"
        elif session.listed and session.listed.name == name:
            below = session.listed.file
        self.set_frame(name or self.NAME, below)
        self.view.show(self._definition(), name)

    def _definition(self) -> list[Block]:
        session = self.session
        agent = session.drawn
        if agent and session.box:
            return box_page(agent, session.box, {**session.tools, **session.agents})
        if agent:
            if session.listed and session.listed.problems and not session.state:
                _blank, *warnings = section("Warnings", problem_blocks(session.listed.problems))
                return [*warnings, BLANK, *definition_page(agent)]
            return definition_page(agent)
        return [note("Whatever you select is shown here in full.")]
