"""Writes what the models of a run said, and what its tools that act gave, as a script."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.messages import model_output, text_of, tool_calls_of
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.values import JsonObject, as_text, parse_json

_PHRASE_LENGTH = 60
_PHRASE_STRIDE = 20
_NOT_CALLED = {"error": "The recorded run did not call this tool. Give it an `output` in the script."}
_PASS = {"output": {"feedback": "", "route": "pass"}}


class _Reply(NamedTuple):
    """One turn of a script, and the step of the agent, judge or interviewer that it answers."""

    caller: Step
    turn: JsonObject


@dataclass
class _Conversation:
    """The turns that followed one opening message. It becomes a case of the script."""

    name: str
    message: str
    turns: list[JsonObject] = field(default_factory=list)


def script_of(state: RunState, plan: Plan, volatile: re.Pattern[str]) -> tuple[JsonObject, list[str]]:
    """Return a run's script, and the names that gave one message different replies, which a script cannot do.

    `volatile` matches what will read differently in another run.
    """
    turns_by_name: defaultdict[str, dict[str, list[JsonObject]]] = defaultdict(dict)
    inconsistent = set()
    for conversation in _conversations(state, plan):
        first = turns_by_name[conversation.name].setdefault(conversation.message, conversation.turns)
        if _without_usage(first) != _without_usage(conversation.turns):
            inconsistent.add(conversation.name)
    script = {name: _cases(by_message, volatile) for name, by_message in turns_by_name.items()}
    for name in _judges_not_asked(state, plan):
        script.setdefault(name, []).append({"turns": [_PASS]})
    return script | _acting_tools(state, plan, volatile), sorted(inconsistent)


def _acting_tools(state: RunState, plan: Plan, volatile: re.Pattern[str]) -> JsonObject:
    """Stand in for every tool that acts, also where the run did not call it: a changed graph may."""
    turns: defaultdict[str, defaultdict[str, list[JsonObject]]] = defaultdict(lambda: defaultdict(list))
    for step in state.steps.values():
        calls_a_tool = step.kind in (StepKind.TOOL, StepKind.EVALUATOR) and "speaker" not in step.detail
        tool = plan.tool(step.name) if calls_a_tool else None
        if tool and tool.acts and tool.name not in plan.models and (results := _results_of(step)):
            # A check's step has the answer as its input, and not the arguments that a case is matched against.
            turns[step.name][as_text(step.input) if step.kind == StepKind.TOOL else ""] += results
    script = {name: _tool_cases(by_arguments, volatile) for name, by_arguments in turns.items()}
    for name, tool in plan.tools.items():
        if tool.acts and name not in plan.models:
            script.setdefault(name, [{"turns": [_NOT_CALLED]}])
    return script


def _tool_cases(by_arguments: dict[str, list[JsonObject]], volatile: re.Pattern[str]) -> list[JsonObject]:
    """Write a case for each call. The last has no `when`, so that a call with reworded arguments has a result too."""
    cases = _cases(by_arguments, volatile)
    return [*cases[:-1], {"turns": cases[-1]["turns"]}]


def _results_of(step: Step) -> list[JsonObject]:
    """Return a turn for each try of a tool's step that reached the tool."""
    errors = [attempt.error for attempt in step.earlier]
    if step.error:
        errors.append(step.error)
    turns: list[JsonObject] = [
        {"error": error.message.removeprefix(f"{step.name}: ")}
        for error in errors
        if error.kind in (ErrorKind.TOOL, ErrorKind.TIMEOUT)
    ]
    if step.status != Status.DONE:
        return turns
    if step.kind == StepKind.EVALUATOR:
        route = "pass" if step.output["passed"] else "fail"
        return [*turns, {"output": {"route": route, "feedback": step.output["feedback"]}}]
    return [*turns, {"output": step.output}]


def _conversations(state: RunState, plan: Plan) -> list[_Conversation]:
    """Group the run's replies. The later visits of a node go on with the conversation of its first."""
    by_path: dict[str, _Conversation] = {}
    for step in state.steps.values():
        reply = _reply_of(step, state, plan)
        if reply is None:
            continue
        first_visit = reply.caller
        while "continues" in first_visit.detail:
            first_visit = state.steps[first_visit.detail["continues"]]
        if first_visit.path not in by_path:
            # If the first call was refused as too long, it has the message, and the call that replied has none.
            calls = (call for call in state.below(reply.caller.path) if call.kind == StepKind.MODEL)
            by_path[first_visit.path] = _Conversation(step.name, as_text(next(calls, step).input))
        by_path[first_visit.path].turns.append(reply.turn)
    return list(by_path.values())


def _reply_of(step: Step, state: RunState, plan: Plan) -> _Reply | None:
    """Return the turn that repeats this step, if it needs one."""
    if _answered_without_model(step, state):
        # Its output stands for its turns.
        key = "text" if plan.agents[step.name].output_schema is None else "output"
        return _Reply(step, {key: step.output})
    if step.kind != StepKind.MODEL or step.parent is None:
        return None
    caller = state.steps[step.parent]
    if step.status == Status.DONE:
        config = plan.models[caller.detail.get("speaker", caller.name)]
        return _Reply(caller, _turn(step, structured=config.output_schema is not None))
    if step.error and not step.handled and step.error.kind in (ErrorKind.MODEL, ErrorKind.CONTEXT, ErrorKind.HALTED):
        return _Reply(caller, {"error": step.error.message.removeprefix(f"{step.name}: ")})
    return None


def _answered_without_model(step: Step, state: RunState) -> bool:
    """Tell whether this is an agent whose output came from the cache or from a person."""
    return step.kind == StepKind.AGENT and step.status == Status.DONE and not state.below(step.path)


def _judges_not_asked(state: RunState, plan: Plan) -> list[str]:
    """Return the judges that had nothing to judge in this run but will be asked in the task."""
    agents = {step.name for step in state.steps.values() if _answered_without_model(step, state)}
    return sorted(f"{name}/judge" for name in agents if any(each.judge for each in plan.agents[name].evaluators))


def _turn(step: Step, *, structured: bool) -> JsonObject:
    """Write a model's reply as a turn. With `structured`, a JSON object is written as one, and not as text."""
    content = model_output(step)["content"]
    text = text_of(content)
    calls = [
        {"tool": call["name"], "input": call["input"] if isinstance(call["input"], dict) else {}}
        for call in tool_calls_of(content)
    ]
    turn: JsonObject = {}
    if structured and (output := _json_object(text)) is not None:
        turn["output"] = output
    elif text or not calls:
        turn["text"] = text
    if calls:
        turn["calls"] = calls
    if usage := {key: tokens for key, tokens in step.usage.to_dict().items() if tokens}:
        turn["usage"] = usage
    return turn


def _json_object(text: str) -> JsonObject | None:
    try:
        value = parse_json(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _without_usage(turns: list[JsonObject]) -> list[JsonObject]:
    return [turn | {"usage": None} for turn in turns]


def _cases(by_message: dict[str, list[JsonObject]], volatile: re.Pattern[str]) -> list[JsonObject]:
    """Write a case for each message. The longest comes first, so one that holds the whole of another is told apart."""
    if len(by_message) == 1:
        return [{"turns": turns} for turns in by_message.values()]
    messages = sorted(by_message, key=len, reverse=True)
    return [{"when": _pattern(message, messages, volatile), "turns": by_message[message]} for message in messages]


def _pattern(message: str, messages: list[str], volatile: re.Pattern[str]) -> str:
    """Return a pattern that tells one message from the rest.

    It is a phrase that no other has, so that the case outlives small edits. Failing that, it is the whole message.
    """
    stable_parts = volatile.split(message)
    if len(message) > _PHRASE_LENGTH:
        for part in stable_parts:
            for start in range(0, len(part), _PHRASE_STRIDE):
                phrase = part[start : start + _PHRASE_LENGTH]
                if not any(phrase in other for other in messages if other is not message):
                    return _literal(phrase)
    return f"^{'.*'.join(map(_literal, stable_parts))}$"


def _literal(text: str) -> str:
    """Escape text for a pattern. Unlike `re.escape` it leaves spaces alone, so that people can read the result."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text).replace("\n", r"\n")
