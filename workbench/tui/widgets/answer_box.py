"""The box in which a text question is answered."""

from workbench.records.results import Question
from workbench.tui.state.inbox import Inbox
from workbench.tui.widgets.area import MessageBox, with_plain_line_ends
from workbench.values import as_text


class AnswerBox(MessageBox):
    """This box belongs to one question at a time. It starts from that one's draft, and the inbox keeps its text."""

    def __init__(self, inbox: Inbox) -> None:
        super().__init__("Type your answer, then enter")
        self._inbox = inbox
        self.question: Question | None = None
        self.display = False

    @property
    def answer(self) -> str:
        """The text. A draft that has not been touched is given as it came, with its own line endings."""
        return self.text if self._is_changed else self._draft

    def give_to(self, question: Question | None) -> None:
        """Keep the text, and show that of another question. Without one, the box is hidden."""
        self.keep()
        self.question = question
        self.display = question is not None
        if question:
            typed = self._inbox.typed(question).text
            self.put(self._draft if typed is None else typed)

    def keep(self) -> None:
        """Let the inbox know what has been typed."""
        if self.question:
            self._keep(self.question, self.text if self._is_changed else None)

    def take(self, question: Question, text: str) -> None:
        """Take a text that was written elsewhere. Its question may have closed meanwhile."""
        if question == self.question:
            self.put(text)
        self._keep(question, text)

    @property
    def _draft(self) -> str:
        draft = self.question.draft if self.question else None
        return "" if draft is None else as_text(draft)

    @property
    def _is_changed(self) -> bool:
        return self.text != with_plain_line_ends(self._draft)

    def _keep(self, question: Question, text: str | None) -> None:
        self._inbox.keep(question, self._inbox.typed(question)._replace(text=text))
