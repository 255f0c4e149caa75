"""What `run` and its kin do around a run: progress, inline questions, the result and the exit code."""

import asyncio
import contextlib
import re
import shlex
import sys
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from workbench.api.workbench import Workbench
from workbench.cli import output, session
from workbench.cli.asking import ask_inline
from workbench.cli.summaries import summary
from workbench.definitions.workspace import find_workspace
from workbench.display.formatting import COLOURS, SHORT, count
from workbench.display.questions import readable
from workbench.display.text import one_line
from workbench.errors import Conflict, WorkbenchError
from workbench.records.enums import UNSUCCESSFUL
from workbench.records.results import Result
from workbench.records.views import Listener, item_views
from workbench.values import JsonObject, to_json

Action: TypeAlias = Callable[[Listener | None], Awaitable[Result]]

_EXIT_CODES = {"done": 0, "running": 0, "failed": 1, "stopped": 1, "cancelled": 1, "paused": 3}
_QUESTIONS_LISTED = 5
_CONTEXT_LINES = 30


@dataclass(frozen=True)
class Report:
    as_json: bool = False
    stream: bool = False
    no_ask: bool = False

    def __post_init__(self) -> None:
        if self.as_json and self.stream:
            raise WorkbenchError("Give --json or --stream, not both. The last line of --stream is the result object.")

    async def follow(self, bench: Workbench, action: Action) -> int:
        """Carry out the action, and any answers given on the terminal. Returns the exit code."""
        result = await self.watch(bench, action)
        while result.status == "paused" and result.pending and output.interactive() and not self.no_ask:
            question = result.pending[0]
            answer = await ask_inline(question, len(result.pending))
            if answer is None:
                break
            try:
                result = await self.watch(bench, _answering(bench, question.token, answer))
            except Conflict as conflict:
                output.say(str(conflict), "yellow")
                with contextlib.suppress(Conflict):  # a question that timed out leaves the run to be carried on
                    await bench.resume(result.run_id, reopen=False)
                result = await bench.wait(result.run_id)
        return await self.finish(bench, result)

    async def watch(self, bench: Workbench, action: Action) -> Result:
        with self._listening() as listener:
            return await action(listener)

    async def finish(self, bench: Workbench, result: Result) -> int:
        history = await bench.inspector.history()
        is_batch = "batch" in await history.header(result.run_id)
        state = await history.state(result.run_id) if is_batch or result.forked_from or sys.stderr.isatty() else None
        items = item_views(state) if state and is_batch else None
        if sys.stderr.isatty() and state:
            output.say(summary(result, state), COLOURS[result.status])
        self._print(result, items)
        _advise(result, _program(bench))
        if state and result.forked_from and result.status in ("done", "failed"):
            changed = state.header["forked_from"]["path"]
            if changed not in state.steps or state.steps[changed].status == "skipped":
                output.say(f"On today's definitions the fork never reached {changed!r}.", "yellow")
        failed = [item for item in items or () if item["status"] in UNSUCCESSFUL]
        if failed and result.status not in UNSUCCESSFUL:
            output.say(f"{len(failed):,} of {count(len(items or ()), 'item')} failed.", "red")
        if failed and result.status == "done":
            output.say(f"To run only those again: {_program(bench)} fork {result.run_id[:SHORT]} --failed")
        return session.signal_code() if result.status == "interrupted" else 1 if failed else _EXIT_CODES[result.status]

    def _print(self, result: Result, items: list[JsonObject] | None) -> None:
        if self.stream:
            output.data({"type": "result", "run_id": result.run_id, "path": ""} | result.to_dict(), one_line=True)
        elif self.as_json:
            output.data(result.to_dict())
        elif items is not None:
            for item in items:
                output.data(item, one_line=True)
        elif result.status == "done":
            (output.text if isinstance(result.output, str) else output.data)(result.output)

    @contextlib.contextmanager
    def _listening(self) -> Iterator[Listener | None]:
        if self.stream:
            yield lambda event: output.data(event, one_line=True)
        elif sys.stderr.isatty():
            from workbench.cli.progress import Progress

            with Progress(asyncio.get_running_loop()) as progress:
                yield progress.take
        else:
            yield None


def noting_a_repeat(key: str | None, input: object, action: Action) -> Action:
    """A key gives its earlier run whatever the input, which must not pass unseen."""

    async def act(listener: Listener | None) -> Result:
        result = await action(listener)
        if key is not None and result.input != to_json(input):
            run = result.run_id[:SHORT]
            output.say(f"The key {key!r} belongs to run {run}, which had another input. This is its result.", "yellow")
        return result

    return act


def _answering(bench: Workbench, token: str, answer: list[str]) -> Action:
    return lambda listener: bench.answer(token, answer, on_event=listener)


def _program(bench: Workbench) -> str:
    """The start of a command that reaches this workspace when it is pasted."""
    with contextlib.suppress(WorkbenchError):
        if find_workspace(None) == bench.inspector.folder:
            return "workbench"
    return f"workbench --dir {shlex.quote(str(bench.inspector.folder))}"


def _advise(result: Result, program: str) -> None:
    """Why there is no output, and what to type next."""
    run = result.run_id[:SHORT]
    if result.scripted and not sys.stderr.isatty():
        output.say(f"Run {run} is scripted: no model was called.")
    if result.error:
        how = result.status if result.status == result.error.kind else f"{result.status} ({result.error.kind})"
        output.say(f"Run {run} {how}: {result.error.message}", COLOURS[result.status])
        if result.error.kind == "budget":
            output.say(f"If that is the run's own budget, raise it: {program} resume {run} --budget DOLLARS")
            output.say(f"If it is one further down, edit it and go on: {program} fork {run} --at STEP")
        elif result.error.kind in ("tool", "timeout") or (result.error.kind == "model" and not result.scripted):
            output.say(f"Finished work is kept. To try again from there: {program} resume {run}")
            output.say(f"That keeps the run's definitions. After changing them: {program} fork {run} --at STEP")
    elif result.status == "interrupted":
        output.say(f"Run {run} is interrupted. To go on: {program} resume {run}", "yellow")
    elif result.status == "running":
        output.say(f"Another process is running {run}, and goes on with it. To look: {program} show {run}")
    elif result.status == "paused" and not result.pending:
        output.say(f"Run {run} is paused with no question open. To go on: {program} resume {run}")
    elif result.status == "paused":
        output.say(f"Run {run} is paused, waiting for {count(len(result.pending), 'answer')}:", COLOURS["paused"])
        for question in result.pending[:_QUESTIONS_LISTED]:
            item = re.match(r"\[\d+\]", question.path)
            output.say(f"  {f'{item[0]} ' if item else ''}{one_line(question.question, 200)}")
            if question.context:
                lines = readable(question).splitlines() or [""]
                for line in lines[:_CONTEXT_LINES] + ["…"] * (len(lines) > _CONTEXT_LINES):
                    output.say(f"    │ {line[:500]}", "dim")
            choices = one_line("|".join(question.options), 100) if question.options else "TEXT"
            choices += "  (any number of them, or --none)" * (question.cardinality == "multiple")
            output.say(f"    {program} answer {question.token} {choices}")
        if len(result.pending) > _QUESTIONS_LISTED:
            output.say("  `workbench pending` lists them all.")
