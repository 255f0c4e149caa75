"""Tells in a sentence what happened at one stop of a replay."""

from workbench.display.formatting import count
from workbench.records import events
from workbench.records.enums import Status, StepKind
from workbench.records.events import Event
from workbench.records.failures import failed_items
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.tui.render.trail import model_text, preview

_RUN_ENDINGS = {
    Status.DONE: "the run is done",
    Status.FAILED: "the run failed",
    Status.PAUSED: "the run waits for a person",
}
_SPOKEN_OF_BY_THEIR_AGENT = (StepKind.MODEL, StepKind.COMPACTION, StepKind.TOOL, StepKind.EVALUATOR)


def caption(state: RunState, event: Event) -> str:
    """Say who did what, such as `sort: the model replied`. `state` is the run just after the event."""
    if isinstance(event, events.RunResumed):
        return "the run goes on"
    if isinstance(event, events.LastEvent):
        return _RUN_ENDINGS.get(state.status, f"the run was {state.status}")
    step = state.steps[event.path]
    return f"{_subject(state, step)}: {_deed(state, step, event)}"


def _subject(state: RunState, step: Step) -> str:
    if _is_call(state, step):
        step = state.steps[step.parent or ROOT]
    return step.path or step.name


def _is_call(state: RunState, step: Step) -> bool:
    """Tell whether a step is something that an agent does, and not a node or an item in its own right."""
    return (
        step.parent is not None
        and step.kind in _SPOKEN_OF_BY_THEIR_AGENT
        and state.steps[step.parent].kind not in (StepKind.GRAPH, StepKind.FANOUT)
    )


def _deed(state: RunState, step: Step, event: Event) -> str:
    match event:
        case events.StepStarted():
            return _start(state, step)
        case events.StepFinished() if event.data.get("will_retry"):
            return f"failed, and will be tried again: {preview(event.data['error']['message'])}"
        case events.Retried():
            return f"the model is asked again: {preview(event.data['message'])}"
        case events.QuestionAsked():
            return f"asks a person: {preview(event.data['question'])}"
        case events.QuestionClosed() if event.data["outcome"] == "answered":
            return f"{event.data['by']} answered {preview(event.data['answer'])}"
        case events.QuestionClosed():
            return f"the question is closed: {event.data['outcome']}"
        case _:
            return _end(state, step)


def _start(state: RunState, step: Step) -> str:
    if step.kind == StepKind.MODEL:
        return "asks the model"
    if step.kind == StepKind.COMPACTION:
        return "shortens the conversation"
    if step.attempt > 1:
        return f"begins try {step.attempt}"
    if "items" in step.detail:
        return f"begins on {count(step.detail['items'], 'item')}"
    verb = f"calls {step.name}" if _is_call(state, step) else "begins"
    return verb if step.input in (None, "", {}) else f"{verb} with {preview(step.input)}"


def _end(state: RunState, step: Step) -> str:
    if step.status == Status.SKIPPED:
        return "is skipped, as no edge led to it"
    who = ""
    if _is_call(state, step):
        who = "the model call " if step.kind == StepKind.MODEL else f"{step.name} "
    if step.error:
        ending = "failed" if step.status == Status.FAILED else f"was {step.status}"
        return f"{who}{ending}{_onward(step)}: {preview(step.error.message)}"
    if step.kind == StepKind.MODEL:
        return _reply(step)
    if step.kind == StepKind.FANOUT:
        failed = len(failed_items(state, step.path))
        return f"ended {count(step.detail.get('items', 0), 'item')}, of which {failed or 'none'} failed{_onward(step)}"
    verb = "gave"
    if step.detail.get("copied") or step.detail.get("cached"):
        verb = "reused"
    if onward := _onward(step):
        return f"is done{onward}. It {verb} {preview(step.output)}"
    return f"{who}{verb} {preview(step.output)}"


def _reply(step: Step) -> str:
    from workbench.records.messages import model_output, tool_calls_of  # The first frame does not need it.

    if calls := tool_calls_of(model_output(step)["content"]):
        return f"the model asks for {', '.join(call['name'] for call in calls)}"
    return f"the model replied {preview(model_text(step, {}).text)}"


def _onward(step: Step) -> str:
    """Say where the run went from a node, and why."""
    fired = [edge for edge in step.detail.get("edges", ()) if edge["fired"]]
    ways = [f"{edge['to']} ({edge['why']})" if "why" in edge else edge["to"] for edge in fired]
    return f", on to {', '.join(ways)}" if ways else ""
