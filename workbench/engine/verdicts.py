"""What a judge answers, and how any evaluator's result is read."""

from workbench.values import Json, JsonObject, as_text

VERDICT: JsonObject = {
    "type": "object",
    "properties": {"feedback": {"type": "string"}, "route": {"type": "string", "enum": ["pass", "fail"]}},
    "required": ["feedback", "route"],
}


def verdict_of(result: Json) -> JsonObject:
    label = result.get("route") if isinstance(result, dict) else result
    passed = result is None or result is True or (isinstance(label, str) and label.strip() in ("pass", "ok"))
    feedback = result.get("feedback") if isinstance(result, dict) else None
    if feedback is None and not passed:
        feedback = "The answer did not pass a check." if result is False else result
    return {"passed": passed, "feedback": None if feedback is None else as_text(feedback)}
