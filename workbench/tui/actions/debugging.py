"""The actions on forks and breakpoints. A dialog is imported when it is first opened, to keep the start quick."""

import json
from collections.abc import Awaitable, Callable
from functools import partial

from workbench.api.client import RUN_AGAIN
from workbench.display.formatting import SHORT, count
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.enums import FINISHED, Status, StepKind
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step, node_of_breakpoint
from workbench.tui.actions.asking import Choice, offer
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.render.runs import run_row
from workbench.tui.render.trail import model_text
from workbench.tui.state.breakpoints import awaited_node
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.text import DIM, Part
from workbench.values import Json, parse_json

_QUOTED_CELLS = 280


async def fork(screen: ActionScreen) -> None:
    """Offer the ways to fork the open run at the selected step."""
    session = screen.session
    assert session.timeline
    run = session.timeline.head
    step = _fork_point(session, run)
    about = "A new run on today's files. What does not depend on this step is copied at no cost."
    if breaks := screen.operations.breaks_for(run.header["agent"]):
        about += f" It pauses before {', '.join(breaks)}."
    if asked := step.detail.get("asked"):
        about = f"{one_line(asked['question'], _QUOTED_CELLS)}\n\n{about}"
    await offer(screen, _fork_title(step), about, _fork_choices(screen, run, step))


def _fork_title(step: Step) -> str:
    return f"Fork at {step.path or step.name}"


def _fork_choices(screen: ActionScreen, run: RunState, step: Step) -> list[Choice]:
    asked = step.detail.get("asked")
    start = partial(_start_fork, screen, run, step.path)
    choices = [Choice([Part("Ask it again" if asked else "Run it again")], [], start)]
    if asked and asked["cardinality"] == "single":
        choices += [_answer_choice(step, option, start) for option in asked["options"]]
    else:
        label = Part("Give another answer" if asked else "Give its output by hand")
        choices.append(Choice([label], [], partial(_fork_by_hand, screen, run, step)))

    if "batch" in run.header and run.status in FINISHED:
        failed = [item for item in run.below(ROOT) if item.error]
        if failed:
            label = Part(f"Run the {count(len(failed), 'failed item')} again")
            place = 0 if step.path == ROOT else len(choices)
            choices.insert(place, Choice([label], [], partial(_start_fork, screen, run, None)))
    return choices


def _answer_choice(step: Step, option: str, start: Callable[[object], Awaitable[None]]) -> Choice:
    """An edit of the draft carries over. The same answer keeps its feedback too."""
    before = step.output if isinstance(step.output, dict) else {}
    given = {"answer": option}
    remark = ""
    if before.get("edited"):
        given["value"] = before["value"]
        remark = "with the same edit"
    if option == before.get("answer"):
        given["feedback"] = before.get("feedback", "")
        remark = "as before"
    return Choice([Part("Answer "), Part(option, "bold")], [Part(remark, DIM)], partial(start, given))


async def _start_fork(screen: ActionScreen, run: RunState, at: str | None, output: object = RUN_AGAIN) -> None:
    await screen.operations.fork(run, at, output)
    screen.chat.close()
    screen.show(screen.steps)


async def _fork_by_hand(screen: ActionScreen, run: RunState, step: Step) -> None:
    from workbench.tui.dialogs.write import TextDialog

    old = _result_of(step)
    if isinstance(old, str):
        form = "text"
        text = old
    elif old is None:
        form = "JSON or plain text"
        text = ""
    else:
        form = "JSON"
        text = json.dumps(old, ensure_ascii=False, indent=2)

    async def send(typed: str) -> None:
        await _start_fork(screen, run, step.path, _read_like(old, typed))

    about = f"What should it give instead, as {form}? It will not run."
    await screen.app.push_screen(TextDialog(_fork_title(step), about, text, "Fork", send))


def _fork_point(session: Session, run: RunState) -> Step:
    """Return the selected step as it is now, also in a replay."""
    path = session.path_in_run
    step = None if path is None else run.steps.get(node_of_breakpoint(path) or path)
    if step is None and _waits_at_breakpoint(run, path, session.box):
        key = session.keys["answer"]
        raise WorkbenchError(f"That waits at a breakpoint. To give its output by hand, press {key}, then 3.")
    if step is None or step.status == Status.SKIPPED:
        raise WorkbenchError("That did not run. Fork at a step that did, such as the one that chose the way.")
    return step


def _waits_at_breakpoint(run: RunState, path: str | None, box: str | None) -> bool:
    pauses = [question.path for question in run.questions.values() if node_of_breakpoint(question.path)]
    return any(path in (pause, node_of_breakpoint(pause)) or box == awaited_node(pause) for pause in pauses)


def _result_of(step: Step) -> Json:
    """Return what a step gave, in the form in which a person would give it by hand."""
    if step.kind == StepKind.MODEL:
        _reasoning, text = model_text(step, {})
        return text
    if step.kind == StepKind.COMPACTION:
        return (step.output and step.output["summary"]) or ""
    if asked := step.detail.get("asked"):
        if isinstance(step.output, dict):
            return step.output.get("answer")
        return [] if asked["cardinality"] == "multiple" else ""
    return step.output


def _read_like(old: Json, typed: str) -> Json:
    """Read what was typed in the form of the old output. Text stays text, and bad JSON is never taken for text."""
    if isinstance(old, str):
        return typed
    try:
        return parse_json(typed)
    except ValueError as error:
        if old is None:
            return typed
        raise WorkbenchError(f"That is not valid JSON: {error}. Text needs its quotes.") from None


async def go_to_related(screen: ActionScreen) -> None:
    """Go to the open run's original or to one of its forks, at the same step."""
    session = screen.session
    assert session.timeline
    timeline = session.timeline
    path = session.path

    async def go(run_id: str) -> None:
        session.select_run(RunSelection(run_id, path))

    if len(timeline.related_runs) == 1:
        await go(timeline.related_runs[0])
        return
    choices = [
        Choice(*run_row(run, timeline.relation_of(run.run_id)), partial(go, run.run_id))
        for run in await screen.operations.summaries(timeline.related_runs)
    ]
    await offer(screen, f"Related to {timeline.run_id[:SHORT]}", "Which run do you want to see?", choices)


def toggle_breakpoint(screen: ActionScreen) -> None:
    """Set or clear a breakpoint before the selected node."""
    session = screen.session
    graph = session.levels[-1].agent
    node = session.box
    if node is None:
        raise WorkbenchError("Select a node first, in the graph or under Steps.")
    if node not in session.breakpoints.in_graph(graph) and not session.snapshot.has_node(graph, node):
        raise WorkbenchError(f"{graph} has no node {node!r} now. Select the agent to see today's graph.")
    is_set = session.breakpoints.toggle(graph, node)
    screen.app.notify(f"New runs and forks {'pause' if is_set else 'no longer pause'} before {node}.", timeout=2)


async def give_output(screen: ActionScreen, question: Question) -> None:
    """Answer a breakpoint's request for its node's output. If the last one was refused, it is there to correct."""
    from workbench.tui.dialogs.node_output import output_dialog

    state = await screen.operations.client.state(question.run_id)
    stem, _, number = question.path.rpartition("#")
    refused = state.steps.get(f"{stem}#{int(number) - 1}")
    text = _result_of(refused) if refused else ""
    dialog = output_dialog(screen.operations, question, screen.questions.answerer.leave_breakpoint, text)
    await screen.app.push_screen(dialog)
