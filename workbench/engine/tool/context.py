"""What a tool is told about the step that calls it."""

from workbench.engine.scope import Scope
from workbench.errors import ToolError
from workbench.tools.python.decorator import ToolContext
from workbench.values import digest, to_json


def tool_context(scope: Scope) -> ToolContext:
    """Describe the step to a Python tool, and make the output folder that the description names."""
    output_dir = scope.output_dir
    try:
        output_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolError(f"Its output folder {output_dir} cannot be made: {error.strerror}.") from None
    return ToolContext(
        run_id=scope.run.state.run_id,
        path=scope.here,
        person=scope.run.person,
        output_dir=output_dir,
        input=to_json(scope.input),
        key=idempotency_key(scope),
    )


def idempotency_key(scope: Scope) -> str:
    """Return a key that is the same on every attempt of this step, and that no other step has."""
    return digest([scope.run.state.run_id, scope.here])[:32]
