"""Asks a person whether a tool call may be made, and with which arguments."""

import json

from workbench.definitions.models import ApprovalRule, Tool
from workbench.definitions.schemas import violations
from workbench.definitions.servers import is_mcp
from workbench.display.diffs import changed_lines
from workbench.engine.failures import Failure
from workbench.engine.questions import QuestionSpec, ask_in_full
from workbench.engine.scope import Scope
from workbench.engine.tool import mcp
from workbench.errors import ToolError
from workbench.expressions import ExpressionError, parse
from workbench.records.enums import ErrorKind
from workbench.records.payloads import CallData
from workbench.records.steps import Step
from workbench.tools.builtin.calling import preview_call
from workbench.values import JsonObject, compact, to_json

_SETTINGS_SHOWN = ("agent", "command", "method", "root")


def may_ask(scope: Scope, tool: Tool) -> bool:
    """Tell whether a call of the tool may need approval here, depending on its arguments."""
    return bool(tool.approval) or _scope_asks(scope, tool)


async def approved_arguments(scope: Scope, tool: Tool, arguments: JsonObject) -> JsonObject:
    """Return the arguments with which the call may be made. Raises `Failure` if a person denies it."""
    parameters = await mcp.parameters_of(scope, tool) if is_mcp(tool) else tool.parameters
    if not (_scope_asks(scope, tool) or _rule_holds(tool, parameters, arguments)):
        return arguments
    while not scope.step.detail.get("approved"):
        if await _ask_once(scope, tool, parameters, _as_edited(scope, arguments)):
            break
    return _as_edited(scope, arguments)


def shown(arguments: JsonObject) -> str:
    """Write a call's arguments as the context of a question about it."""
    return json.dumps(arguments, ensure_ascii=False, indent=2)


def _scope_asks(scope: Scope, tool: Tool) -> bool:
    return scope.approval == "all" or (scope.approval == "acts" and tool.acts)


def _as_edited(scope: Scope, arguments: JsonObject) -> JsonObject:
    edited = scope.step.detail.get("edited_input")
    return arguments if edited is None else edited


async def _ask_once(scope: Scope, tool: Tool, parameters: JsonObject, proposed: JsonObject) -> bool:
    """Ask about these arguments, and note what came of it. Returns False if someone must be asked again."""
    number = scope.step.detail.get("denials", 0) + 1
    path = scope.child("approval", number)
    if path not in scope.run.state.steps and tool.builtin and (scope.narrowings or scope.subfolder):
        scope.note(walls={"files": to_json(scope.narrowings), "subfolder": scope.subfolder})
    diff = await _diff(scope, tool, proposed)
    to = _addressee(tool, parameters, proposed)
    fixed = _fixed_settings(tool)
    call: CallData = {"purpose": "approval", "tool": tool.name}
    if fixed:
        call["fixed"] = fixed
    if diff:
        call["diff"] = diff
    spec = QuestionSpec(
        question=f"Allow {tool.name} with these arguments?",
        context=shown(proposed | fixed),
        options=("approve", "deny"),
        to=to,
        draft=proposed,
        schema=parameters,
        call=call,
    )
    output = await ask_in_full(scope, path, "approval", spec)
    asking = scope.run.state.steps[path]
    person = _who_answered(scope, asking)
    feedback = output.get("feedback")

    if output["answer"] == "deny":
        scope.note(denials=number)  # so that a resume asks again
        if scope.step.detail.get("edited_input") is not None:
            scope.note(edited_input=None)
        reason = f" Their reason: {feedback}" if feedback else ""
        raise Failure(ErrorKind.DENIED, f"{person} denied this call of {tool.name}. It was not made.{reason}")

    final = proposed
    if output.get("edited"):
        final = output["value"]
        if wrong := violations(parameters, final):  # An answer that was given to a fork fits an older schema.
            raise Failure(ErrorKind.TOOL, f"The edited arguments do not fit {tool.name}: {' '.join(wrong)}")
        scope.note(edited_input=final)
    # An edit can take a call into someone else's charge, as when it raises a refund past a manager's threshold.
    needs_another = _addressee(tool, parameters, final) not in (None, _put_to(scope, asking) or to)
    if needs_another or await _file_has_changed(scope, tool, proposed, asking):
        scope.note(denials=number)
        return False
    if remarks := _remarks(scope, person, feedback):
        scope.note(approved=True, approval_remarks=remarks)
    elif diff:
        scope.note(approved=True)
    return True


def _rule_holds(tool: Tool, parameters: JsonObject, arguments: JsonObject) -> bool:
    """Tell whether the tool's own `approval` asks about these arguments. When in doubt, it does."""
    rule = tool.approval
    if not isinstance(rule, ApprovalRule):
        return rule
    # A tool may convert what the condition would misjudge, such as "900" for a number.
    if rule.when is None or violations(parameters, arguments):
        return True
    try:
        return parse(rule.when).holds_strictly({"input": arguments})
    except ExpressionError:
        return True


def _addressee(tool: Tool, parameters: JsonObject, arguments: JsonObject) -> str | None:
    if isinstance(tool.approval, ApprovalRule) and _rule_holds(tool, parameters, arguments):
        return tool.approval.to
    return None


def _put_to(scope: Scope, asking: Step) -> str | None:
    """A fork is given the answer to the original's question, which older definitions may have put to someone else."""
    original = scope.run.original
    old = original.steps.get(asking.path) if original and asking.detail.get("given") else None
    asked = old.detail.get("asked") if old else None
    return asked["to"] if asked else None


def _fixed_settings(tool: Tool) -> JsonObject:
    if tool.builtin:
        return {key: value for key, value in tool.config.items() if key in _SETTINGS_SHOWN and value}
    # Only the names are listed. The values may be secrets, and the question may go out over HTTP.
    return dict.fromkeys(tool.config, "(fixed by its definition)")


async def _diff(scope: Scope, tool: Tool, arguments: JsonObject) -> str:
    """A call that would be refused has no diff. It is still asked about, as the person may mend its arguments."""
    try:
        return await preview_call(tool, arguments, scope.path_policy) or ""
    except ToolError:
        return ""


async def _file_has_changed(scope: Scope, tool: Tool, proposed: JsonObject, asking: Step) -> bool:
    """Tell whether the call would now add or remove other lines than the person was shown."""
    asked = asking.detail.get("asked")
    if not asked or "call" not in asked:
        return False
    today = await _diff(scope, tool, proposed)
    return bool(today) and changed_lines(today) != changed_lines(asked["call"].get("diff", ""))


def _who_answered(scope: Scope, asking: Step) -> str:
    reply = asking.detail.get("reply")
    return reply["by"] if reply else scope.run.person  # An answer that was given to a fork has no reply.


def _remarks(scope: Scope, person: str, feedback: str | None) -> str:
    """Return what the model that made the call is told before its result."""
    lines = []
    if (edited := scope.step.detail.get("edited_input")) is not None:
        lines.append(f"A person changed the arguments. The call was made with these, not yours: {compact(edited)}")
    if feedback:
        lines.append(f"{person} approved the call, and said: {feedback}")
    return "\n".join(lines)
