"""An output that a person gives in place of running a step, at a fork or a breakpoint."""

from workbench.definitions.schemas import violations
from workbench.engine.agent.verdicts import verdict_of
from workbench.engine.scope import Body, Scope
from workbench.records.enums import StepKind
from workbench.records.plan import Plan
from workbench.values import Json, JsonObject, as_text

TEXT = {"type": "string"}


def as_step_output(plan: Plan, kind: StepKind, name: str, value: Json) -> Json:
    """Return the value in the form in which a step of that kind gives it. Raises ValueError if it could not have."""
    if kind == StepKind.EVALUATOR:
        return verdict_of(value)
    if kind == StepKind.COMPACTION:
        summary = value.get("summary") if isinstance(value, dict) else value
        if not isinstance(summary, str) or not summary.strip():
            raise ValueError("Give the summary as text.")
        return {"summary": summary}
    if kind == StepKind.QUESTION and not isinstance(value, dict):
        value = {"answer": value}
    schema = schema_of(plan, kind, name)
    if schema and (wrong := violations(schema, value)):
        raise ValueError(f"It does not fit what {name} gives: {' '.join(wrong)}")
    if kind == StepKind.MODEL:
        return {"content": [{"type": "text", "text": as_text(value)}], "stop_reason": "end_turn"}
    return value


def schema_of(plan: Plan, kind: StepKind, name: str) -> JsonObject | None:
    """Return the schema that the output of such a step must fit, or None if anything will do."""
    if kind == StepKind.VALUE:
        return None
    if kind == StepKind.FANOUT:
        return {"type": ["array", "object"]}
    if agent := plan.agents.get(name):
        if agent.output_schema is None and not agent.graph:
            return TEXT
        return agent.output_schema
    if kind == StepKind.MODEL:
        return None
    tool = plan.tool(name)
    return tool.returns if tool else None


def giving(output: Json) -> Body:
    """Return a body that gives this output, and records that a person gave it."""

    async def give(scope: Scope, _input: Json) -> Json:
        scope.note(given=True)
        return output

    return give
