"""The door that every step goes through: it serves what the journal has, or records a start, a run and an end."""

import asyncio

from workbench.display.formatting import duration
from workbench.engine.clock import OutOfTime, timed
from workbench.engine.failures import Failure, Halted
from workbench.engine.ledger import MONEY
from workbench.engine.scope import Body, Call, Run, Scope
from workbench.records import events
from workbench.records.enums import ErrorKind
from workbench.records.steps import ROOT, Ending, Step
from workbench.values import Json, JsonObject

_RETRY_SECONDS = 0.1
_MAX_RETRY_SECONDS = 5


async def run_step(scope: Scope, call: Call, body: Body) -> Json:
    """The step's output. Raises Failure, or Halted if a step above this one is failing."""
    run, path = scope.run, call.path
    steps, halted = run.log.state.steps, run.log.state.halted
    step = steps.get(path)
    if step and step.finished:
        return _serve(scope, step)
    for intercept in run.interceptors:
        scope, call, body = await intercept(scope, call, body)
    while True:
        scope.check()
        step = start(scope, call, step)
        retry = step.retried < call.retries
        catches = call.handled or retry or path == ROOT
        inner = scope.at(path, (*scope.catchers, path) if catches else scope.catchers)
        if step.budget_micros is not None:
            inner = inner.capped(MONEY, step.budget_micros, step.cost_micros or 0)
        try:
            if path in halted:
                raise Halted
            output = await (body(inner, step.input) if call.timeout is None else _in_time(inner, call.timeout, body))
            finished = {"status": "done", "output": output, **call.conclusion(output)}
        except Halted:
            if path not in halted:
                raise
            failure = Failure.of(halted[path], path)
        except Failure as raised:
            failure = Failure.of(halted[path], path) if path in halted else raised
        else:
            _finish(run, path, finished)
            return output

        if not _record_failure(scope, call, failure, inner.catchers[-1], retry):
            raise failure
        await asyncio.sleep(min(_MAX_RETRY_SECONDS, _RETRY_SECONDS * 2 ** min(step.retried, 10)))
        step = steps[path]


async def refuse(scope: Scope, call: Call, failure: Failure) -> Json:
    """A step that fails before it can do anything, in the ordinary way."""

    async def body(_scope: Scope, _input: Json) -> Json:
        raise failure

    return await run_step(scope, call._replace(retries=0), body)


def skip(scope: Scope, call: Call) -> None:
    if call.path not in scope.run.state.steps:
        scope.run.log.append(events.StepFinished, call.path, _heading(scope, call) | {"status": "skipped"})


def _close_below(run: Run, path: str, ending: Ending) -> None:
    """End whatever is unfinished below a step that is ending. A cap on the whole run leaves questions open."""
    state = run.state
    root = state.halted.get(ROOT, ending if path == ROOT else None)
    keep_questions = root is not None and root.status == "stopped"
    for step in reversed([state.steps[path], *state.descendants(path)]):
        if step.status == "paused":
            if keep_questions:
                continue
            withdrawn = {"token": step.detail["asked"]["token"], "outcome": "withdrawn"}
            run.log.append(events.QuestionClosed, step.path, withdrawn)
        if not step.finished and step.path != path:
            status = "stopped" if ending.status == "stopped" else "cancelled"
            error = {"kind": ErrorKind.HALTED.value, "message": f"Ended early: {ending.error.message[:200]}"}
            _finish(run, step.path, {"status": status, "error": error})


def record_ending(run: Run, path: str, ending: Ending, **more: Json) -> None:
    _close_below(run, path, ending)
    _finish(run, path, {"status": ending.status.value, "error": ending.error.to_dict()} | more)


def _finish(run: Run, path: str, data: JsonObject) -> None:
    run.log.append(events.StepFinished, path, data)
    if run.parked and "conversation" in run.state.steps[path].detail:
        run.wake_parked()  # one of them may be next in this conversation


def _serve(scope: Scope, step: Step) -> Json:
    if step.error is None:
        return step.output
    if step.error.kind == ErrorKind.HALTED:
        raise Halted
    caught_at = step.path if step.handled or step.path == ROOT else scope.catchers[-1]
    raise Failure.of(Ending(step.status, step.error), caught_at)


def _heading(scope: Scope, call: Call) -> JsonObject:
    data = {"parent": scope.path, "kind": str(call.kind), "name": call.name}
    if call.node is not None:
        data["node"] = call.node
    return data


def start(scope: Scope, call: Call, known: Step | None) -> Step:
    log = scope.run.log
    if known is None:
        data = _heading(scope, call)
        data["input"] = call.input
        if call.budget_micros is not None:
            data["budget_micros"] = call.budget_micros
        if call.detail:
            data["detail"] = call.detail
        log.append(events.StepStarted, call.path, data)
    elif known.status == "interrupted":
        log.append(events.StepStarted, call.path, {"attempt": known.attempt + 1})
    return log.state.steps[call.path]


async def _in_time(scope: Scope, seconds: float, body: Body) -> Json:
    while True:
        try:
            return await timed(scope, "node", seconds, lambda inner: body(inner, inner.step.input))
        except OutOfTime:
            # An action that may have happened is neither failed nor repeated: going in again asks a person.
            if not _action_cut_short(scope):
                limit = duration(round(seconds * 1000))
                raise Failure("timeout", f"{scope.step.name} did not finish within its timeout of {limit}.") from None


def _action_cut_short(scope: Scope) -> bool:
    state = scope.run.state
    return any(
        step.detail.get("in_flight") and not step.finished and all(asked.finished for asked in state.below(step.path))
        for step in (scope.step, *state.descendants(scope.here))
    )


def _record_failure(scope: Scope, call: Call, failure: Failure, nearest: str, retry: bool) -> bool:
    """Returns whether the step is to be tried again. `scope` is that of the step's caller."""
    path = call.path
    if failure.caught_at is None:
        failure.caught_at = nearest
    more: JsonObject = {}
    if failure.caught_at == path and retry and failure.may_retry:
        more = {"will_retry": True}
    elif failure.caught_at == path and call.handled:
        more = {"handled": True} | call.conclusion(failure)
    elif path != ROOT:
        if failure.caught_at == path:
            failure.caught_at = None
        scope.fail(failure)
    record_ending(scope.run, path, failure.ending, **more)
    return "will_retry" in more


class FailureCollector:
    """What went wrong among the tasks of one step, kept until the rest have finished."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.error: Failure | Halted | None = None

    def add(self, error: Exception) -> None:
        if not isinstance(error, Failure | Halted):
            raise error
        if isinstance(error, Failure):
            self._scope.fail(error)
        if self.error is None or self._rank(error) < self._rank(self.error):
            self.error = error

    def raise_any(self) -> None:
        if self.error:
            raise self.error

    def _rank(self, error: Failure | Halted) -> int:
        """The failure that rises furthest comes first."""
        catchers = self._scope.catchers
        return catchers.index(error.caught_at) if isinstance(error, Failure) else len(catchers)
