"""What the actions on forks and breakpoints do."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from workbench.display.formatting import SHORT, count
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.enums import FINISHED
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.tui.render.runs import run_row
from workbench.tui.render.trail import said
from workbench.tui.state.breakpoints import awaited_node, awaited_path
from workbench.tui.state.operations import Operations
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.text import DIM, Part
from workbench.values import Json, parse_json

if TYPE_CHECKING:
    from workbench.tui.dialogs.pick import Option
    from workbench.tui.dialogs.write import Write
    from workbench.tui.main_screen import MainScreen

Choice = tuple["Option", Callable[[], Awaitable[object]]]

BY_HAND = "output"
"""The third answer to a breakpoint."""

_QUOTED_CELLS = 280
_POLLS, _POLL_SECONDS = 200, 0.05


async def offer(main: "MainScreen", title: str, about: str, choices: list[Choice]) -> None:
    from workbench.tui.dialogs.pick import Pick

    async def take(number: int) -> None:
        await choices[number][1]()

    dialog = Pick(title, about, [option for option, _ in choices])
    await main.app.push_screen(dialog, lambda number: None if number is None else main.operations.spawn(take(number)))


async def fork(main: "MainScreen") -> None:
    from workbench.tui.dialogs.write import Write

    session = main.session
    assert session.timeline
    run, step = session.timeline.head, _fork_point(session, session.timeline.head)
    title, old, asked = f"Fork at {step.path or step.name}", _result_of(step), step.detail.get("asked")

    async def start(*output: Json, at: str | None = step.path) -> None:
        await main.operations.fork(run, at, *output)
        main.chat.agent = None
        main.show(main.steps)

    async def by_hand() -> None:
        form = "text" if isinstance(old, str) else "JSON or plain text" if old is None else "JSON"
        about = f"What should it give instead, as {form}? It will not run."
        text = old if isinstance(old, str) else "" if old is None else json.dumps(old, ensure_ascii=False, indent=2)
        await main.app.push_screen(Write(title, about, text, "Fork", lambda typed: start(_like(old, typed))))

    choices: list[Choice] = [(([Part("Ask it again" if asked else "Run it again")], []), start)]
    if asked and asked["cardinality"] == "single":
        for option in asked["options"]:
            row = [Part("Answer "), Part(option, "bold")], [Part("as before" * (option == old), DIM)]
            choices.append((row, partial(start, option)))
    else:
        choices.append((([Part("Give another answer" if asked else "Give its output by hand")], []), by_hand))
    is_ended_batch = "batch" in run.header and run.status in FINISHED
    if is_ended_batch and (failed := sum(bool(item.error) for item in run.below(ROOT))):
        again: Choice = ([Part(f"Run the {count(failed, 'failed item')} again")], []), partial(start, at=None)
        choices.insert(0 if step.path == ROOT else len(choices), again)
    about = "A new run on today's files. What does not depend on this step is copied at no cost."
    if breaks := main.operations.breaks_for(run.header["agent"]):
        about += f" It pauses before {', '.join(breaks)}."
    await offer(main, title, f"{one_line(asked['question'], _QUOTED_CELLS)}\n\n{about}" if asked else about, choices)


def _fork_point(session: Session, run: RunState) -> Step:
    """As it is now, also in a replay."""
    path = session.path_in_run
    step = None if path is None else run.steps.get(awaited_path(path) or path)
    held = [question.path for question in run.questions.values() if awaited_path(question.path)]
    if step is None and any(path in (each, awaited_path(each)) or session.box == awaited_node(each) for each in held):
        key = session.keys["answer"]
        raise WorkbenchError(f"That waits at a breakpoint. To give its output by hand, press {key}, then 3.")
    if step is None or step.status == "skipped":
        raise WorkbenchError("That did not run. Fork at a step that did, such as the one that chose the way.")
    return step


def _result_of(step: Step) -> Json:
    if step.kind == "model":
        return said(step, {})[1]
    if asked := step.detail.get("asked"):
        unanswered = [] if asked["cardinality"] == "multiple" else ""
        return step.output.get("answer") if isinstance(step.output, dict) else unanswered
    return step.output


def _like(old: Json, typed: str) -> Json:
    """Text stays text, and a slip in JSON is never taken for text."""
    if isinstance(old, str):
        return typed
    try:
        return parse_json(typed)
    except ValueError as error:
        if old is None:
            return typed
        raise WorkbenchError(f"That is not valid JSON: {error}. Text needs its quotes.") from None


async def go_to_kin(main: "MainScreen") -> None:
    """To the original or a fork, at the same step."""
    session = main.session
    assert session.timeline
    timeline, path = session.timeline, session.path

    async def go(run_id: str) -> None:
        session.select_run(RunSelection(run_id, path))

    if len(timeline.related_runs) == 1:
        await go(timeline.related_runs[0])
        return
    choices: list[Choice] = [
        (run_row(run, timeline.relation_of(run.run_id)), partial(go, run.run_id))
        for run in await main.operations.summaries(timeline.related_runs)
    ]
    await offer(main, f"Related to {timeline.run_id[:SHORT]}", "Which run do you want to see?", choices)


def toggle_breakpoint(main: "MainScreen") -> None:
    session = main.session
    graph, node = session.levels[-1].agent, session.box
    if node is None:
        raise WorkbenchError("Select a node first, in the graph or under Steps.")
    if node not in session.breakpoints.in_graph(graph) and not session.snapshot.has_node(graph, node):
        raise WorkbenchError(f"{graph} has no node {node!r} now. Select the agent to see today's graph.")
    is_set = session.breakpoints.toggle(graph, node)
    main.notify(f"New runs and forks {'pause' if is_set else 'no longer pause'} before {node}.", timeout=2)


async def give_output(main: "MainScreen", question: Question) -> None:
    """Answer a breakpoint's request for its node's output. If the last one did not fit, it is there to mend."""
    state = await main.operations.backend.call(lambda bench: bench.inspector.state(question.run_id))
    stem, _, number = question.path.rpartition("#")
    refused = state.steps.get(f"{stem}#{int(number) - 1}")
    text = _result_of(refused) if refused else ""
    await main.app.push_screen(output_dialog(main.operations, question, main.questions.move_on_from, text))


def output_dialog(
    operations: Operations, question: Question, on_answered: Callable[[Question], None], text: str = ""
) -> "Write":
    """For a breakpoint, or its request for an output. Nothing is answered until the text is sent."""
    from workbench.tui.dialogs.write import Write

    is_requested = question.cardinality == "text"

    async def send(typed: str) -> None:
        nonlocal is_requested
        if not typed.strip():
            raise WorkbenchError('Type the output first. For an empty text, type "".')
        if not is_requested:
            await operations.answer(question, BY_HAND)
            is_requested = True
            on_answered(question)
        request = question if question.cardinality == "text" else await _request_after(operations, question)
        await operations.answer(request, typed)
        on_answered(request)

    asked = question.question if is_requested else "Type it as JSON or plain text. The node will not run."
    about = f"{one_line(asked, _QUOTED_CELLS)}\n\nIts input: {one_line(question.context, _QUOTED_CELLS)}"
    return Write(f"Output of {awaited_path(question.path)}", about, text, "Send", send)


async def _request_after(operations: Operations, pause: Question) -> Question:
    """The run asks for the output once it has taken up the answer, which another process may have to do."""
    for _ in range(_POLLS):
        state = await operations.backend.call(lambda bench: bench.inspector.state(pause.run_id))
        for question in state.questions.values():
            if question.path.startswith(f"{pause.path}#"):
                return question
        await asyncio.sleep(_POLL_SECONDS)
    raise WorkbenchError("The run has not asked for the output yet. Send it again in a moment.")
