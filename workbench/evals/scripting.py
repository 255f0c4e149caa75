"""Writes what the models of a run said as a script."""

import contextlib
import re
from collections import defaultdict
from dataclasses import asdict

from workbench.engine.agent.transcript import text_of
from workbench.records.enums import ErrorKind
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.values import JsonObject, as_text, parse_json

_PHRASE, _STRIDE = 60, 20
_PASS = {"output": {"feedback": "", "route": "pass"}}


def script_of(state: RunState, plan: Plan, passing: re.Pattern[str]) -> tuple[JsonObject, list[str]]:
    """The script, and the speakers that gave one message different replies, which a script cannot do.

    `passing` matches what will read differently in another run.
    """
    talks: dict[str, tuple[str, str, list[JsonObject]]] = {}
    unjudged = set()
    for step in state.steps.values():
        if step.kind == "model" and step.status == "done" and step.parent is not None:
            caller = state.steps[step.parent]
            speaker = plan.models[caller.detail.get("speaker", caller.name)]
            name, message, turn = step.name, step.input, _turn(step, speaker.output_schema is not None)
        elif (
            step.kind == "model"
            and step.error
            and step.error.kind in ("model", ErrorKind.HALTED)
            and step.parent is not None
        ):
            caller, name, message = state.steps[step.parent], step.name, step.input
            turn = {"error": step.error.message.removeprefix(f"{name}: ")}
        elif step.kind == "agent" and step.status == "done" and not state.below(step.path):
            # It came from the cache or by hand, so its output stands for its turns.
            caller, name, message = step, step.name, step.input
            turn = {"text" if plan.agents[name].output_schema is None else "output": step.output}
            unjudged |= {f"{name}/judge" for evaluator in plan.agents[name].evaluators if evaluator.judge}
        else:
            continue
        while "continues" in caller.detail:
            caller = state.steps[caller.detail["continues"]]
        talks.setdefault(caller.path, (name, as_text(message), []))[2].append(turn)

    replies: defaultdict[str, dict[str, list[JsonObject]]] = defaultdict(dict)
    unsteady = []
    for name, message, turns in talks.values():
        if _said(replies[name].setdefault(message, turns)) != _said(turns):
            unsteady.append(name)
    script = {name: _cases(by_message, passing) for name, by_message in replies.items()}
    for name in sorted(unjudged):
        script.setdefault(name, []).append({"turns": [_PASS]})
    return script, sorted(set(unsteady))


def _turn(step: Step, structured: bool) -> JsonObject:
    content = step.output["content"]
    text = text_of(content)
    calls = [
        {"tool": block["name"], "input": block["input"] if isinstance(block["input"], dict) else {}}
        for block in content
        if block["type"] == "tool_use"
    ]
    said: JsonObject = {"text": text} if text or not calls else {}
    with contextlib.suppress(ValueError):
        if structured and isinstance(value := parse_json(text), dict):
            said = {"output": value}
    usage = {key: tokens for key, tokens in asdict(step.usage).items() if tokens}
    return said | ({"calls": calls} if calls else {}) | ({"usage": usage} if usage else {})


def _said(turns: list[JsonObject]) -> list[JsonObject]:
    return [turn | {"usage": None} for turn in turns]


def _cases(by_message: dict[str, list[JsonObject]], passing: re.Pattern[str]) -> list[JsonObject]:
    """Longest first, so that a message which holds the whole of another is still told from it."""
    if len(by_message) == 1:
        return [{"turns": turns} for turns in by_message.values()]
    messages = sorted(by_message, key=len, reverse=True)
    return [{"when": _pattern(message, messages, passing), "turns": by_message[message]} for message in messages]


def _pattern(message: str, messages: list[str], passing: re.Pattern[str]) -> str:
    """A phrase that no other message has, so that the case outlives small edits. Failing that, the whole message."""
    lasting = passing.split(message)
    phrases = (part[start : start + _PHRASE] for part in lasting for start in range(0, len(part), _STRIDE))
    for phrase in phrases if len(message) > _PHRASE else ():
        if not any(phrase in other for other in messages if other is not message):
            return _literal(phrase)
    return f"^{'.*'.join(map(_literal, lasting))}$"


def _literal(text: str) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text).replace("\n", r"\n")
