"""What the commands that run something do around the run: progress, inline questions, the result and the exit code."""

import asyncio
import contextlib
import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from workbench.api.server_errors import NeedsWorkspace
from workbench.cli import output
from workbench.cli.asking import answer_usage, quote_briefly
from workbench.cli.session import StopSignals
from workbench.cli.summaries import run_summary
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, count
from workbench.display.text import one_line
from workbench.errors import Conflict, WorkbenchError
from workbench.records.enums import UNSUCCESSFUL, ErrorKind, Status
from workbench.records.periods import Period
from workbench.records.results import Error, Question, Result
from workbench.records.state import RunState
from workbench.records.views import ItemView, Listener, StreamEvent, item_views, latest_warning
from workbench.values import to_json

if TYPE_CHECKING:  # The protocol and the resumer load pydantic, which `run --server` does without.
    from workbench.api.client import LocalClient

_EXIT_FAILED = 1
_EXIT_REFUSED = 2
_EXIT_PAUSED = 3
_QUESTIONS_LISTED = 5
_RESUMED_AT_ONCE = 8


class Action(Protocol):
    """A call of the client that runs something, with all its arguments but the listener."""

    def __call__(self, *, on_event: Listener | None) -> Awaitable[Result]:
        """Make the call."""


@dataclass(frozen=True)
class Reporter:
    """Runs something, and tells the person about it in the form that the options ask for."""

    signals: StopSignals
    as_json: bool = False
    stream: bool = False
    no_ask: bool = False

    def __post_init__(self) -> None:
        if self.as_json and self.stream:
            raise WorkbenchError("Give --json or --stream, not both. The last line of --stream is the result object.")

    async def follow(self, client: "LocalClient", action: Action) -> int:
        """Carry out the action, and any answers given on the terminal. Returns the exit code."""
        result = await self._with_progress(action)
        while result.status == Status.PAUSED and result.pending and output.interactive() and not self.no_ask:
            from workbench.api.resumer import try_resume
            from workbench.cli.inline import InlineQuestion  # Its library is slow to load.

            # On a server, a person may answer only the questions that are to them.
            theirs = {question.token for question in await client.pending(result.agent)}
            questions = [question for question in result.pending if question.token in theirs]
            if not questions:
                break
            inline = InlineQuestion(client, questions[0])
            if not await inline.ask(len(questions)):
                break
            try:
                result = await self._with_progress(inline.send)
            except Conflict as conflict:
                output.say(str(conflict), "yellow")
                await try_resume(client, result.run_id)  # A question that timed out leaves its run waiting.
                result = await client.wait(result.run_id)
        return await self.finish(client, result)

    async def finish(self, client: "LocalClient", result: Result) -> int:
        """Print a run's result, and what to type next. Returns the exit code."""
        if not result.person:  # A server tells no more of a run that is not theirs to see.
            self._print(result, None)
            output.say("Recorded. The run is someone else's, and goes on.")
            return 0
        is_batch = "batch" in await client.header(result.run_id)
        items = None
        state = None
        # Folding a long run takes time, so it is done only if something below needs it.
        if is_batch or result.forked_from or _has_called_a_server(result) or sys.stderr.isatty():
            state = await client.state(result.run_id, outline=not result.forked_from)
            if is_batch:
                items = item_views(state)
            if sys.stderr.isatty():
                output.say(run_summary(result, state), COLOURS[result.status])
        self._print(result, items)

        program = _program(client)
        if state:
            _warn_of_unsound_replies(state)
        _advise(result, program)
        if state and result.forked_from and result.status in (Status.DONE, Status.FAILED):
            _warn_of_unreached_fork(state)
        failed_items = sum(item["status"] in UNSUCCESSFUL for item in items or ())
        if items and failed_items and result.status not in UNSUCCESSFUL:
            output.say(f"{failed_items:,} of {count(len(items), 'item')} failed.", "red")
            if result.status == Status.DONE:
                output.say(f"To run only those again: {program} fork {result.run_id[:SHORT]} --failed")

        if result.status == Status.INTERRUPTED:
            return _EXIT_FAILED if result.held_up else self.signals.exit_code
        if failed_items:
            return _EXIT_FAILED
        return _exit_code({result.status})

    async def resume_all(self, client: "LocalClient") -> int:
        """Resume every run that waits, and return the exit code of the worst outcome."""
        from workbench.api.resumer import resumable_runs

        await client.send_notices()
        run_ids = await resumable_runs(client)
        if not run_ids:
            output.say("No run is waiting to be resumed.")
        return await self._resume_each(client, run_ids, reopen=False)

    async def resume_failed(self, client: "LocalClient", period: Period, *, dry_run: bool) -> int:
        """Resume the runs that failed in a period, or only list them. Returns the exit code of the worst outcome."""
        from workbench.api.resumer import failed_runs

        run_ids = await failed_runs(client, period)
        if not run_ids:
            output.say("No failed run is left to resume.")
        if not dry_run:
            return await self._resume_each(client, run_ids, reopen=True)
        results = [await client.result(run_id) for run_id in run_ids]
        if self.as_json or self.stream:
            output.data([result.to_dict() for result in results], one_line=self.stream)
        elif results:
            for result in results:
                _print_briefly(result)
            output.say(f"Would resume {count(len(results), 'run')}.")
        return 0

    async def _resume_each(self, client: "LocalClient", run_ids: list[str], *, reopen: bool) -> int:
        """One refusal stops no other run."""
        from workbench.api.resumer import try_resume

        places = asyncio.Semaphore(_RESUMED_AT_ONCE)
        listener = _print_event if self.stream else None
        refused = []

        async def resume(run_id: str) -> Result | None:
            async with places:
                if self.signals.received:
                    return None
                try:
                    result = await try_resume(client, run_id, reopen=reopen, on_event=listener)
                except WorkbenchError as error:
                    refused.append(run_id)
                    output.say(f"Run {run_id[:SHORT]}: {error}", "red")
                    return None
            if result and self.stream:
                await self.finish(client, result)
            elif result:
                if not self.as_json:
                    _print_briefly(result)
                if _has_called_a_server(result):
                    _warn_of_unsound_replies(await client.state(run_id, outline=True))
            return result

        results = [result for result in await asyncio.gather(*map(resume, run_ids)) if result]
        if self.as_json:
            output.data([result.to_dict() for result in results])
        if self.signals.received:
            return self.signals.exit_code
        if refused:
            return _EXIT_FAILED if results else _EXIT_REFUSED
        return _exit_code({result.status for result in results})

    async def _with_progress(self, action: Action) -> Result:
        with self._listener() as listener:
            try:
                return await action(on_event=listener)
            except asyncio.CancelledError as stopped:
                for note in getattr(stopped, "__notes__", ()):
                    output.say(note, "yellow")
                raise

    @contextlib.contextmanager
    def _listener(self) -> Iterator[Listener | None]:
        if self.stream:
            yield _print_event
        elif sys.stderr.isatty():
            from workbench.cli.progress import Progress

            with Progress(asyncio.get_running_loop()) as progress:
                yield progress.on_event
        else:
            yield None

    def _print(self, result: Result, items: list[ItemView] | None) -> None:
        if self.stream:
            output.data({"type": "result", "run_id": result.run_id, "path": ""} | result.to_dict(), one_line=True)
        elif self.as_json:
            output.data(result.to_dict())
        elif items is not None and result.status == Status.PAUSED and output.on_terminal():
            # Each answer ends here, and the next question should not scroll away under every item.
            tally = Counter(item["status"] for item in items)
            output.text(f"Items: {', '.join(f'{number:,} {status}' for status, number in tally.items())}")
        elif items is not None:
            output.data_lines(items)
        elif result.status == Status.DONE:
            if isinstance(result.output, str):
                output.text(result.output)
            else:
                output.data(result.output)


def warning_of_a_repeat(key: str | None, input: object, action: Action) -> Action:
    """Wrap an action so that it warns if its key gives an earlier run that had another input."""

    async def act(*, on_event: Listener | None) -> Result:
        result = await action(on_event=on_event)
        if key is not None and result.input != to_json(input):
            run = result.run_id[:SHORT]
            output.say(f"The key {key!r} belongs to run {run}, which had another input. This is its result.", "yellow")
        return result

    return act


def _exit_code(statuses: set[Status]) -> int:
    if statuses & UNSUCCESSFUL:
        return _EXIT_FAILED
    if Status.PAUSED in statuses:
        return _EXIT_PAUSED
    return 0


def _print_event(event: StreamEvent) -> None:
    output.data(event, one_line=True)


def _has_called_a_server(result: Result) -> bool:
    return result.usage.total > 0 and not result.scripted


def _warn_of_unsound_replies(state: RunState) -> None:
    if warning := latest_warning(state.steps.values()):
        output.say(f"Warning: {warning}", "yellow")


def _print_briefly(result: Result) -> None:
    what = ""
    if result.error:
        what = one_line(result.error.message, 100)
    elif result.status == Status.DONE:
        what = one_line(result.output, 100)
    status = (f"{GLYPHS[result.status]} {result.status}", COLOURS[result.status])
    output.line(f"{result.run_id[:SHORT]}  ", status, f"  {result.agent}  {what}")


def _program(client: "LocalClient") -> str:
    """Return the start of a command that reaches this workspace or server when it is pasted."""
    named = os.environ.get("WORKBENCH_SERVER", "").rstrip("/")
    try:
        folder = client.folder
    except NeedsWorkspace as elsewhere:
        return "workbench" if elsewhere.url == named else f"workbench --server {shlex.quote(elsewhere.url)}"
    from workbench.definitions.workspace import find_workspace

    with contextlib.suppress(WorkbenchError):
        if not named and find_workspace(None) == folder:
            return "workbench"
    return f"workbench --dir {shlex.quote(str(folder))}"


def _warn_of_unreached_fork(state: RunState) -> None:
    path = state.header["forked_from"]["path"]
    if path not in state.steps or state.steps[path].status == Status.SKIPPED:
        output.say(f"On today's definitions the fork never reached {path!r}.", "yellow")


def _advise(result: Result, program: str) -> None:
    """Say why there is no output, and what to type next."""
    run = result.run_id[:SHORT]
    if result.scripted and not sys.stderr.isatty():
        output.say(f"Run {run} is scripted: no model was called.")
    if result.error:
        _advise_on_error(result, result.error, program)
    elif result.status == Status.INTERRUPTED:
        why = f" {result.held_up}" if result.held_up else ""
        output.say(f"Run {run} is interrupted.{why} To go on: {program} resume {run}", "yellow")
    elif result.held_up:
        output.say(f"Run {run} waits. {result.held_up}", "yellow")
    elif result.queued:
        output.say(f"Run {run} is queued. To look: {program} show {run}")
    elif result.status == Status.RUNNING:
        output.say(f"Another process is running {run}, and goes on with it. To look: {program} show {run}")
    elif result.status == Status.PAUSED and not result.pending:
        output.say(f"Run {run} is paused with no question open. To go on: {program} resume {run}")
    elif result.status == Status.PAUSED:
        output.say(f"Run {run} is paused, waiting for {count(len(result.pending), 'answer')}:", COLOURS[Status.PAUSED])
        for question in result.pending[:_QUESTIONS_LISTED]:
            _advise_on_question(question, result.person, program)
        if len(result.pending) > _QUESTIONS_LISTED:
            output.say("  `workbench pending` lists them all.")


def _advise_on_error(result: Result, error: Error, program: str) -> None:
    run = result.run_id[:SHORT]
    kind = "" if error.kind.value == result.status.value else f" ({error.kind})"
    output.say(f"Run {run} {result.status}{kind}: {error.message}", COLOURS[result.status])
    real_model_failed = error.kind == ErrorKind.MODEL and not result.scripted
    if error.kind == ErrorKind.BUDGET:
        output.say(f"If that is the run's own budget, raise it: {program} resume {run} --budget DOLLARS")
        output.say(f"If it is one further down, edit it and go on: {program} fork {run} --at STEP")
    elif error.kind in (ErrorKind.TOOL, ErrorKind.TIMEOUT) or real_model_failed:
        output.say(f"Finished work is kept. To try again from there: {program} resume {run}")
        output.say(f"That keeps the run's definitions. After changing them: {program} fork {run} --at STEP")


def _advise_on_question(question: Question, person: str, program: str) -> None:
    title = one_line(question.question, 200)
    if question.to != person:
        title += f" (for {one_line(question.to, 60)})"
    if batch_item := re.match(r"\[\d+\]", question.path):
        title = f"{batch_item[0]} {title}"
    output.say(f"  {title}")
    quote_briefly(question, program)
    output.say(f"    {program} answer {answer_usage(question)}")
