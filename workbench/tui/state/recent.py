"""The user's recent answers, which the inbox can list in place of the open questions."""

from workbench.api.client import Client
from workbench.records.payloads import ReplyData
from workbench.records.results import Question
from workbench.tui.state.inbox import Inbox, matches


class Recent:
    """Questions that have closed: those for which something typed was not sent, and then those answered."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._answered: list[Question] = []
        self.replies: dict[str, ReplyData] = {}
        """The user's answers, by token. It is replaced, never changed in place."""
        self.filter = ""
        self._picked: Question | None = None

    @property
    def listed(self) -> list[Question]:
        """The questions that pass the filter, newest first."""
        unsent = self._inbox.unsent
        closed = [*unsent, *(question for question in self._answered if question not in unsent)]
        return [question for question in closed if matches(question, self.filter)]

    @property
    def current(self) -> Question | None:
        """The selected question."""
        listed = self.listed
        return self._picked if self._picked in listed else next(iter(listed), None)

    def pick(self, question: Question) -> None:
        """Select a question."""
        self._picked = question

    async def read(self, client: Client) -> None:
        """Read the user's latest answers again."""
        answered = await client.answered(by=client.person)
        self._answered = [each.question for each in answered]
        self.replies = {each.question.token: each.reply for each in answered}
