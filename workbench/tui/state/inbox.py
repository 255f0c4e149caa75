"""The open questions of all runs: how they are grouped, filtered and marked, and which one is selected."""

from collections.abc import Iterable
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.records.enums import Cardinality
from workbench.records.results import Question
from workbench.records.steps import node_of_breakpoint
from workbench.tui.state.answers import Answer, Receipt, Typed
from workbench.values import as_text


class Kind(NamedTuple):
    """What questions have in common if one answer can do for all of them."""

    question: str
    options: tuple[str, ...]
    cardinality: Cardinality
    agents: tuple[str, ...]


def kind_of(question: Question) -> Kind:
    """Return the kind under which a question is listed."""
    return Kind(question.question, tuple(question.options), question.cardinality, tuple(question.via))


def matches(question: Question, query: str) -> bool:
    """Tell whether a question passes a filter, which is made of words, `agent:NAME` and `to:NAME`."""
    named = {"agent": question.via, "to": [question.to]}
    for word in query.casefold().split():
        key, colon, start = word.partition(":")
        if colon and key in named:
            is_found = any(name.casefold().startswith(start) for name in named[key])
        else:
            texts = (question.question, question.context or "", as_text(question.draft or ""), *question.via)
            is_found = any(word in text.casefold() for text in texts)
        if not is_found:
            return False
    return True


class Inbox:
    """The questions that wait for the user. Its lists are replaced, never changed in place."""

    def __init__(self) -> None:
        self.questions: list[Question] = []
        """All that wait: follow-ups first, then kind by kind, and the oldest first within a kind."""
        self.listed: list[Question] = []
        """Those that pass the filter."""
        self.filter = ""
        self.current: Question | None = None
        self.answering: str | None = None
        """The token that digits answer. It never passes to another question, which the user may not have read."""
        self.marked: frozenset[str] = frozenset()
        self.follow_ups: frozenset[str] = frozenset()
        """The tokens of the questions that runs have asked after they were answered here."""
        self.debugged: str | None = None
        """The run that was last let go from a breakpoint. Its next question is selected as it comes."""
        self.held: list[Receipt] = []
        """The answers that can still be taken back, oldest first."""
        self.sent: Receipt | None = None
        """The answers that have just been recorded."""
        self.unsent: list[Question] = []
        """Questions that closed without what the user had typed for them, newest first."""
        self.colleagues: dict[str, list[str]] = {}
        """Who else has each question open, by its token."""
        self.on_the_way: list[Answer] = []
        """The answers that are past their hold, and wait for the server to be back."""
        self._pending: list[Question] = []
        self._typed: dict[str, Typed] = {}
        self._aside: set[str] = set()
        self._answered_runs: set[str] = set()
        self._kinds: dict[Kind, int] = {}
        """Each kind keeps its place in the list, whichever of its questions have been answered."""
        self._place: Question | None = None
        """Where to go on once the follow-ups have been answered."""

    def update(self, pending: list[Question]) -> list[Question]:
        """Take in the questions that are open now, oldest first. Returns those that are new."""
        known = {question.token for question in self._pending}
        still_open = {question.token for question in pending}
        new = [question for question in pending if question.token not in known]
        closed = [question for question in self._pending if question.token not in still_open]
        self._pending = pending
        for question in closed:
            if question.token not in self._aside:
                self._keep_unsent(question)
        follow_ups = {question.token for question in new if question.run_id in self._answered_runs}
        self.follow_ups = (self.follow_ups | follow_ups) & still_open
        if new or closed:
            self._arrange()
        awaited = [question for question in new if question.run_id == self.debugged]
        if awaited and not self.answering:
            self.pick(awaited[0])
        return new

    def pick(self, question: Question | None) -> None:
        """Select a question, and lift a filter that hides it. An answer that was begun does not carry over to it."""
        if question != self.current:
            self.current = question
            self.answering = None
            self._place = None
            if question and question not in self.listed:
                self.set_filter("")

    def set_filter(self, query: str) -> None:
        """List only the questions that match. Those that it hides lose their marks."""
        self.filter = query
        self._arrange(stay_near=False)

    def typed(self, question: Question) -> Typed:
        """Return what the user has written for a question."""
        return self._typed.get(question.token, Typed())

    def keep(self, question: Question, typed: Typed) -> None:
        """Keep what the user has written for a question, even if it has closed meanwhile."""
        self._typed[question.token] = typed
        if self.has_closed(question):
            self._keep_unsent(question)

    def has_closed(self, question: Question) -> bool:
        """Tell whether a question has closed without an answer from here."""
        return question not in self._pending and question.token not in self._aside

    def toggle_marks(self, questions: list[Question]) -> None:
        """Mark questions of one kind, or unmark them if they are all marked. Raises WorkbenchError if it cannot be."""
        first = questions[0]
        if first.about or node_of_breakpoint(first.path):
            raise WorkbenchError("Approvals and breakpoints are answered one at a time, so they cannot be marked.")
        if self.marked and not self.marked_like(first):
            raise WorkbenchError("Only rows of one question can be marked together. Esc clears the marks.")
        tokens = {question.token for question in questions}
        self.marked = self.marked - tokens if tokens <= self.marked else self.marked | tokens

    def like(self, question: Question) -> list[Question]:
        """Return the listed questions of the same kind."""
        kind = kind_of(question)
        return [each for each in self.listed if kind_of(each) == kind]

    def marked_like(self, question: Question) -> list[Question]:
        """Return the marked questions, if they are of this one's kind."""
        return [each for each in self.like(question) if each.token in self.marked] if self.marked else []

    def set_aside(self, questions: Iterable[Question]) -> None:
        """Hide questions while their answers are held or on the way, and select what should be answered next."""
        for question in questions:
            self._aside.add(question.token)
            self._answered_runs.add(question.run_id)
        place = self._place
        self._arrange()
        self.answering = None
        if self.listed and self.listed[0].token in self.follow_ups:
            place = place or self.current
            self.pick(self.listed[0])
            self._place = place
        elif place in self.listed:
            self.pick(place)

    def take_back(self, question: Question) -> None:
        """List a question again that was set aside, as its answer was undone or refused."""
        self._aside.discard(question.token)
        if question not in self._pending:
            self._keep_unsent(question)
        self._arrange()

    def settle(self, question: Question) -> None:
        """Forget what was typed for a question, now that its answer has been recorded."""
        self._typed.pop(question.token, None)

    def _keep_unsent(self, question: Question) -> None:
        if self.typed(question).written() and question not in self.unsent:
            self.unsent = [question, *self.unsent]

    def _arrange(self, *, stay_near: bool = True) -> None:
        """Make the lists again. If the selected question has left them, select its neighbour, or else the first."""
        before = self.listed
        for question in self._pending:
            self._kinds.setdefault(kind_of(question), len(self._kinds))
        waiting = [question for question in self._pending if question.token not in self._aside]
        self.questions = sorted(waiting, key=self._rank)
        self.listed = [question for question in self.questions if matches(question, self.filter)]
        tokens = {question.token for question in self.listed}
        self.marked &= tokens
        if self.current and self.current.token in tokens:
            return
        nearest: list[Question] = []
        if stay_near and self.current and self.current in before:
            place = before.index(self.current)
            nearest = [*before[place:], *reversed(before[:place])]
        self.pick(next((question for question in (*nearest, *self.listed) if question.token in tokens), None))

    def _rank(self, question: Question) -> tuple[bool, int]:
        return question.token not in self.follow_ups, self._kinds[kind_of(question)]
