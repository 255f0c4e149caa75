"""One inbox for the questions of all runs."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from workbench.errors import WorkbenchError
from workbench.records import events
from workbench.records.enums import Status
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import node_of_breakpoint
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.panes.pane import Pane
from workbench.tui.render.blocks import note
from workbench.tui.render.question import age, question_page
from workbench.tui.render.trail import preview
from workbench.tui.state.breakpoints import BY_HAND
from workbench.tui.state.operations import Operations
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.text import DIM, KEY, Part, glyph, spread
from workbench.tui.widgets.choices import Choices
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.field import Field
from workbench.tui.widgets.rows import Rows
from workbench.values import Json

_SHORT_LINES = 6
_AGE_REDRAW_MS = 20_000


class QuestionsPane(Pane):
    """The list of open questions, with the selected one in full and the means to answer it."""

    NAME = "Questions"
    NUMBER = 5
    HINTS = ("answer",)
    view: Rows
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(number + 1), f"choose({number})", priority=True) for number in range(9)),
        Binding("space", "tick", priority=True),
    ]

    def __init__(self, session: Session, operations: Operations, on_answered: Callable[[], None]) -> None:
        super().__init__(session)
        self._operations = operations
        self._on_answered = on_answered
        self.view = Rows(self._draw, self._pick)
        self._card = Document()
        self._choices = Choices()
        self._text = Field()
        self._card.can_focus = False
        self._listed: list[Question] = []
        self._question: Question | None = None
        self._asker: RunState | None = None
        """The run that asks the question, for what led up to it."""
        self._ticked: frozenset[int] = frozenset()
        self._option: int | None = None
        """None until the user picks one, so that a repeated `enter` approves nothing."""
        self._sent: Question | None = None
        self._drafts: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        """Lay out the list, and the card of the selected question."""
        yield self.view
        yield Vertical(self._card, self._choices, self._text, id="card")

    @property
    def is_answering(self) -> bool:
        """Whether digits answer the selected question, and so do not switch panes."""
        return self.session.inbox.answering is not None and self.session.cursor is None

    def sources(self) -> tuple[object, ...]:
        """Return all that the pane is drawn from."""
        session = self.session
        inbox = session.inbox
        then = session.moment if session.cursor is not None else None
        ticks = events.now() // _AGE_REDRAW_MS if inbox.questions else 0
        return inbox.questions, inbox.current, inbox.answering, then, self._asker, self._ticked, self._option, ticks

    def redraw(self) -> None:
        """Show the open questions, or in a replay those that were open then."""
        session = self.session
        past = session.state if session.cursor is not None else None
        if past:
            self._listed = list(past.questions.values())
            question = next(iter(self._listed), None)
        else:
            self._listed = session.inbox.questions
            question = session.inbox.current
        if question != self._question:
            self._turn_to(question, read=past is None)

        place = self._listed.index(question) if question else None
        if past:
            self.set_titles("as they were then")
        elif place is None:
            self.set_titles()
        else:
            self.set_titles(f"{place + 1} of {len(self._listed)}")
        self.set_class(question is None, "-empty")
        self.set_class(question is not None and past is None, "-waiting")
        self.view.show(len(self._listed), place)
        advice = "None was open at this moment." if past else "When a run needs you, it asks here."
        self.view.set_notice([] if question else [note(advice)])
        if question:
            self._show_card(question, past)

    def enter(self) -> None:
        """Select the run of the current question."""
        if self.session.inbox.current and self.session.cursor is None:
            self.session.select_question(self.session.inbox.current)

    def start_answer(self) -> None:
        """Let the keys answer the current question."""
        session = self.session
        question = session.inbox.current
        if question:
            session.seek(None)
            session.select_question(question)
            session.inbox.answering = question.token
            self.sync()
            self.screen.set_focus(self._text if question.cardinality == "text" else self.view)

    def choose(self, number: int) -> Awaitable[None] | None:
        """Send an option, or tick it if several are allowed. If that opens a dialog, returns the wait for it."""
        question = self._question
        if question and number < len(question.options):
            self._option = number
            if question.cardinality == "multiple":
                self._ticked ^= {number}
                self.sync()
            elif node_of_breakpoint(question.path) and question.options[number] == BY_HAND:
                from workbench.tui.dialogs.node_output import output_dialog  # not needed for the first frame

                return self.app.push_screen(output_dialog(self._operations, question, self.move_on_from))
            else:
                self._send(question.options[number])
        return None

    def send_choices(self) -> None:
        """Send the options that are ticked."""
        if self._question:
            self._send([self._question.options[number] for number in sorted(self._ticked)])

    def move_on_from(self, answered: Question) -> None:
        """Go on to the next question, or after a breakpoint stay with its run."""
        inbox = self.session.inbox
        inbox.set_aside(answered)
        inbox.debugged = answered.run_id if node_of_breakpoint(answered.path) else None
        if inbox.debugged:
            self.session.select_run(RunSelection(answered.run_id))
        elif inbox.current:
            self.session.select_question(inbox.current)
        self._on_answered()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Let digits and the space bar work only while the user is answering."""
        return self.is_answering

    async def action_choose(self, number: int) -> None:
        """Choose the option whose digit was pressed."""
        if opening := self.choose(number):
            await opening

    def action_tick(self) -> None:
        """Tick or untick the option under the cursor."""
        if self._question and self._question.cardinality == "multiple":
            self.choose(self._option or 0)

    def move_across(self, by: int) -> None:
        """Move the cursor among the options."""
        if self.is_answering and self._question and self._question.options:
            last = len(self._question.options) - 1
            if self._option is None:
                self._option = 0 if by > 0 else last
            else:
                self._option = (self._option + by) % (last + 1)

    def turn_page(self, by: int) -> None:
        """Scroll the question by pages."""
        self._card.move(by * self._card.page)

    def open(self) -> str | None:
        """Begin to answer, or send the answer."""
        if not self.is_answering or self._question is None:
            return "answer"
        if self._question.cardinality == "text":
            if self._text.value.strip():
                self._send(self._text.value)
        elif self._question.cardinality == "multiple":
            self.send_choices()
        elif self._option is not None:
            self.choose(self._option)
        return None

    def back(self) -> bool:
        """Stop answering. Returns whether the user was."""
        was_answering = self.is_answering
        self.session.inbox.answering = None
        self.screen.set_focus(self.view)
        return was_answering

    def copied(self) -> tuple[str, Json] | None:
        """Return the question's context, or else its text."""
        if self._question is None:
            return None
        return "the question", self._question.context or self._question.question

    def on_descendant_focus(self) -> None:
        """Begin to answer when the text box is clicked."""
        if self.screen.focused is self._text and not self.is_answering:  # by a click
            self.start_answer()

    def _show_card(self, question: Question, past: RunState | None) -> None:
        if past:
            page = question_page(question, past, past.updated_at)
        else:
            page = question_page(question, self._asker_of(question), events.now())
        self._card.show(page, question.token)
        self.set_class(self._card.virtual_size.height > _SHORT_LINES, "-long")
        self._offer(question, is_open=past is None)

    def _asker_of(self, question: Question) -> RunState | None:
        """Return the question's run, if it has been read."""
        return self._asker if self._asker and self._asker.run_id == question.run_id else None

    def _send(self, answer: str | list[str]) -> None:
        assert self._question
        self._sent = self._question
        self._operations.spawn(self._operations.answer(self._question, answer))
        self.move_on_from(self._question)

    def _turn_to(self, question: Question | None, *, read: bool) -> None:
        """Show another question. What was typed is kept, in case the user comes back or the answer is refused."""
        if self._question and self._text.value:
            self._drafts[self._question.token] = self._text.value
        if self.screen.focused is self._text:
            self.screen.set_focus(self.view)
            if self._question != self._sent and self._question not in self._listed:
                # The rest of what is being typed would otherwise act as commands, and could answer the next one.
                told = "That question has just been closed elsewhere, so this answer was not sent."
                self.app.push_screen(ConfirmDialog(told, "Go on", "Close", self._text.value))
        self._question = question
        self._ticked = frozenset()
        self._option = None
        self._text.value = self._drafts.pop(question.token, "") if question else ""
        if question and read:
            asker = self._asker_of(question)
            if asker is None or question.token not in asker.questions:
                self.load(partial(self._read_asker, question.run_id))

    async def _read_asker(self, run_id: str) -> None:
        try:
            self._asker = await self._operations.client.state(run_id)
        except WorkbenchError:  # the question can still be shown, and an answer will be refused with the reason
            self._asker = None
        self.sync()

    def _offer(self, question: Question, *, is_open: bool) -> None:
        is_text = question.cardinality == "text"
        several = question.cardinality == "multiple"
        self._text.display = is_open and is_text
        self._choices.display = is_open and not is_text
        key = self.session.keys["answer"]
        self._text.placeholder = "Type your answer, then enter" if self.is_answering else f"Press {key} to answer"
        if not self.is_answering:
            hint = [Part(key, KEY), Part(", then a number", DIM)]
            cursor = None
        else:
            hint = [Part("Numbers tick, enter sends" if several else "Press a number", "yellow")]
            cursor = -1 if self._option is None else self._option  # -1 is on no option
        self._choices.show(question.options, self._ticked if several else None, cursor, hint)

    def _pick(self, number: int) -> None:
        if self.session.cursor is None:
            self.session.select_question(self._listed[number])

    def _draw(self, number: int, width: int) -> list[Part]:
        question = self._listed[number]
        is_arguments = (question.context or "{").startswith("{")
        about = Part(preview(question.question if is_arguments else question.context, width))
        if visit := node_of_breakpoint(question.path):
            about = Part(f"before {visit}")
        left = [glyph(Status.PAUSED), Part(f"{question.via[0]} " if question.via else "", "bold"), about]
        return spread(left, [Part(age(question, events.now()), DIM)], width)
