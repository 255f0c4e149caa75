"""Makes a call that acts and is not idempotent, and never makes it a second time unless a person says so.

There are two ways in which it could happen twice. A call that was cut short may or may not have acted, so each is
marked as in flight on disk before it is made. And another run of the same family (a run and all its forks) may have
made it, so each is first claimed in the store, where only one member can win.
"""

from collections.abc import Awaitable, Callable

from workbench.definitions.builtins import builtin_of
from workbench.definitions.models import Tool
from workbench.display.formatting import SHORT
from workbench.engine.debug import forks
from workbench.engine.failures import Failure
from workbench.engine.questions import QuestionSpec, ask
from workbench.engine.scope import Scope
from workbench.engine.tool import approvals, remote
from workbench.errors import OutcomeUnknown, ToolError, UnusableResult
from workbench.records.enums import ErrorKind
from workbench.records.payloads import RepeatNote
from workbench.store.protocol import Action
from workbench.values import Json, JsonObject, digest

_RECOVERY = "recovery"
_CHOICES = "Call it again (retry), skip it, or fail?"


async def act_once(scope: Scope, tool: Tool, arguments: JsonObject, call: Callable[[], Awaitable[Json]]) -> Json:
    """Make the call, unless it may have been made already and a person chooses to skip or fail it."""
    builtin = builtin_of(tool)
    survives_a_crash = builtin is not None and builtin.survives_a_crash
    while True:
        tries = await _clear_the_way(scope, tool, arguments)
        if tries is None:
            return forks.SKIPPED_OUTPUT
        try:
            scope.raise_if_halted()
        except BaseException:
            _release(scope)
            raise
        scope.note(in_flight=not survives_a_crash, tries=tries + 1)
        try:
            return await call()
        except (OutcomeUnknown, remote.RemoteRunLost):
            continue
        except ToolError as error:
            scope.note(in_flight=isinstance(error, UnusableResult))
            _release(scope)
            raise


async def _clear_the_way(scope: Scope, tool: Tool, arguments: JsonObject) -> int | None:
    """Ask whatever must be asked, and claim the call. Returns the count of tries so far, or None for a skip.

    Questions are numbered by that same count, so that none takes the path of one that was answered before.
    """
    tries = scope.step.detail.get("tries", 0)
    number = max(tries, 1)
    repeat = scope.step.detail.get("repeat")
    if not repeat and (doubt := _doubt(scope, tool)):
        if not await _ask_to_retry(scope, tool, arguments, doubt, number):
            return None
        tries, number = number, number + 1
    while repeat := repeat or await _claim(scope, tool, arguments, number):
        if not await _ask_to_retry(scope, tool, arguments, repeat["question"], number):
            return None
        tries, number = number, number + 1
        allowed = [*scope.step.detail.get("repeats_allowed", ()), *repeat["runs"]]
        scope.note(repeat=None, repeats_allowed=allowed, tries=number)
        repeat = None
    return tries


def _doubt(scope: Scope, tool: Tool) -> str | None:
    """Return what to ask a person if this very step may already have acted, and None if it surely has not."""
    if lost := scope.step.detail.get("remote_lost"):
        return f"{tool.name}: {lost} It may have acted. Start a new one (retry), skip the call, or fail?"
    if scope.step.detail.get("in_flight"):
        return f"{tool.name} gave no result, so it may or may not have acted. What should happen?"
    return None


async def _claim(scope: Scope, tool: Tool, arguments: JsonObject, number: int) -> RepeatNote | None:
    """Claim the call for this run. If another of its family has made it, note and return what to ask instead."""
    step, run_id = scope.step, scope.run.state.run_id
    allowed = step.detail.get("repeats_allowed", [])
    action = Action(run_id, step.path, tool.name, sorted({digest(step.input), digest(arguments)}))
    earlier = await scope.run.store.actions.claim(action, allowed)
    runs = [each.run_id for each in earlier]
    # A fork's header lists what its originals did, even what they did before the store kept claims.
    if not allowed and "in_flight" not in step.detail and (how := forks.earlier_action(scope)):
        if not earlier:
            scope.run.store.actions.release(run_id, step.path)
        runs.append(scope.run.state.header["forked_from"]["run_id"])
        question = f"The original run already called {tool.name} {how}. {_CHOICES}"
    elif earlier:
        closest = max(earlier, key=lambda each: each.same_arguments)
        how = "with these arguments" if closest.same_arguments else "at this step"
        question = f"The related run {closest.run_id[:SHORT]} already called {tool.name} {how}. {_CHOICES}"
    else:
        return None
    repeat: RepeatNote = {"question": question, "runs": runs}
    scope.note(repeat=repeat, tries=number)
    return repeat


async def _ask_to_retry(scope: Scope, tool: Tool, arguments: JsonObject, question: str, number: int) -> bool:
    """Return whether the person chose to make the call or to skip it. Raises `Failure` if they chose to fail it."""
    spec = QuestionSpec(question=question, context=approvals.shown(arguments), options=("retry", "skip", "fail"))
    choice = await ask(scope, scope.child(_RECOVERY, number), _RECOVERY, spec)
    if choice == "fail":
        scope.note(tries=number + 1)  # so that a resume asks again
        raise Failure(ErrorKind.ABANDONED, f"{tool.name} may already have acted, and a person chose to fail it.")
    return bool(choice == "retry")


def _release(scope: Scope) -> None:
    """Give up the claim, if no try of this step can have acted."""
    step = scope.step
    was_in_doubt = any(below.name == _RECOVERY for below in scope.run.state.below(step.path))
    if not (was_in_doubt or step.detail.get("in_flight") or step.detail.get("remote")):
        scope.run.store.actions.release(scope.run.state.run_id, step.path)
