"""Runs one step. Every agent, graph, model call, tool call and question goes through `run_step`.

Theory of operation
-------------------

A run keeps no saved stack. To resume one, the engine runs it again from the top, and `run_step` looks each step up in
the journal by its path. A step that has finished gives its recorded output, or raises its recorded failure, and its
body is not called. Any other step is shown to the run's interceptors (forks and breakpoints), recorded as started,
run, and recorded as finished. So a body must make the same calls when it is given the same results.

A step that fails raises `Failure`, which rises to the nearest *error boundary*: a step that has retries left, a step
whose caller handles its failure, or the root. Every step on the way there fails with it.

Other work may be running below that boundary, so the boundary is marked as *halted* in the journal at once. Calls in
flight finish and are recorded, but any step that tries to start raises `Halted`. When all that work has stopped, the
boundary ends with the failure that halted it, and whatever is still unfinished below it is closed.
"""

import asyncio

from workbench.display.formatting import duration
from workbench.engine.clock import OutOfTime, timed
from workbench.engine.failures import Failure, Halted
from workbench.engine.ledger import MONEY
from workbench.engine.scope import Body, Run, Scope, StepCall
from workbench.records import events
from workbench.records.enums import ErrorKind, Status
from workbench.records.payloads import ReplyData, StepEndData, StepStartData
from workbench.records.results import Error
from workbench.records.steps import ROOT, Ending, Step
from workbench.values import Json

_FIRST_RETRY_SECONDS = 0.1
_MAX_RETRY_SECONDS = 5
_MAX_DOUBLINGS = 10
_QUOTED_CHARACTERS = 200


async def run_step(scope: Scope, call: StepCall, body: Body) -> Json:
    """Run a step below `scope`, unless the journal already has its result, and return its output.

    Raises Failure, or Halted if a step above this one is failing.
    """
    run, path = scope.run, call.path
    state = run.log.state
    step = state.steps.get(path)
    if step and step.finished:
        return _replay(scope, step)
    for intercept in run.interceptors:
        scope, call, body = await intercept(scope, call, body)
    while True:
        scope.raise_if_halted()
        step = start(scope, call, step)
        has_retries = step.retried < call.retries
        boundaries = scope.error_boundaries
        if call.handled or has_retries or path == ROOT:
            boundaries = (*boundaries, path)
        inner = scope.at(path, boundaries)
        has_error_edge = call.handled and call.node is not None
        if has_retries or has_error_edge:
            inner = inner._replace(provider_boundary=path)
        if step.budget_micros is not None:
            inner = inner.with_cap(MONEY, step.budget_micros, step.cost_micros or 0)
        try:
            if path in state.halted:
                raise Halted
            if call.timeout is None:
                output = await body(inner, step.input)
            else:
                output = await _run_with_timeout(inner, call.timeout, body)
            end: StepEndData = {"status": "done", "output": output}
            if detail := call.conclusion(output):
                end["detail"] = detail
        except Halted:
            if path not in state.halted:
                raise
            failure = Failure.of(state.halted[path], path)
        except Failure as raised:
            # The failure that halted this step came first, so it is the one to report.
            failure = Failure.of(state.halted[path], path) if path in state.halted else raised
        else:
            _finish(run, path, end)
            return output

        if failure.caught_at is None:
            failure.caught_at = boundaries[-1]
        if not (failure.caught_at == path and has_retries and failure.may_retry):
            _record_failure(scope, call, failure)
            raise failure
        _end_without_output(run, path, failure.ending, {**_end_data(failure.ending), "will_retry": True})
        await asyncio.sleep(_retry_delay(step.retried))
        step = state.steps[path]


async def fail_step(scope: Scope, call: StepCall, failure: Failure) -> Json:
    """Record a step that fails before it can do anything. Its failure is raised and handled like any other."""

    async def fail(_scope: Scope, _input: Json) -> Json:
        raise failure

    return await run_step(scope, call._replace(retries=0), fail)


def skip(scope: Scope, call: StepCall) -> None:
    """Record that a node will never run, unless the journal says so already."""
    if call.path in scope.run.state.steps:
        return
    data: StepEndData = {
        "parent": scope.path,
        "kind": call.kind.value,
        "name": call.name,
        "node": call.node,
        "status": "skipped",
    }
    scope.run.log.append(events.StepFinished, call.path, data)


def start(scope: Scope, call: StepCall, known: Step | None) -> Step:
    """Record the start of a step, or of its next try, and return the step. `known` is what the journal has of it."""
    log = scope.run.log
    if known is None:
        data: StepStartData = {"parent": scope.path, "kind": call.kind.value, "name": call.name}
        if call.node is not None:
            data["node"] = call.node
        data["input"] = call.input
        if call.budget_micros is not None:
            data["budget_micros"] = call.budget_micros
        if call.detail:
            data["detail"] = call.detail
        log.append(events.StepStarted, call.path, data)
    elif known.status == Status.INTERRUPTED:
        log.append(events.StepStarted, call.path, {"attempt": known.attempt + 1})
    return log.state.steps[call.path]


def record_ending(run: Run, path: str, ending: Ending) -> None:
    """End a step without an output, and with it whatever is unfinished below it."""
    _end_without_output(run, path, ending, _end_data(ending))


def _replay(scope: Scope, step: Step) -> Json:
    """Return the output of a finished step, or raise what it raised."""
    if step.error is None:
        return step.output
    if step.error.kind == ErrorKind.HALTED:
        raise Halted
    is_boundary = step.handled or step.path == ROOT
    raise Failure.of(Ending(step.status, step.error), step.path if is_boundary else scope.error_boundaries[-1])


def _finish(run: Run, path: str, data: StepEndData) -> None:
    run.log.append(events.StepFinished, path, data)
    if (run.parked or run.dormant) and "conversation" in run.state.steps[path].detail:
        run.wake_parked()  # One of them may be waiting for its turn in this conversation.


def _retry_delay(retries_used: int) -> float:
    return min(_MAX_RETRY_SECONDS, _FIRST_RETRY_SECONDS * (1 << min(retries_used, _MAX_DOUBLINGS)))


def _record_failure(caller: Scope, call: StepCall, failure: Failure) -> None:
    """End a step that will not be tried again. Unless its caller handles the failure, halt the boundary above."""
    data = _end_data(failure.ending)
    if failure.caught_at == call.path and call.handled:
        data["handled"] = True
        if detail := call.conclusion(failure):
            data["detail"] = detail
    elif call.path != ROOT:
        if failure.caught_at == call.path:
            # The step was a boundary only for its retries, so the failure goes on to the next one.
            failure.caught_at = None
        caller.fail(failure)
    _end_without_output(caller.run, call.path, failure.ending, data)


def _end_data(ending: Ending) -> StepEndData:
    return {"status": ending.status.value, "error": ending.error.to_dict()}


def _end_without_output(run: Run, path: str, ending: Ending, data: StepEndData) -> None:
    """Close the open questions and unfinished steps below a step, deepest first, and then end it with `data`."""
    state = run.state
    run_ending = state.halted.get(ROOT)
    if run_ending is None and path == ROOT:
        run_ending = ending
    # A run that a cap has stopped can be resumed with a higher one, so its questions stay open.
    keep_questions = run_ending is not None and run_ending.status == Status.STOPPED

    for step in reversed([state.steps[path], *state.descendants(path)]):
        if step.status == Status.PAUSED:
            if keep_questions:
                continue
            _withdraw_question(run, step)
        if not step.finished and step.path != path:
            _finish(run, step.path, _end_data(_cut_short_by(ending)))
    _finish(run, path, data)


def _withdraw_question(run: Run, step: Step) -> None:
    asked = step.detail["asked"]
    assert asked, "a step is paused only while its question is open"
    reply: ReplyData = {"token": asked["token"], "outcome": "withdrawn"}
    run.log.append(events.QuestionClosed, step.path, reply)


def _cut_short_by(cause: Ending) -> Ending:
    status = Status.STOPPED if cause.status == Status.STOPPED else Status.CANCELLED
    return Ending(status, Error(ErrorKind.HALTED, f"Ended early: {cause.error.message[:_QUOTED_CHARACTERS]}"))


async def _run_with_timeout(scope: Scope, seconds: float, body: Body) -> Json:
    while True:
        try:
            return await timed(scope, "node", seconds, lambda inner: body(inner, inner.step.input))
        except OutOfTime:
            if _action_was_cut_short(scope):
                # It may have happened, so it is neither failed nor repeated. Running the body again asks a person.
                continue
            message = f"{scope.step.name} did not finish within its timeout of {duration(round(seconds * 1000))}."
            raise Failure(ErrorKind.TIMEOUT, message) from None


def _action_was_cut_short(scope: Scope) -> bool:
    """Tell whether a tool with side effects was in flight here or below, and was not waiting for an answer."""
    state = scope.run.state
    for step in (scope.step, *state.descendants(scope.here)):
        in_flight = step.detail.get("in_flight") and not step.finished
        if in_flight and all(question.finished for question in state.below(step.path)):
            return True
    return False


class FailureCollector:
    """Keeps what went wrong among the tasks of one step until the rest of them have finished."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.error: Failure | Halted | None = None
        """The error that will rise furthest, or the first of several that rise as far."""

    def add(self, error: Exception) -> None:
        """Take a task's exception. One that is neither Failure nor Halted is a fault, and is raised at once."""
        if not isinstance(error, Failure | Halted):
            raise error
        if isinstance(error, Failure):
            self._scope.fail(error)
        if self.error is None or self._boundary_depth(error) < self._boundary_depth(self.error):
            self.error = error

    def raise_any(self) -> None:
        """Raise the error that was kept, if there is one."""
        if self.error:
            raise self.error

    def _boundary_depth(self, error: Failure | Halted) -> int:
        boundaries = self._scope.error_boundaries
        if isinstance(error, Halted):
            return len(boundaries)
        return boundaries.index(error.caught_at)
