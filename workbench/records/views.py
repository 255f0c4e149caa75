"""Steps and events as the JSON that `show`, `events` and the stream print."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

from workbench.records import events
from workbench.records.events import Event, timestamp
from workbench.records.state import HALTED, ROOT, RunState, Step
from workbench.values import JsonObject

# The rest of a step's detail is the engine's own bookkeeping.
_PUBLIC_DETAIL = ("cached", "copied", "edges", "given", "incomplete", "items", "model", "partial", "retries")


def step_view(state: RunState, step: Step) -> JsonObject:
    detail = step.detail
    view = {
        "path": step.path,
        "parent": step.parent,
        "kind": step.kind,
        "node": step.node,
        "name": step.name,
        "status": state.status_of(step),
        "attempt": step.attempt,
        "input": step.input,
        "output": step.output,
        "error": step.error and step.error.to_dict(),
        "usage": (detail.get("provider_usage") or {}) | asdict(step.usage),
        "cost_micros": step.cost_micros,
        "budget_micros": step.budget_micros,
        "started_at": timestamp(step.started_at),
        "duration_ms": (step.ended_at or state.updated_at) - step.started_at,
    } | {key: detail[key] for key in _PUBLIC_DETAIL if key in detail}
    if asked := detail.get("asked"):
        view |= {key: asked[key] for key in ("token", "question", "options")}
    if (reply := detail.get("reply")) and reply["outcome"] == "answered":
        view |= {"answer": reply["answer"], "answered_by": reply["by"], "answered_at": timestamp(reply["answered_at"])}
    return view


def step_views(state: RunState) -> list[JsonObject]:
    """Every step in starting order. A retried step has a row for each try; its last row holds the whole cost."""
    views = []
    for step in state.steps.values():
        for number, error, ended_at in step.earlier:
            tried = Step(*step[:8], {}, "failed", error=error, ended_at=ended_at, attempt=number)
            views.append(step_view(state, tried))
        views.append(step_view(state, step))
    return views


def item_views(state: RunState) -> list[JsonObject]:
    """How each item of a batch stands. One that has not started, or was cut short, stands as its run does."""
    views = []
    for index in range(len(state.header["input"])):
        step = state.steps.get(f"[{index}]")
        view = {"index": index, "status": state.status, "output": None, "error": None}
        if step is None or (step.error and step.error.kind == HALTED):
            error = state.steps[ROOT].error if ROOT in state.steps else None
        else:
            view |= {"status": state.status_of(step), "output": step.output}
            error = step.error
        views.append(view | {"error": error and error.to_dict()})
    return views


def event_view(state: RunState, event: Event) -> JsonObject:
    """`state` is the run just after the event."""
    head = {"type": event.type, "run_id": event.run_id, "path": event.path, "seq": event.seq, "at": timestamp(event.at)}
    if event.type not in (events.STEP_STARTED, events.STEP_FINISHED):
        return head | event.data
    view = head | step_view(state, state.steps[event.path])
    if event.data.get("will_retry"):
        view |= {key: event.data[key] for key in ("status", "error", "will_retry")}
    return view


def event_views(run_id: str, history: Iterable[Event]) -> Iterator[JsonObject]:
    state = RunState(run_id)
    for event in history:
        state.apply(event)
        yield event_view(state, event)
