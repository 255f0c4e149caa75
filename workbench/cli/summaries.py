"""One-line accounts of runs and steps, shared by live progress, `show` and `replay`."""

from workbench.display.compaction import compaction_reason, compaction_summary
from workbench.display.diffs import diff_colour
from workbench.display.formatting import GLYPHS, SHORT, count, duration, money
from workbench.display.questions import edit_diff
from workbench.display.text import one_line
from workbench.records.enums import Status, StepKind
from workbench.records.failures import failed_items
from workbench.records.messages import ModelOutput, text_of, tool_calls_of
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.views import StepView


def status_text(result: Result) -> str:
    """Write a run's status with its glyph."""
    return f"{GLYPHS[result.status]} {'queued' if result.queued else result.status}"


def run_summary(result: Result, state: RunState) -> str:
    """Sum up a run: its status, id, size, time, tokens and cost."""
    if "batch" in state.header:
        size = count(len(state.header["input"]), "item")
    else:
        size = count(sum(step.status != Status.SKIPPED for step in state.steps.values()), "step")
    parts = [
        status_text(result),
        result.run_id[:SHORT],
        size,
        duration(result.duration_ms),
        count(result.usage.total, "token"),
        _spending(result.cost_micros, state.header["budget_micros"]),
    ]
    if failed := failed_items(state):
        parts.append(f"{count(len(failed), 'item')} failed")
    if result.scripted:
        parts.append("scripted")
    return " · ".join(parts)


def time_and_cost(step: StepView) -> str:
    """Say how long a step took and what it cost, and whether its output came from elsewhere."""
    if Status(step["status"]) == Status.SKIPPED:
        return ""
    parts = [duration(step["duration_ms"])]
    if step["cost_micros"] != 0 or step["budget_micros"] is not None:
        parts.append(_spending(step["cost_micros"], step["budget_micros"]))
    parts += [source for source in ("cached", "copied", "given") if step.get(source)]
    return " ".join(parts)


def outcome(step: StepView, width: int) -> str:
    """Say what came of a step, in at most `width` cells."""
    status = Status(step["status"])
    kind = StepKind(step["kind"])
    if step["error"]:
        return one_line(step["error"]["message"], width)
    if status == Status.PAUSED and "question" in step:
        return one_line(step["question"], width)
    if "waiting" in step:
        return one_line(f"waiting: {step['waiting']}", width)
    if status != Status.DONE:
        return status.value
    if "answered_by" in step:
        edited = " (edited)" if "value" in step else ""
        return one_line(f"{step['answered_by']}: {one_line(step['answer'], width)}{edited}", width)
    if kind == StepKind.MODEL:
        reply: ModelOutput = step["output"]
        if calls := tool_calls_of(reply["content"]):
            return one_line(f"calls {', '.join(call['name'] for call in calls)}", width)
        return one_line(text_of(reply["content"]), width)
    if kind == StepKind.COMPACTION:
        return one_line(f"{compaction_summary(step['input'])}, at {compaction_reason(step['input'])}", width)
    if kind == StepKind.EVALUATOR:
        verdict = step["output"]
        if not verdict["passed"]:
            return one_line(f"rejected: {verdict['feedback']}", width)
        return "passed" if verdict.get("sampled", True) else "not sampled"
    return one_line(step["output"], width)


def review_lines(step: StepView) -> list[tuple[str, str]]:
    """Give a person's feedback, and their edit as a diff, as lines with their colours."""
    lines = []
    if "feedback" in step:
        lines += [(line, "") for line in f"feedback: {step['feedback']}".splitlines()]
    if "value" in step:
        diff = edit_diff(step.get("draft"), step["value"])
        lines += [(line, diff_colour(line)) for line in diff.splitlines()]
    return lines


def edge_decisions(step: StepView) -> list[str]:
    """Say why each of a node's edges fired or did not. Plain edges, which have no reason, are left out."""
    lines = []
    for edge in step.get("edges", ()):
        if "why" in edge:
            glyph = "→" if edge["fired"] else GLYPHS[Status.SKIPPED]
            lines.append(f"{glyph} {edge['to']}: {edge['why']}")
    return lines


def _spending(cost_micros: int | None, budget_micros: int | None) -> str:
    if budget_micros is None:
        return money(cost_micros)
    return f"{money(cost_micros)} of {money(budget_micros)}"
