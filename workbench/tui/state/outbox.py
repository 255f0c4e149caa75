"""Holds each answer for a few seconds, in which it can be taken back, and then sends it."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable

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
        self._due: deque[Answer] = deque()
        """Answers that are past their hold. One stays here until it has been sent, so that quitting loses none."""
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
            return False
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_QUITTING_SECONDS):
                while run_ids and run_ids & set(await self._operations.client.active_runs()):
                    await asyncio.sleep(_TICK_SECONDS)
        return True

    async def _tick(self) -> None:
        """Send what is due and keep the receipt true, until there is none to show."""
        inbox = self._inbox
        while inbox.held or inbox.sent:
            if due := [receipt for receipt in inbox.held if not receipt.seconds_left]:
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
                are_accepted &= await self._deliver(self._due[0], resume=resume)
                self._due.popleft()
        if receipts:
            inbox.sent = receipts[-1] if are_accepted else None
        return are_accepted

    async def _deliver(self, given: Answer, *, resume: bool) -> bool:
        question = given.question
        try:
            await self._operations.answer(given, resume=resume)
        except WorkbenchError as error:
            subject = subject_of(question).text or question.question
            self._on_refusal(f"Your answer to “{one_line(subject, _QUOTED_CELLS)}” was not sent. {error}")
            return False
        return True
