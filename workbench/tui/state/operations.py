"""What the screen can do to runs: each operation calls the client, and then updates the session.

Calls that change a run are shielded, so that closing a dialog or quitting never leaves one half done.
"""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from workbench.api.client import RUN_AGAIN, LocalClient
from workbench.api.client_thread import ClientThread
from workbench.api.server_errors import Disconnected
from workbench.definitions.script import Script
from workbench.display.formatting import SHORT
from workbench.errors import WorkbenchError
from workbench.records.attachments import Attachment
from workbench.records.listings import RunQuery, RunSummary
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.tui.state.answers import Answer
from workbench.tui.state.session import RunSelection, Session
from workbench.values import Json, as_text

_RUNS_RECALLED = 30
_LONGEST_RECALLED = 20_000


class Request(NamedTuple):
    """What a new run is started with."""

    agent: str
    input: Json
    scripted: bool
    conversation: str | None = None
    stub: bool = False
    """Stubs take the place of a script."""
    attach: tuple[Path | Attachment, ...] = ()
    follows: str | None = None
    """The run of the conversation's last message. If that had a script, this run has the same."""


class Operations:
    """Starts, answers, forks, resumes and cancels runs for the panes and dialogs."""

    def __init__(
        self, session: Session, client: LocalClient, thread: ClientThread, spawn: Callable[[Awaitable[object]], None]
    ) -> None:
        self._session = session
        self.client = client
        self.off_screen = thread.run
        """Does heavy work, such as a report, away from the thread that draws."""
        self.spawn = spawn
        """Does work in the background, and tells the user if it is refused."""

    async def start(self, request: Request) -> Result:
        """Start a run, and select it."""
        script = await self._script_for(request)
        result = await asyncio.shield(
            self.client.run(
                request.agent,
                request.input,
                attach=request.attach,
                script=script,
                stub=request.stub,
                breaks=self.breaks_for(request.agent),
                conversation=request.conversation,
                wait=False,
            )
        )
        self._session.select_run(RunSelection(result.run_id))
        return result

    async def _script_for(self, request: Request) -> Path | Script | None:
        if not request.scripted or request.stub:
            return None
        if request.follows and (script := (await self.client.plan(request.follows)).script):
            return script
        listed = self._session.snapshot.listed.get(request.agent)
        if listed is None or listed.example is None:
            raise WorkbenchError(f"{request.agent} has no script. Name one in data/samples.yaml of its folder.")
        return listed.example.script

    async def fork(self, original: RunState, at: str | None, output: object = RUN_AGAIN) -> None:
        """Fork a run at a step, and select the fork. With no step, a batch's failed items run again."""
        breaks = self.breaks_for(original.header["agent"])
        result = await asyncio.shield(
            self.client.fork(original.run_id, at, output=output, failed=at is None, breaks=breaks, wait=False)
        )
        self._session.select_run(RunSelection(result.run_id))

    async def attachments(self, run_id: str) -> tuple[Attachment, ...]:
        """Return the files that a run was started with."""
        files = [file for file in await self.client.files(run_id) if file["origin"] == "attached"]
        contents = await self.client.read_files(run_id, [file["path"] for file in files])
        return tuple(Attachment(file["name"], data) for file, data in zip(files, contents, strict=True))

    def breaks_for(self, agent: str) -> list[str]:
        """Return the nodes before which a new run of the agent would pause."""
        return self._session.breakpoints.reached_by(agent, self._session.snapshot)

    async def answer(self, given: Answer, *, resume: bool = True, is_retried: bool = False) -> None:
        """Answer a question. If the answer is refused, the question returns to the inbox.

        If the server cannot be reached and the answer `is_retried`, the question stays set aside.
        """
        question = given.question
        sending = self.client.answer(
            question.token, given.answer, value=given.value, feedback=given.feedback, resume=resume, wait=False
        )
        try:
            await asyncio.shield(sending)
        except WorkbenchError as error:
            if not (is_retried and isinstance(error, Disconnected)):
                self._session.inbox.take_back(question)
            raise
        else:
            self._session.inbox.settle(question)
        finally:
            self._session.stale.set()

    async def cancel(self, run_id: str) -> None:
        """End a run for good."""
        await asyncio.shield(self.client.cancel(run_id))
        self._session.stale.set()

    async def resume(self, run_id: str, budget: float | None = None) -> None:
        """Go on with a run. If it is the open one, the selection follows it again."""
        await asyncio.shield(self.client.resume(run_id, budget=budget, wait=False))
        if self._session.run_id == run_id:
            self._session.select_run(RunSelection(run_id))

    async def keep_resuming(self, on_error: Callable[[str], None]) -> None:
        """Resume paused runs whose questions were answered elsewhere or have timed out, until cancelled."""
        from workbench.api.resumer import AutoResumer, ResumeProblem  # not needed for the first frame

        told: set[str] = set()

        def tell_once(problem: ResumeProblem) -> None:
            # A problem without a run is a store that cannot be read, which the feed reports.
            if problem.run_id and problem.reason not in told:
                told.add(problem.reason)
                on_error(f"Run {problem.run_id[:SHORT]} is ready to go on, but cannot. {problem.reason}")

        await AutoResumer(self.client, tell_once, interrupted_too=False).run()

    async def summaries(self, run_ids: list[str]) -> list[RunSummary]:
        """Return the summary of each of these runs."""
        return [await self.client.summary(run_id) for run_id in run_ids]

    async def earlier_inputs(self, agent: str) -> list[Json]:
        """Return the inputs of the agent's latest runs, newest first, without batches and very long ones."""
        runs = await self.client.summaries(RunQuery(agent=agent, limit=_RUNS_RECALLED))
        headers = await asyncio.gather(*(self.client.header(run.run_id) for run in runs))
        inputs = [header.get("input") for header in headers if "batch" not in header]
        return [given for given in inputs if given and len(as_text(given)) <= _LONGEST_RECALLED]
