"""Turns a past run into a task and its script."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from workbench.api.client import LocalClient
from workbench.api.fetching import fetch
from workbench.definitions.builtins import RECALL, builtin_of
from workbench.definitions.catalog import Catalog
from workbench.definitions.exam_files import EXAMS
from workbench.definitions.parsing.yaml_writing import as_yaml
from workbench.display.formatting import SHORT
from workbench.errors import Conflict, WorkbenchError
from workbench.evals.expectations import ExpectationChecker, names_of
from workbench.evals.scripting import script_of
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.plan import Plan
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.values import MICROS_PER_DOLLAR, Json, JsonObject, compact

_MOST_VALUES = 40
_REPEATABLE = (Status.DONE, Status.FAILED, Status.STOPPED, Status.PAUSED)
_SCRIPTABLE = (StepKind.AGENT, StepKind.MODEL, StepKind.QUESTION)
"""The steps whose output a task can dictate, by its script or its answers."""


@dataclass(frozen=True)
class Recording:
    """The name of a task that was made from a run, and the files that were written for it."""

    name: str
    exam: str
    script: str | None
    """None if the run has no models, and no tools that act."""
    warnings: list[str]

    def to_dict(self) -> JsonObject:
        """Return the recording as JSON."""
        return asdict(self)


async def record_exam(bench: LocalClient, run: str) -> Recording:
    """Write a task that repeats a run, and its script. They go beside the agent's file, under a name that is free."""
    state = await bench.state(run)
    result = await bench.result(state.run_id)
    await bench.journal(state.run_id, verified=True)  # This refuses a record that was altered.
    plan = await bench.plan(state.run_id)
    catalog = await bench.catalog()
    _require_repeatable(state, plan)
    catalog.reach(result.agent)  # This refuses an agent that is gone.

    volatile = _volatile_text(result, [bench.home, catalog.folder])
    script, inconsistent = script_of(state, plan, volatile)
    folder = catalog.files[result.agent].parent if result.agent in catalog.agents else catalog.folder
    stem = re.sub(r"[^\w-]+", "-", result.agent)[:100] + f"-{result.run_id[:SHORT]}"
    name, exam_file, script_file = _free_files(folder, stem)

    task: JsonObject = {"name": name, "agent": result.agent, "input": result.input}
    attached = [file for file in await bench.files(state.run_id) if file["origin"] == "attached"]
    if attached:
        task["attach"] = [f"../data/{exam_file.stem}/{file['path']}" for file in attached]
    files: dict[Path, Json] = {}
    if script or plan.models:
        task["script"] = f"../scripts/{script_file.name}"
        files[script_file] = script
    if _needs_person(result.person, catalog, bench.person):
        task["person"] = result.person
    if result.status == Status.STOPPED and state.header["budget_micros"] is not None:
        task["budget"] = state.header["budget_micros"] / MICROS_PER_DOLLAR
    if answers := _answers(state):
        task["answers"] = answers
    checker = ExpectationChecker(catalog, result.agent)
    task["expect"] = [line for line in _expectations(result, state, plan, volatile) if not checker.fault_in(line)]
    files[exam_file] = [task]

    await fetch(bench, state.run_id, attached, folder / "data" / exam_file.stem)
    _create(files)
    return Recording(
        name=name,
        exam=str(exam_file),
        script=str(script_file) if script_file in files else None,
        warnings=list(_warnings(state, plan, inconsistent)),
    )


def _volatile_text(result: Result, folders: list[Path]) -> re.Pattern[str]:
    """Return a pattern for what will read differently in another run: paths in these folders, ids, and the date."""
    paths = [re.escape(str(folder)) + r"\S*" for folder in folders]
    return re.compile("|".join([*paths, "[0-9a-f]{16,}", result.started_at[:10]]))


def _needs_person(person: str, catalog: Catalog, recorder: str) -> bool:
    """Tell whether the task should name the run's person. Where people are listed, it can name only one of them."""
    if catalog.settings.people:
        return person in catalog.settings.people
    return person != recorder


def _answers(state: RunState) -> JsonObject:
    return {
        step.path: _as_written(step.output)
        for step in state.steps.values()
        if step.kind == StepKind.QUESTION and step.status == Status.DONE and not step.is_breakpoint
    }


def _as_written(output: JsonObject) -> Json:
    """Return a question's output as a task gives it: the bare answer, unless there was an edit or feedback."""
    said: JsonObject = {key: output[key] for key in ("answer", "feedback") if key in output}
    if output.get("edited"):
        said["value"] = output["value"]
    return said if len(said) > 1 else said["answer"]


def _require_repeatable(state: RunState, plan: Plan) -> None:
    if state.status not in _REPEATABLE or ROOT not in state.steps:
        raise Conflict(
            f"Run {state.run_id} is {state.status}, which a task cannot repeat. Use one that ended or paused."
        )
    if state.steps[ROOT].kind == StepKind.FANOUT:
        raise WorkbenchError(f"Run {state.run_id} is a batch. Run the item alone, and make the exam from that run.")
    for step in state.steps.values():
        if step.is_breakpoint and not step.finished:
            raise Conflict(f"Run {state.run_id} waits at a breakpoint, and a task has none. Let it go on first.")
        if step.kind == StepKind.QUESTION and step.name == "recovery":
            raise WorkbenchError(
                f"In run {state.run_id} a person decided whether {step.parent or 'its tool'} should act. A task would "
                "act without asking. Use a run in which that was not in doubt."
            )
        is_composite = step.kind in (StepKind.GRAPH, StepKind.FANOUT)
        unrecorded = is_composite and step.status == Status.DONE and not state.below(step.path)
        if unrecorded and step.detail.get("items") != 0 and plan.models_below(step.name):
            raise WorkbenchError(
                f"In run {state.run_id}, {step.path or step.name} came from the cache or was given by hand, so what "
                "its models would say is not in the record. Use a run in which it really ran."
            )


def _free_files(folder: Path, stem: str) -> tuple[str, Path, Path]:
    """Return a name that no exam or script has yet, with the paths of those two files."""
    name = stem
    number = 1
    while True:
        exam = folder / EXAMS / f"{name}.yaml"
        script = folder / "scripts" / f"{name}.yaml"
        if not exam.exists() and not script.exists():
            return name, exam, script
        number += 1
        name = f"{stem}-{number}"


def _create(files: dict[Path, Json]) -> None:
    """Write new YAML files. One that has appeared meanwhile is never replaced."""
    try:
        for path in files:
            path.parent.mkdir(exist_ok=True)
        for path, data in files.items():
            with path.open("x", encoding="utf-8") as file:
                file.write(as_yaml(data))
    except OSError as error:
        raise WorkbenchError(f"Cannot write {error.filename or path}: {error.strerror}.") from None


def _expectations(result: Result, state: RunState, plan: Plan, volatile: re.Pattern[str]) -> Iterator[str]:
    """Yield expressions that hold for this run, and should for any that repeats it."""
    yield f"status == {_literal(result.status.value)}"
    nodes = names_of(result, state)["nodes"]
    if result.error:
        yield f"error.kind == {_literal(result.error.kind.value)}"
        if failed := _failed_nodes(state):
            # Only they and their ancestors are certain. How far other branches had got is a matter of timing.
            topology = plan.topologies[result.agent]
            certain = {each for node in failed for each in (node, *topology.ancestors(node))}
            nodes = {node: seen for node, seen in nodes.items() if node in certain}
    for node, seen in nodes.items():
        yield f"{_member('nodes', node)}.status == {_literal(seen['status'])}"
    if result.status == Status.DONE:
        yield from islice(
            (line for line in _values("output", result.output) if not volatile.search(line)), _MOST_VALUES
        )


def _failed_nodes(state: RunState) -> list[str]:
    """Return the nodes whose own failure ended the run."""
    return [
        step.node
        for step in state.below(ROOT)
        if step.node and step.error and step.error.kind != ErrorKind.HALTED and not step.handled
    ]


def _values(source: str, value: Json) -> Iterator[str]:
    """Yield an expression for each plain value, and each list's length, in the value that `source` reads."""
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
    """Write a plain value as it is written in an expression."""
    if not isinstance(value, str):
        return compact(value)
    escaped = re.sub(r"[\\']", r"\\\g<0>", value).replace("\n", r"\n")
    return "'" + re.sub(r"[\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", escaped) + "'"


def _warnings(state: RunState, plan: Plan, inconsistent: list[str]) -> Iterator[str]:
    """Yield the reasons why the task may not go as the run did."""
    if acting := sorted(name for name, tool in plan.tools.items() if tool.acts):
        yield f"The script stands in for the tools that act: {', '.join(acting)}. Any other tool really runs."
    else:
        yield "Only the models are scripted: tools really run each time."
    recalls = [name for name, tool in plan.tools.items() if builtin_of(tool) is RECALL]
    recalled = any(step.name in recalls and step.output for step in state.steps.values())
    if recalled or any(step.detail.get("notes") for step in state.steps.values()):
        yield "This run recalled notes. A task starts with none, so it may go another way."
    if plan.stub:
        yield "This run was stubbed, so the script has only placeholders."
    given = [
        step.path
        for step in state.steps.values()
        if step.detail.get("given") and step.kind not in _SCRIPTABLE and step.name not in acting
    ]
    if given:
        yield f"The output of {', '.join(given)} was given by hand. In the task it runs, and may give another."
    for name in inconsistent:
        yield f"{name} gave one message different replies. The script has only the first, so the task may fail."
