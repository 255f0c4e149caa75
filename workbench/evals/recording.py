"""Turns a past run into a task and its script."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import count, islice
from pathlib import Path

from workbench.api.workbench import Workbench
from workbench.definitions.exam_files import EXAMS
from workbench.definitions.parsing.yaml_writing import as_yaml
from workbench.display.formatting import SHORT
from workbench.errors import Conflict, WorkbenchError
from workbench.evals.expectations import Readable, names_of
from workbench.evals.scripting import script_of
from workbench.records.enums import ErrorKind
from workbench.records.plan import Plan
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.values import MICROS_PER_DOLLAR, Json, JsonObject, compact

_MOST_VALUES = 40


@dataclass(frozen=True)
class Recording:
    name: str
    exam: str
    script: str | None
    """None if the run has no models."""
    warnings: list[str]

    def to_dict(self) -> JsonObject:
        return asdict(self)


async def record_exam(bench: Workbench, run: str) -> Recording:
    """The files go beside the agent's own, under a name that is not taken."""
    state, result = await bench.inspector.state(run), await bench.result(run)
    await (await bench.inspector.history()).sound_events(state.run_id)  # refuses a record that was altered
    plan, catalog = await bench.inspector.plan(state), await bench.inspector.catalog()
    _require_repeatable(state, plan)
    catalog.reach(result.agent)  # refuses an agent that is gone

    places = [re.escape(str(folder)) + r"\S*" for folder in (bench.inspector.home, catalog.folder)]
    passing = re.compile("|".join([*places, "[0-9a-f]{16,}", result.started_at[:10]]))
    script, unsteady = script_of(state, plan, passing)
    folder = catalog.files[result.agent].parent if result.agent in catalog.agents else catalog.folder
    stem = re.sub(r"[^\w-]+", "-", result.agent)[:100] + f"-{result.run_id[:SHORT]}"
    name, exam_file, script_file = _free_files(folder, stem)

    task: JsonObject = {"name": name, "agent": result.agent, "input": result.input}
    if plan.models:
        task["script"] = f"../scripts/{script_file.name}"
    people = catalog.settings.people
    if result.person in people if people else result.person != bench.person:
        task["person"] = result.person
    if result.status == "stopped" and state.header["budget_micros"] is not None:
        task["budget"] = state.header["budget_micros"] / MICROS_PER_DOLLAR
    asked = [step for step in state.steps.values() if step.kind == "question" and not step.is_breakpoint]
    if answers := {step.path: step.output["answer"] for step in asked if step.status == "done"}:
        task["answers"] = answers
    readable = Readable(catalog, result.agent)
    task["expect"] = [line for line in _expectations(result, state, plan, passing) if not readable.fault_in(line)]

    _write({script_file: script, exam_file: [task]} if plan.models else {exam_file: [task]})
    written = str(script_file) if plan.models else None
    return Recording(name, str(exam_file), written, list(_warnings(state, plan, unsteady)))


def _require_repeatable(state: RunState, plan: Plan) -> None:
    if state.status not in ("done", "failed", "stopped", "paused") or ROOT not in state.steps:
        raise Conflict(
            f"Run {state.run_id} is {state.status}, which a task cannot repeat. Use one that ended or paused."
        )
    if state.steps[ROOT].kind == "fanout":
        raise WorkbenchError(f"Run {state.run_id} is a batch. Run the item alone, and make the exam from that run.")
    for step in state.steps.values():
        if step.is_breakpoint and not step.finished:
            raise Conflict(f"Run {state.run_id} waits at a breakpoint, and a task has none. Let it go on first.")
        if step.kind == "question" and step.name == "recovery":
            raise WorkbenchError(
                f"In run {state.run_id} a person decided whether {step.parent or 'its tool'} should act. A task would "
                "act without asking. Use a run in which that was not in doubt."
            )
        unrecorded = step.status == "done" and step.kind in ("graph", "fanout") and not state.below(step.path)
        if unrecorded and step.detail.get("items") != 0 and plan.models_below(step.name):
            raise WorkbenchError(
                f"In run {state.run_id}, {step.path or step.name} came from the cache or was given by hand, so what "
                "its models would say is not in the record. Use a run in which it really ran."
            )


def _free_files(folder: Path, stem: str) -> tuple[str, Path, Path]:
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    choices = ((name, folder / EXAMS / f"{name}.yaml", folder / "scripts" / f"{name}.yaml") for name in names)
    return next((name, exam, script) for name, exam, script in choices if not (exam.exists() or script.exists()))


def _write(files: dict[Path, Json]) -> None:
    try:
        for path in files:
            path.parent.mkdir(exist_ok=True)
        for path, data in files.items():
            with path.open("x", encoding="utf-8") as file:
                file.write(as_yaml(data))
    except OSError as error:
        raise WorkbenchError(f"Cannot write {error.filename or path}: {error.strerror}.") from None


def _expectations(result: Result, state: RunState, plan: Plan, passing: re.Pattern[str]) -> Iterator[str]:
    yield f"status == {_literal(result.status)}"
    nodes = names_of(result, state)["nodes"]
    if result.error:
        yield f"error.kind == {_literal(result.error.kind)}"
        # How far other branches had got is a matter of timing.
        failed = [
            s.node
            for s in state.below(ROOT)
            if s.node and s.error and s.error.kind != ErrorKind.HALTED and not s.handled
        ]
        certain = {each for node in failed for each in (node, *plan.topologies[result.agent].ancestors(node))}
        nodes = {node: seen for node, seen in nodes.items() if node in certain or not failed}
    for node, seen in nodes.items():
        yield f"{_member('nodes', node)}.status == {_literal(seen['status'])}"
    if result.status == "done":
        yield from islice((line for line in _values("output", result.output) if not passing.search(line)), _MOST_VALUES)


def _values(source: str, value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _values(_member(source, key), item)
    elif isinstance(value, list):
        yield f"{source}.length == {len(value)}"
        for index, item in enumerate(value):
            yield from _values(f"{source}[{index}]", item)
    else:
        yield f"{source} == {_literal(value)}"


def _member(source: str, key: str) -> str:
    return f"{source}.{key}" if re.fullmatch(r"[A-Za-z_]\w*(-\w+)*", key, re.ASCII) else f"{source}[{_literal(key)}]"


def _literal(value: Json) -> str:
    if not isinstance(value, str):
        return compact(value)
    escaped = re.sub(r"[\\']", r"\\\g<0>", value).replace("\n", r"\n")
    return "'" + re.sub(r"[\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", escaped) + "'"


def _warnings(state: RunState, plan: Plan, unsteady: list[str]) -> Iterator[str]:
    calls = [step for step in state.steps.values() if step.kind in ("tool", "evaluator") and step.status != "skipped"]
    tools = [(step, tool) for step in calls if (tool := plan.tool(step.name))]
    acting = sorted({step.name for step, tool in tools if tool.acts})
    yield "Only the models are scripted: tools really run each time." + (
        f" These act: {', '.join(acting)}." if acting else ""
    )
    recalled = any(step.output for step, tool in tools if tool.implementation == "recall")
    if recalled or any(step.detail.get("notes") for step in state.steps.values()):
        yield "This run recalled notes. A task starts with none, so it may go another way."
    if plan.stub:
        yield "This run was stubbed, so it called no tool that acts. The task calls them, and may go another way."
    scripted = ("agent", "model", "question")
    if given := [step.path for step in state.steps.values() if step.detail.get("given") and step.kind not in scripted]:
        yield f"The output of {', '.join(given)} was given by hand. In the task it runs, and may give another."
    for name in unsteady:
        yield f"{name} gave one message different replies. The script has only the first, so the task may fail."
