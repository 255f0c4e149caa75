"""What a judge answers, and how any evaluator's result is read."""

from workbench.definitions.graph.routing import labels_of
from workbench.values import Json, JsonObject, as_text

VERDICT: JsonObject = {
    "type": "object",
    "properties": {"feedback": {"type": "string"}, "route": {"type": "string", "enum": ["pass", "fail"]}},
    "required": ["feedback", "route"],
}
"""The output schema of a judge."""


def verdict_of(result: Json) -> JsonObject:
    """Read what a check or a judge returned as `passed` and `feedback`. None, true, `pass` and `ok` pass."""
    passed = result is None or result is True or not {"pass", "ok"}.isdisjoint(labels_of(result, "route"))
    feedback = result.get("feedback") if isinstance(result, dict) else None
    if feedback is None and not passed:
        feedback = "The answer did not pass a check." if result is False else result
    return {"passed": passed, "feedback": None if feedback is None else as_text(feedback)}
