"""Checks the arguments that a person has edited in an approval, before the answer is recorded."""

from workbench.api.resources import Resources
from workbench.errors import ToolError, WorkbenchError
from workbench.records.payloads import WallsNote
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.tools.builtin.calling import preview_call
from workbench.tools.builtin.paths import Narrowing
from workbench.values import JsonObject


async def require_within_walls(
    resources: Resources, state: RunState, question: Question, arguments: JsonObject
) -> None:
    """Refuse arguments that the tool would refuse, so that the question stays open. The call checks them again."""
    parent = state.steps[question.path].parent
    assert parent is not None, "an approval is asked below its call"
    call = state.steps[parent]
    plan = await resources.stored_plan(state.header["plan"])
    tool = plan.tool(call.name)
    assert tool
    environment = await resources.environment()
    walls = call.detail.get("walls") or WallsNote(files=[], subfolder="")
    narrowings = tuple(Narrowing(folder, tuple(paths)) for folder, paths in walls["files"])
    policy = environment.path_policy(environment.home / "output" / state.run_id / walls["subfolder"], narrowings)
    try:
        await preview_call(tool, arguments, policy)
    except ToolError as error:
        raise WorkbenchError(f"{tool.name} cannot take these arguments: {error}") from None
