"""Holds each answer for a few seconds, in which it can be taken back, and then sends it."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from workbench.api.server_errors import Disconnected
from workbench.display.formatting import count
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.answers import validate_answer
from workbench.tui.state.answers import RECEIPT_SECONDS, Answer, Receipt
from workbench.tui.state.operations import Operations
from workbench.tui.state.session import Session
from workbench.tui.state.subjects import subject_of

_TICK_SECONDS = 0.25
_QUITTING_SECONDS = 3
_QUOTED_CELLS = 60


class Outbox:
    """Sends the answers that the inbox holds, in the order in which they were given."""

    def __init__(
        self, session: Session, operations: Operations, hold_seconds: float, on_refusal: Callable[[str], None]
    ) -> None:
        self._session = session
        self._inbox = session.inbox
        self._operations = operations
        self._hold_seconds = hold_seconds
        self._on_refusal = on_refusal
        self._due = session.inbox.on_the_way
        """One stays here until it has been sent, so that neither quitting nor a lost connection loses any."""
        self._in_doubt: set[str] = set()
        """The tokens of answers that the server may have recorded just as the connection was lost."""
        self._sending = asyncio.Lock()
        self._is_ticking = False

    def hold(self, answers: list[Answer]) -> None:
        """Take answers in. Raises WorkbenchError, and takes none, if a question does not accept its answer."""
        for each in answers:
            validate_answer(each.question, each.answer, value=each.value, feedback=each.feedback)
        self._inbox.held = [*self._inbox.held, Receipt(tuple(answers), time.monotonic() + self._hold_seconds)]
        self._inbox.set_aside(each.question for each in answers)
        if not self._is_ticking:
            self._is_ticking = True
            self._operations.spawn(self._tick())

    def undo(self) -> Receipt:
        """Take back the latest answers that are held, and return them."""
        *self._inbox.held, receipt = self._inbox.held
        self._inbox.sent = None
        for each in receipt.answers:
            self._inbox.take_back(each.question)
        return receipt

    async def send_all(self, *, resume: bool = True) -> bool:
        """Send all that is held at once. Returns whether it was all accepted."""
        return await self._send(self._inbox.held, resume=resume)

    async def send_before_quitting(self) -> bool:
        """Send all that is held, and give its runs a moment to come to rest. Returns whether it was all accepted."""
        run_ids = {each.question.run_id for receipt in self._inbox.held for each in receipt.answers}
        if not await self.send_all():
            self._give_back()
            return False
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_QUITTING_SECONDS):
                while run_ids and run_ids & set(await self._operations.client.active_runs()):
                    await asyncio.sleep(_TICK_SECONDS)
        return True

    async def _tick(self) -> None:
        """Send what is due and keep the receipt true, until there is none to show."""
        inbox = self._inbox
        while inbox.held or inbox.sent or self._due:
            due = [receipt for receipt in inbox.held if not receipt.seconds_left]
            if due or self._due:
                await self._send(due, resume=True)
            elif inbox.sent and time.monotonic() > inbox.sent.due + RECEIPT_SECONDS:
                inbox.sent = None
            self._session.on_change()
            await asyncio.sleep(_TICK_SECONDS)
        self._is_ticking = False

    async def _send(self, receipts: list[Receipt], *, resume: bool) -> bool:
        inbox = self._inbox
        inbox.held = inbox.held[len(receipts) :]
        self._due.extend(each for receipt in receipts for each in receipt.answers)
        are_accepted = True
        async with self._sending:
            while self._due:
                try:
                    are_accepted &= await self._deliver(self._due[0], resume=resume)
                except Disconnected as error:
                    if error.maybe_received:
                        self._in_doubt.add(self._due[0].question.token)
                    are_accepted = False
                    break
                del self._due[0]
        if receipts:
            inbox.sent = receipts[-1] if are_accepted else None
        return are_accepted

    def _give_back(self) -> None:
        """Return the answers that wait for the server to the inbox, with all that was typed for them."""
        if self._due:
            self._on_refusal(f"The server cannot be reached, so {count(len(self._due), 'answer')} could not be sent.")
        for each in self._due:
            self._inbox.take_back(each.question)
        self._due.clear()
        self._session.on_change()

    async def _is_recorded(self, given: Answer) -> bool:
        client = self._operations.client
        return any(each.question.token == given.question.token for each in await client.answered(by=client.person))

    async def _deliver(self, given: Answer, *, resume: bool) -> bool:
        question = given.question
        try:
            if question.token in self._in_doubt and await self._is_recorded(given):
                self._inbox.settle(question)
            else:
                await self._operations.answer(given, resume=resume, is_retried=True)
        except Disconnected:
            raise
        except WorkbenchError as error:
            self._inbox.take_back(question)
            subject = subject_of(question).text or question.question
            self._on_refusal(f"Your answer to “{one_line(subject, _QUOTED_CELLS)}” was not sent. {error}")
            return False
        return True
