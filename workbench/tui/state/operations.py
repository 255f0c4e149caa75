"""All that the screen can do to runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from workbench.display.formatting import SHORT
from workbench.errors import Conflict, WorkbenchError
from workbench.records.results import Question, Result
from workbench.records.state import RunState
from workbench.tui.state.backend import Backend
from workbench.tui.state.session import RunSelection, Session
from workbench.values import Json, as_text

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench
    from workbench.records.listings import RunSummary

T = TypeVar("T")
Work = Coroutine[Any, Any, object]

_RETRY_SECONDS = 60
_RUNS_RECALLED = 30
_LONGEST_RECALLED = 20_000


class Request(NamedTuple):
    agent: str
    input: Json
    scripted: bool
    conversation: str | None = None
    stub: bool = False
    """It takes the place of a script."""


class Operations:
    def __init__(self, session: Session, backend: Backend, spawn: Callable[[Work], None]) -> None:
        """`spawn` does work in the background, and tells the user if it is refused."""
        self._session, self.backend, self.spawn = session, backend, spawn
        self._carried: dict[str, float] = {}
        self._refusals: set[str] = set()

    async def start(self, request: Request) -> Result:
        script = None
        if request.scripted and not request.stub:
            listed = self._session.snapshot.listed.get(request.agent)
            if listed is None or listed.example is None:
                raise WorkbenchError(f"{request.agent} has no script. Name one in data/samples.yaml of its folder.")
            script = listed.example.script
        breaks = self.breaks_for(request.agent)
        result = await self.backend.call(
            lambda bench: bench.run(
                request.agent,
                request.input,
                script=script,
                stub=request.stub,
                breaks=breaks,
                conversation=request.conversation,
                wait=False,
            )
        )
        self._session.select_run(RunSelection(result.run_id))
        return result

    async def fork(self, original: RunState, at: str | None, *output: Json) -> None:
        """With no output, the step runs again. With no step, a batch's failed items do."""
        from workbench.api.client import RUN_AGAIN

        run_id, given, breaks = original.run_id, (*output, RUN_AGAIN)[0], self.breaks_for(original.header["agent"])
        result = await self.backend.call(
            lambda bench: bench.fork(run_id, at, output=given, failed=at is None, breaks=breaks, wait=False)
        )
        self._session.select_run(RunSelection(result.run_id))

    def breaks_for(self, agent: str) -> list[str]:
        return self._session.breakpoints.reached_by(agent, self._session.snapshot)

    async def answer(self, question: Question, answer: str | list[str]) -> None:
        try:
            await self.backend.call(lambda bench: bench.answer(question.token, answer, wait=False))
        except WorkbenchError:
            self._session.inbox.take_back(question)
            raise
        finally:
            self._session.stale.set()

    async def cancel(self, run_id: str) -> None:
        await self.backend.call(lambda bench: bench.cancel(run_id))
        self._session.stale.set()

    async def resume(self, run_id: str, budget: float | None = None) -> None:
        await self.backend.call(lambda bench: bench.resume(run_id, budget=budget, wait=False))
        if self._session.run_id == run_id:
            self._session.select_run(RunSelection(run_id))

    def carry_on(self, due: list[str]) -> None:
        """Resume the paused runs whose questions were answered elsewhere, or have timed out."""
        now = time.monotonic()
        self._carried = {run_id: at for run_id, at in self._carried.items() if now - at < _RETRY_SECONDS}
        for run_id in due:
            if run_id not in self._carried:
                self._carried[run_id] = now
                self.spawn(self._carry_on(run_id))

    async def _carry_on(self, run_id: str) -> None:
        try:
            await self.backend.call(lambda bench: bench.resume(run_id, reopen=False, wait=False))
            self._carried.pop(run_id, None)
        except Conflict:  # whoever answered has taken it up, and it may have ended
            self._carried.pop(run_id, None)
        except WorkbenchError as error:
            if str(error) not in self._refusals:
                self._refusals.add(str(error))
                raise WorkbenchError(f"Run {run_id[:SHORT]} is ready to go on, but cannot. {error}") from None

    async def while_awaited(self, work: Callable[["Workbench"], Awaitable[T]]) -> T:
        """Like `Backend.call`, but the work is cancelled when its caller is."""
        left: Future[None] = Future()

        async def watched(bench: "Workbench") -> T:
            task = asyncio.ensure_future(work(bench))
            asyncio.wrap_future(left).add_done_callback(lambda _: task.cancel())
            return await task

        try:
            return await self.backend.call(watched)
        finally:
            left.cancel()

    async def summaries(self, run_ids: list[str]) -> list["RunSummary"]:
        async def read(bench: "Workbench") -> list["RunSummary"]:
            history = await bench.inspector.history()
            return [await history.summary(run_id) for run_id in run_ids]

        return await self.backend.call(read)

    async def live_runs(self) -> int:
        """How many runs would be interrupted by quitting."""

        async def held(bench: "Workbench") -> int:
            return len(bench.inspector.held)

        return await self.backend.call(held)

    async def earlier_inputs(self, agent: str) -> list[Json]:
        """Newest first."""

        async def read(bench: "Workbench") -> list[Json]:
            history = await bench.inspector.history()
            runs = await history.summaries(agent=agent, limit=_RUNS_RECALLED)
            headers = [await history.header(run.run_id) for run in runs]
            inputs = [header.get("input") for header in headers if "batch" not in header]
            return [given for given in inputs if given and len(as_text(given)) <= _LONGEST_RECALLED]

        return await self.backend.call(read)
