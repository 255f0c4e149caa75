"""One-line accounts of runs and steps, shared by live progress, `show` and `replay`."""

from workbench.display.formatting import GLYPHS, SHORT, count, duration, money
from workbench.display.text import one_line
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.values import JsonObject


def summary(result: Result, state: RunState) -> str:
    steps = sum(step.status != "skipped" for step in state.steps.values())
    parts = [f"{GLYPHS[result.status]} {result.status}", result.run_id[:SHORT], count(steps, "step")]
    parts += [duration(result.duration_ms), count(result.usage.total, "token"), money(result.cost_micros)]
    if (budget := state.header["budget_micros"]) is not None:
        parts[-1] += f" of {money(budget)}"
    return " · ".join([*parts, "scripted"] if result.scripted else parts)


def figures(step: JsonObject) -> str:
    """A step's time and cost, as far as it has them."""
    if step["status"] == "skipped":
        return ""
    parts = [duration(step["duration_ms"])]
    if step["cost_micros"] != 0 or step["budget_micros"] is not None:
        parts.append(money(step["cost_micros"]))
    if step["budget_micros"] is not None:
        parts[-1] += f" of {money(step['budget_micros'])}"
    return " ".join([*parts, *(how for how in ("cached", "copied", "given") if step.get(how))])


def outcome(step: JsonObject, width: int) -> str:
    """What came of a step."""
    if step["error"]:
        return one_line(step["error"]["message"], width)
    if step["status"] == "paused" and "question" in step:
        return one_line(step["question"], width)
    if step["status"] != "done":
        return str(step["status"])
    if "answered_by" in step:
        return one_line(f"{step['answered_by']}: {one_line(step['answer'], width)}", width)
    if step["kind"] == "model":
        blocks = step["output"]["content"]
        calls = [block["name"] for block in blocks if block["type"] == "tool_use"]
        return one_line(f"calls {', '.join(calls)}" if calls else "".join(b.get("text", "") for b in blocks), width)
    if step["kind"] == "evaluator":
        verdict = step["output"]
        passed = "passed" if verdict.get("sampled", True) else "not sampled"
        return passed if verdict["passed"] else one_line(f"rejected: {verdict['feedback']}", width)
    return one_line(step["output"], width)


def decisions(step: JsonObject) -> list[str]:
    """Why each of its edges that is not plain fired or not."""
    return [
        f"{'→' if edge['fired'] else GLYPHS['skipped']} {edge['to']}: {edge['why']}"
        for edge in step.get("edges", ())
        if "why" in edge
    ]
