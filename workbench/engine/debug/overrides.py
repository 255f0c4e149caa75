"""An output that a person gives in place of running a step, at a fork or a breakpoint."""

from functools import partial

from workbench.definitions.schemas import violations
from workbench.engine.agent.verdicts import verdict_of
from workbench.engine.scope import Body, Scope
from workbench.records.plan import Plan
from workbench.values import Json, JsonObject, as_text

TEXT = {"type": "string"}


def shaped(plan: Plan, kind: str, name: str, value: Json) -> Json:
    """The value as a step of that kind would give it. Raises ValueError if it could not have."""
    if kind == "evaluator":
        return verdict_of(value)
    if kind == "question" and not isinstance(value, dict):
        value = {"answer": value}
    if (schema := schema_of(plan, kind, name)) and (wrong := violations(schema, value)):
        raise ValueError(f"It does not fit what {name} gives: {' '.join(wrong)}")
    if kind == "model":
        return {"content": [{"type": "text", "text": as_text(value)}], "stop_reason": "end_turn"}
    return value


def schema_of(plan: Plan, kind: str, name: str) -> JsonObject | None:
    if kind == "value":
        return None
    if kind == "fanout":
        return {"type": ["array", "object"]}
    if agent := plan.agents.get(name):
        return TEXT if agent.output_schema is None and not agent.graph else agent.output_schema
    tool = None if kind == "model" else plan.tool(name)
    return tool.returns if tool else None


def giving(output: Json) -> Body:
    return partial(_give, output)


async def _give(output: Json, scope: Scope, _input: Json) -> Json:
    scope.note(given=True)
    return output
