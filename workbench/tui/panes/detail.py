"""The selection in full: a step, the prompt of a model call, or a definition."""

from functools import partial

from workbench.api.client import Client
from workbench.errors import WorkbenchError
from workbench.records.enums import Status
from workbench.threads import in_thread
from workbench.tui.panes.searched import SearchedPane
from workbench.tui.render.blocks import BLANK, Block, note, plain, section
from workbench.tui.render.definition import box_page, definition_page, problem_blocks
from workbench.tui.render.marking import Occurrences
from workbench.tui.render.step import PromptPage, prompt_page, step_page
from workbench.tui.state.session import Session
from workbench.tui.state.step_search import StepSearch
from workbench.tui.state.tree import model_call_of
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.searching import place_among
from workbench.values import Json


class DetailPane(SearchedPane):
    """The pane that shows whatever is selected in full."""

    NAME = "Detail"
    NUMBER = 4
    HINTS = ("search", "prompt", "edit_and_retry", "open_error", "copy", "zoom")
    view: Document

    def __init__(self, session: Session, client: Client, found: StepSearch) -> None:
        """`found` is the search of the steps. Its text is marked here too, unless this pane has a search of its own."""
        super().__init__(session, "this page")
        self._found = found
        self._title = ""
        self._remark = ""
        self.view = Document()
        self._client = client
        self._wants_prompt = False
        self._prompt_of: tuple[str, str] | None = None
        """The run and the path of the model call whose prompt is shown, or is being read."""
        self._prompt: Json = None

    @property
    def model_call(self) -> str | None:
        """The path of the model call whose prompt belongs to the selected step."""
        state = self.session.state
        step = self.session.step
        return model_call_of(state, step) if state and step else None

    @property
    def sought(self) -> str:
        """The text that is marked."""
        return self.box.sought or self._found.text

    def search(self) -> None:
        """Mark the text that is sought, and go to its next match on the page."""
        self.view.mark(self.sought)
        self._retitle()

    async def go_to_match(self, by: int) -> None:
        """Go to the next match on the page, or with -1 to the previous one."""
        self.session.following = False
        self.search()
        self.view.go_to_match(by)
        self._retitle()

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
            self._found.text,
            self._found.matches,
        )

    def redraw(self) -> None:
        """Show the prompt if it is wanted, or else the selected step, or else the definition."""
        session = self.session
        state = session.state
        step = session.step
        self.search()
        call = self.model_call if self._wants_prompt else None
        if state and call is not None:
            if self._prompt_of != (state.run_id, call):
                self._prompt_of = state.run_id, call
                self._prompt = None
                self._show(f"Prompt of {call}", [note("Reading the prompt…")], "reading")
                self.load(partial(self._show_prompt, state.run_id, call))
            return
        self._prompt_of = self._prompt = None
        if state and step:
            blocks = self._damage() + step_page(state, step, session.streams, session.agents, session.clock)
            blocks = self._unseen_match(step.path, blocks) + blocks
            grows = state.status_of(step) == Status.RUNNING
            self._show(step.path or step.name, blocks, (state.run_id, step.path), grows=grows)
        else:
            self._show_definition()

    def back(self) -> bool:
        """End the search of the page, or else hide the prompt. Returns whether there was either."""
        return super().back() or self.hide_prompt()

    def hide_prompt(self) -> bool:
        """Show the step in place of its prompt. Returns whether the prompt was shown."""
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
            page = await in_thread(prompt_page, prompt)
        except WorkbenchError as error:
            prompt = None
            page = PromptPage([note(str(error), "red")], 0)
        if self._prompt_of == (run_id, path):
            self._prompt = prompt
            self._show(f"Prompt of {path}", page.blocks, ("prompt", self._prompt_of), start=page.latest)

    def _show(
        self, title: str, blocks: list[Block], subject: object, *, grows: bool = False, start: int = 0, remark: str = ""
    ) -> None:
        self.view.show(blocks, subject, grows=grows, start=start)
        self._title, self._remark = title, remark
        self._retitle()

    def _retitle(self) -> None:
        view = self.view
        below = place_among(view.current_match, len(view.matches)) if self.sought else self._remark
        self.set_frame(self._title, below)

    def _unseen_match(self, path: str, page: list[Block]) -> list[Block]:
        """Quote the step's match if its page does not have it, as when a long list is cut short."""
        match = self._found.matches.get(path)
        if match is None or Occurrences(page, self._found.text):
            return []
        _blank, *quoted = section(f"Found in the {match.place}", plain(match.excerpt))
        return [*quoted, BLANK]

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
        self._show(name or self.NAME, self._definition(), name, remark=below)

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
