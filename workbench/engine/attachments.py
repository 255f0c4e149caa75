"""Which files a step has, and how a tool's files get into the store.

A step has the files that it was handed (`attached`) and those that tools below it gave (`produced`). A template only
chooses among these, so a hash that came in as data leads to nothing.
"""

from collections.abc import Iterable, Sequence

from workbench.display.text import one_line
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope
from workbench.errors import ToolError
from workbench.providers.base import ModelRequest
from workbench.records.attachments import Attachment, AttachmentInfo, StoredAttachment
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.file_blocks import files_in, within_call_limits
from workbench.records.run_files import given_to
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.tools.file_results import WithFiles
from workbench.values import Json


def chosen_by(scope: Scope, node_id: str, value: Json) -> list[StoredAttachment]:
    """Return the files that the value of a node's `attach` names. `scope` is that of its graph or its fan-out."""
    state = scope.run.state
    graph = scope.step
    if graph.kind == StepKind.FANOUT:
        graph = state.steps[graph.parent or ROOT]
    chosen = []
    for wanted in _entries(value):
        file = _find(wanted, graph.detail.get("attached", [])) or _find(wanted, produced_in(state, graph))
        if file is None:
            raise Failure(
                ErrorKind.TEMPLATE,
                f"The `attach` of node {node_id} gives {one_line(wanted, 120)}, which is not a file of {graph.name}. "
                "It takes entries of run.attachments, and files that this graph's tools gave.",
            )
        if file not in chosen:
            chosen.append(file)
    return chosen


def _entries(value: Json) -> list[Json]:
    if isinstance(value, list):
        return [entry for item in value for entry in _entries(item)]
    return [] if value is None else [value]


def _find(wanted: Json, files: Sequence[StoredAttachment]) -> StoredAttachment | None:
    """Return the file that a description or a name stands for."""
    if not isinstance(wanted, dict):
        return next((file for file in files if file["name"] == wanted), None)
    same_bytes = [file for file in files if file["sha256"] == wanted.get("sha256")]
    same_name = [file for file in same_bytes if file["name"] == wanted.get("name")]
    return next(iter(same_name or same_bytes), None)


def produced_in(state: RunState, step: Step) -> list[StoredAttachment]:
    """Return the files that tools gave at or below a step."""
    done = [each for each in state.descendants(step.path) if each.status == Status.DONE]
    return [file for each in (step, *done) for file in each.detail.get("produced", [])]


def of_the_run(scope: Scope) -> list[StoredAttachment]:
    """Return the files that the caller gave this run or, in a batch, this item."""
    return given_to(scope.run.state, scope.here)


async def read(scope: Scope, file: AttachmentInfo, kind: ErrorKind) -> bytes:
    """Return the bytes of a file that the journal names. If they are lost, fail with this kind of error."""
    data = await scope.run.store.blobs.get(file["sha256"])
    if data is None:
        advice = "Attach the same file to any run, which mends the store, and then resume this one."
        raise Failure(kind, f"The stored copy of {file['name']!r} was changed or removed. {advice}")
    return data


async def read_all(scope: Scope, files: Iterable[StoredAttachment]) -> list[Attachment]:
    """Return these files as a Python tool gets them."""
    return [Attachment(file["name"], await read(scope, file, ErrorKind.TOOL)) for file in files]


async def with_files(scope: Scope, request: ModelRequest) -> ModelRequest:
    """Return the request with the bytes of as many of its files as one call can carry."""
    messages = within_call_limits(request.messages)
    distinct = {file["sha256"]: file for file in files_in(messages)}
    files = {sha256: await read(scope, file, ErrorKind.MODEL) for sha256, file in distinct.items()}
    return request._replace(messages=messages, files=files)


def called_by_a_model(scope: Scope) -> bool:
    """Tell whether the current step is a tool call that a model asked for."""
    caller = scope.run.state.steps[scope.step.parent or ROOT]
    return scope.step.kind == StepKind.TOOL and caller.kind == StepKind.AGENT


async def keep_files(scope: Scope, result: Json | WithFiles) -> Json:
    """Store and record the files of a tool's result, if it has any, and return its value."""
    if not isinstance(result, WithFiles):
        if scope.step.detail.get("produced"):  # by an attempt that was cut short
            scope.note(produced=[])
        return result
    if result.only_for_models and not called_by_a_model(scope):
        if result.error_for_nodes:
            raise ToolError(result.error_for_nodes)
        return result.value
    blobs = {sha256: data for file in result.files for sha256, data in file.blobs.items()}
    await scope.run.store.blobs.put(scope.run.state.run_id, blobs)
    scope.note(produced=[file.record for file in result.files])
    return result.value
