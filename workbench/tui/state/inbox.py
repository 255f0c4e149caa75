"""The open questions of all runs, and the one that is selected."""

from workbench.records.results import Question


class Inbox:
    """The questions that wait for the user."""

    def __init__(self) -> None:
        self.questions: list[Question] = []
        """Oldest first. It is replaced, never changed in place."""
        self.current: Question | None = None
        self.answering: str | None = None
        """The token that digits answer. It never passes to another question, which the user may not have read."""
        self.debugged: str | None = None
        """The run that was last let go from a breakpoint. Its next question is selected as it comes."""
        self._sent: set[str] = set()

    def update(self, pending: list[Question]) -> list[Question]:
        """Take in the questions that are open now. Returns those that are new."""
        tokens = [question.token for question in self.questions]
        place = tokens.index(self.current.token) if self.current else 0
        self._sent &= {question.token for question in pending}
        self.questions = [question for question in pending if question.token not in self._sent]
        if self.current not in self.questions:
            self.pick(self.questions[min(place, len(self.questions) - 1)] if self.questions else None)
        known = set(tokens)
        new = [question for question in self.questions if question.token not in known]
        awaited = [question for question in new if question.run_id == self.debugged]
        if awaited and not self.answering:
            self.pick(awaited[0])
        return new

    def pick(self, question: Question | None) -> None:
        """Select a question. An answer that was begun does not carry over to it."""
        if question != self.current:
            self.current = question
            self.answering = None

    def set_aside(self, question: Question) -> None:
        """Hide a question while its answer is on the way to the store."""
        sent = self._sent | {question.token}
        self.update([each for each in self.questions if each.token != question.token])
        self._sent = sent

    def take_back(self, question: Question) -> None:
        """Let a question that was set aside be shown again, as its answer was refused."""
        self._sent.discard(question.token)
