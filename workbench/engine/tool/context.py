"""What a tool is told about the step that calls it."""

from workbench.engine.scope import Scope
from workbench.errors import ToolError
from workbench.records.attachments import Attachment
from workbench.records.enums import Status, StepKind
from workbench.records.steps import ROOT
from workbench.tools.python.decorator import FinishedCall, ToolContext
from workbench.values import digest, to_json


class _StepContext(ToolContext):
    """The context of a real step. Tools pass their context around as plain data, so the scope is kept out of that."""

    __slots__ = ("files", "scope")
    scope: Scope
    files: list[Attachment]

    @property
    def attachments(self) -> list[Attachment]:
        return list(self.files)

    def __reduce__(self) -> tuple[type[ToolContext], tuple[object, ...]]:
        return ToolContext, tuple(vars(self).values())

    def calls(self, tool: str) -> list[FinishedCall]:
        state = self.scope.run.state
        caller = self.scope.step
        while caller.path != ROOT and caller.kind not in (StepKind.AGENT, StepKind.GRAPH):
            caller = state.steps[caller.parent or ROOT]
        # An agent that a back edge entered again still has before it what it read on its earlier visits.
        visits = [caller.path]
        while earlier := state.steps[visits[0]].detail.get("continues"):
            visits.insert(0, earlier)
        return [
            FinishedCall(input=to_json(step.effective_input), output=to_json(step.output))
            for visit in visits
            for step in state.descendants(visit)
            if step.kind == StepKind.TOOL and step.name == tool and step.status == Status.DONE
        ]


def tool_context(scope: Scope, files: list[Attachment]) -> ToolContext:
    """Describe the step to a Python tool, and make the output folder that the description names."""
    output_dir = scope.output_dir
    try:
        output_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolError(f"Its output folder {output_dir} cannot be made: {error.strerror}.") from None
    context = _StepContext(
        run_id=scope.run.state.run_id,
        path=scope.here,
        person=scope.run.person,
        output_dir=output_dir,
        input=to_json(scope.input),
        key=idempotency_key(scope),
    )
    context.scope = scope
    context.files = files
    return context


def idempotency_key(scope: Scope) -> str:
    """Return a key that is the same on every attempt of this step, and that no other step has."""
    return digest([scope.run.state.run_id, scope.here])[:32]
