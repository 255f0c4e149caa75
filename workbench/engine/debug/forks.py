"""A fork runs from the top like any run. At the door, each step that the fork does not touch is copied instead."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from workbench.engine.debug import overrides
from workbench.engine.failures import Failure
from workbench.engine.scope import Body, Call, Scope
from workbench.records import events
from workbench.records.events import Event
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step, is_within
from workbench.values import Json, JsonObject, compact, digest

# The rest of a step's detail is about how the original got its result.
_KEPT_DETAIL = ("asked", "reply", "notes", "items", "model", "speaker", "alone", "continues", "given", "start_edges")
SKIPPED = {"skipped": True}
_SIDE_BY_SIDE = ("graph", "fanout")
_FROM_EARLIER_OUTPUTS = ("no_output", "max_visits", "tie", "template", "invalid_input")


def original_of(fork_id: str, history: Sequence[Event]) -> RunState:
    """The original as the fork sees it: the fork has a copy of its output folder, so paths lead there."""
    run_id = history[0].run_id
    old, new = f"/output/{run_id}", f"/output/{fork_id}"
    moved = (
        replace(e, data=json.loads(text.replace(old, new))) if old in (text := compact(e.data)) else e for e in history
    )
    return RunState.of(run_id, moved)


async def reuse(scope: Scope, call: Call, body: Body) -> tuple[Scope, Call, Body]:
    if not scope.copying:
        return scope, call, body
    run = scope.run
    assert run.original
    fork = run.state.header["forked_from"]
    old = run.original.steps.get(call.path)
    if fork.get("failed") and old and old.error and call.path != ROOT and (old.parent == ROOT or not old.handled):
        return scope._replace(copying=_has_work_to_keep(run.original, old)), call, body
    if call.path == fork["path"]:
        return scope._replace(copying=False), call, overrides.giving(fork["output"]) if "output" in fork else body
    if is_within(fork["path"], call.path):
        return scope, call, body

    if old is None or (old.kind, old.name) != (call.kind, call.name) or not _follows_copies(scope, call):
        return scope._replace(copying=False), call, body
    # Their input does not hold what their templates read, so they are worked out again, which costs nothing.
    if call.kind in ("value", "fanout") and not old.detail.get("given"):
        return scope, call, body
    settled = old.status == "done" or (old.handled and call.handled)
    if settled and call.path not in run.state.steps and compact(old.input) == compact(call.input):
        return scope, call._replace(retries=0, detail={"copied": True}), partial(_copy, old)
    return scope, call, body


def _has_work_to_keep(original: RunState, failed: Step) -> bool:
    """Not if what had finished led to the failure, as it would again: an agent's turns, or outputs that go nowhere."""
    assert failed.error
    if failed.kind not in _SIDE_BY_SIDE or failed.error.kind in _FROM_EARLIER_OUTPUTS:
        return False
    was_cut_short = failed.status != "failed"
    return was_cut_short or any(step.error and not step.handled for step in original.below(failed.path))


def actions_of(original: RunState, plan: Plan) -> list[list[str]]:
    """The path, tool and digest of the arguments of each action that the run, or any run behind it, may have taken."""
    actions = list(original.header.get("forked_from", {}).get("actions", ()))
    for step in () if original.header.get("stub") else original.steps.values():
        tool = plan.tool(step.name) if step.kind in ("tool", "evaluator") else None
        taken = step.status == "done" and step.output != SKIPPED and step.detail.keys().isdisjoint(("given", "copied"))
        if tool and tool.acts and not tool.idempotent and (taken or any(map(step.detail.get, ("in_flight", "remote")))):
            actions.append([step.path, step.name, digest(step.input)])
    return actions


def earlier_action(scope: Scope) -> str | None:
    """How this call would repeat one that was made before the fork, if it would."""
    step, actions = scope.step, scope.run.state.header.get("forked_from", {}).get("actions", ())
    same_tool = [(path, arguments) for path, name, arguments in actions if name == step.name]
    if same_tool and digest(step.input) in (arguments for _, arguments in same_tool):
        return "with these arguments"
    return "here, with other arguments" if any(path == step.path for path, _ in same_tool) else None


def _follows_copies(scope: Scope, call: Call) -> bool:
    """A step's input does not hold the conversation that led to it, so all of that must be the original's too."""
    state, original = scope.run.state, scope.run.original
    assert original
    continued = (call.detail or {}).get("continues")
    if continued is not None and not state.steps[continued].detail.get("copied"):
        return False
    parent = scope.step
    if parent.kind in _SIDE_BY_SIDE:
        return True
    old_parent = original.steps.get(parent.path)
    if old_parent is None or old_parent.input != parent.input:
        return False
    before = state.below(parent.path)
    before = before[: next((place for place, step in enumerate(before) if step.path == call.path), None)]
    if parent.kind == "agent" and call.kind not in ("model", "evaluator"):  # the calls of a turn are independent
        before = [step for step in before if step.kind == "model"]
    return all(step.detail.get("copied") for step in before)


async def _copy(old: Step, scope: Scope, _input: Json) -> Json:
    log, original = scope.run.log, scope.run.original
    assert original

    def copy_below(path: str) -> None:
        for step in original.below(path):
            heading = {"parent": path, "kind": step.kind.value, "name": step.name, "node": step.node}
            if step.status != "skipped":
                log.append(events.StepStarted, step.path, heading | {"input": step.input, "detail": _detail(step)})
                copy_below(step.path)
            ending: JsonObject = (
                {"error": step.error.to_dict(), "handled": step.handled} if step.error else {"output": step.output}
            )
            edges = {"detail": {"edges": step.detail["edges"]}} if "edges" in step.detail else {}
            finished = heading if step.status == "skipped" else ending | edges
            log.append(events.StepFinished, step.path, finished | {"status": step.status.value})

    scope.note(**_detail(old))
    copy_below(old.path)
    if old.error:
        raise Failure(old.error.kind, old.error.message, status=old.status)
    if old.kind != "model":
        return old.output
    # Its agent goes on with today's prompt, beside which this reasoning may no longer be valid.
    return old.output | {"content": [block for block in old.output["content"] if "thinking" not in block["type"]]}


def _detail(step: Step) -> JsonObject:
    # A prompt that matches no other makes a later visit leave this one's reasoning out.
    prompt = {"prompt": "copied"} if step.kind == "agent" else {}
    return {key: step.detail[key] for key in _KEPT_DETAIL if key in step.detail} | prompt | {"copied": True}
