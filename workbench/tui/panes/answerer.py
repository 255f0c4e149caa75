"""What happens between a choice in the inbox and the outbox: the dialogs that may be needed, and the answer itself."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol

from textual.app import App

from workbench.display.formatting import count
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.answers import validate_answer
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import node_of_breakpoint
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.render.question import answer_text
from workbench.tui.state.answers import Answer
from workbench.tui.state.breakpoints import BY_HAND
from workbench.tui.state.operations import Operations
from workbench.tui.state.outbox import Outbox
from workbench.tui.state.session import Session
from workbench.tui.state.subjects import Subject

_SUBJECTS_CONFIRMED = 5
_CONFIRMED_CELLS = 54


class InboxView(Protocol):
    """What the answerer needs of the pane that shows the questions."""

    session: Session

    @property
    def app(self) -> App[object]:
        """The application, which opens dialogs and shows notices."""

    def start_answer(self) -> None:
        """Let the keys answer the current question."""

    def subject_of(self, question: Question) -> Subject:
        """Return what a question's row says."""

    def asker_of(self, question: Question) -> RunState | None:
        """Return the question's run, if it has been read."""


class Answerer:
    """Gives answers. A method that may open a dialog returns the wait for that, so that later keys go to it."""

    def __init__(
        self, view: InboxView, operations: Operations, outbox: Outbox, on_answered: Callable[[Question], None]
    ) -> None:
        self._view = view
        self._inbox = view.session.inbox
        self._operations = operations
        self._outbox = outbox
        self._on_answered = on_answered

    def choose(self, question: Question, option: str) -> Awaitable[None] | None:
        """Answer with one option. If it needs a value that is not there yet, ask for that first."""
        if node_of_breakpoint(question.path) and option == BY_HAND:
            from workbench.tui.dialogs.node_output import output_dialog  # not needed for the first frame

            return self._view.app.push_screen(output_dialog(self._operations, question, self.leave_breakpoint))
        if self._needs_form(question, option) and not self._inbox.marked_like(question):
            return self.open_draft(question, then=option)
        return self.send(question, option)

    def send(self, question: Question, answer: str | list[str]) -> Awaitable[None] | None:
        """Answer the question or, once the user agrees, those of its kind that are marked."""
        if node_of_breakpoint(question.path):  # Stepping through a graph would be slow if each step were held.
            self._operations.spawn(self._operations.answer(Answer(question, answer)))
            self.leave_breakpoint(question)
            return None
        marked = self._inbox.marked_like(question)
        if not marked:
            self._hold([question], answer)
            return None

        def decided(reply: str | None) -> None:
            if reply is not None:
                still_open = [each for each in marked if each in self._inbox.questions]
                self._hold(still_open, answer, self._inbox.typed(question).feedback)

        dialog = ConfirmDialog(self._confirmation(marked, answer), f"Answer {len(marked)}", "Go back")
        return self._view.app.push_screen(dialog, decided)

    def leave_breakpoint(self, answered: Question) -> None:
        """Put a breakpoint's question away, and stay with its run."""
        self._inbox.set_aside([answered])
        self._inbox.debugged = answered.run_id
        self._on_answered(answered)

    def undo(self) -> None:
        """Take back the latest answer, and return to its question. Questions that were marked are so again."""
        answers = self._outbox.undo().answers
        questions = [each.question for each in answers if each.question in self._inbox.questions]
        if questions:
            self._view.session.select_question(questions[0])
        if len(answers) > 1:
            self._inbox.marked = frozenset(each.token for each in questions if each in self._inbox.listed)

    def open_draft(self, question: Question, *, in_editor: bool = False, then: str | None = None) -> Awaitable[None]:
        """Open the dialog that edits a question's draft. Keeping the edit gives the answer `then`, if there is one."""
        from workbench.tui.dialogs.draft import ValueDialog

        if then is None and question.schema and len(question.options) == 1:
            then = question.options[0]
        go_on = self._view.start_answer if then is None else partial(self._hold, [question], then)
        dialog = ValueDialog(self._inbox, question, self._view.asker_of(question), self._operations.client, then)
        dialog.when_kept_call(partial(self._if_current, question, go_on), in_editor=in_editor)
        return self._view.app.push_screen(dialog)

    def open_feedback(self, question: Question) -> Awaitable[None]:
        """Open the dialog for the feedback that goes with the next answer to a question."""
        from workbench.tui.dialogs.draft import FeedbackDialog

        dialog = FeedbackDialog(self._inbox, question, self._view.asker_of(question))
        dialog.when_kept_call(partial(self._if_current, question, self._view.start_answer))
        return self._view.app.push_screen(dialog)

    def _if_current(self, question: Question, go_on: Callable[[], None]) -> None:
        """Go on after a dialog, unless its question has gone meanwhile."""
        if question == self._inbox.current:
            go_on()

    def _needs_form(self, question: Question, option: str) -> bool:
        try:
            validate_answer(question, option, value=self._inbox.typed(question).value)
        except WorkbenchError:
            return question.takes_value
        return False

    def _confirmation(self, marked: list[Question], answer: str | list[str]) -> str:
        lines = [f"Answer “{answer_text(answer)}” to {count(len(marked), 'marked question')}?", ""]
        lines.append(one_line(marked[0].question, _CONFIRMED_CELLS))
        for question in marked[:_SUBJECTS_CONFIRMED]:
            lines.append(f"  {one_line(self._view.subject_of(question).text, _CONFIRMED_CELLS)}")
        if len(marked) > _SUBJECTS_CONFIRMED:
            lines.append(f"  and {len(marked) - _SUBJECTS_CONFIRMED} more")
        return "\n".join(lines)

    def _hold(self, questions: list[Question], answer: str | list[str], feedback: str = "") -> None:
        """Each question goes with its own edit, and with `feedback` if it has none of its own."""
        if not questions:
            return
        answers = []
        for question in questions:
            typed = self._inbox.typed(question)
            answers.append(Answer(question, answer, typed.value, typed.feedback or feedback))
        try:
            self._outbox.hold(answers)
        except WorkbenchError as error:
            self._view.app.notify(f"Not answered. {error}", severity="error")
            return
        self._inbox.debugged = None
        self._on_answered(questions[0])
