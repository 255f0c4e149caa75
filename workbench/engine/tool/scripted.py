"""A tool's result from the run's script, in place of a call."""

import asyncio

from workbench.definitions.script import Case, Turn
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope
from workbench.providers.base import Unscripted
from workbench.providers.scripted import matches
from workbench.records.enums import ErrorKind
from workbench.values import Json, JsonObject, as_text, to_json


async def scripted_result(cases: list[Case], scope: Scope, arguments: JsonObject) -> Json:
    """Give the next turn of the first case that matches the arguments. A case's last turn serves all later calls."""
    name = scope.step.name
    whole_run = scope.error_boundaries[1 if "batch" in scope.run.state.header else 0]
    try:
        turn = _take_turn(cases, scope, as_text(arguments), whole_run)
    except Unscripted as error:
        raise Failure(ErrorKind.TOOL, f"{name}: {error}", caught_at=whole_run) from None
    if turn.duration:
        await asyncio.sleep(turn.duration)
    if turn.error is not None:
        raise Failure(ErrorKind.TOOL, f"{name}: {turn.error}")
    return to_json(turn.output) if "output" in turn.model_fields_set else turn.text


def _take_turn(cases: list[Case], scope: Scope, arguments: str, whole_run: str) -> Turn:
    def applies(when: str | None) -> bool:
        return when is None or matches(when, arguments)

    number = next((number for number, case in enumerate(cases) if applies(case.when)), None)
    if number is None:
        raise Unscripted(f"No case of the script matches {arguments[:200]}. Add one without `when`.")
    replies = cases[number].replies
    calls = _calls_so_far(scope, number, whole_run) if len(replies) > 1 else 0
    alternatives = replies[min(calls, len(replies) - 1)] if replies else []
    turn = next((turn for turn in alternatives if applies(turn.when)), None)
    if turn is None:
        raise Unscripted(f"The script has no turn {calls + 1} for this tool. Add one to its case.")
    if turn.calls:
        raise Unscripted("A tool's turn has `output`, `text` or `error`, and no `calls`.")
    scope.note(script_cases=[*scope.step.detail.get("script_cases", ()), number])
    return turn


def _calls_so_far(scope: Scope, case: int, whole_run: str) -> int:
    """Count from the journal, so that a resume goes on with the next turn."""
    state = scope.run.state
    steps = (state.steps[whole_run], *state.descendants(whole_run))
    return sum(step.detail.get("script_cases", []).count(case) for step in steps if step.name == scope.step.name)
