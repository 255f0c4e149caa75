"""Questions to a person: asking, waiting, and what counts as an answer."""

import heapq
import secrets
from functools import partial
from typing import NamedTuple

from workbench.definitions.builtins import SUBMIT
from workbench.definitions.schemas import violations
from workbench.engine.activity import Signal
from workbench.engine.failures import Failure
from workbench.engine.graph.autonomy import make_audit
from workbench.engine.scope import Scope, StepCall
from workbench.engine.steps import run_step
from workbench.records import events
from workbench.records.answers import answer_output
from workbench.records.enums import Cardinality, ErrorKind, StepKind
from workbench.records.payloads import AnswerData, CallData, QuestionData, ReplyData, StepDetail
from workbench.values import Json, JsonObject, as_text

_NO_DRAFT = object()


class QuestionSpec(NamedTuple):
    """What to ask a person, and how long to wait for the answer."""

    question: str
    context: str | None = None
    options: tuple[str, ...] = ()
    cardinality: Cardinality | None = None
    timeout: float | None = None
    default: Json = None
    """The answer that is taken if nobody gives one within `timeout` seconds."""
    to: str | None = None
    """Who is asked. None means the role that the agent is shared with, or else whoever started the run."""
    draft: Json = _NO_DRAFT
    """What the person may edit. Null is a draft too, so it does not stand for none."""
    schema: JsonObject | None = None
    call: CallData | None = None

    @classmethod
    def of(cls, config: JsonObject, arguments: JsonObject) -> "QuestionSpec":
        """Build the question of an `ask_human` call. The tool's settings win over the call's arguments."""
        given = arguments | {key: value for key, value in config.items() if value is not None}
        options = [as_text(option) for option in given.get("options") or ()]
        if "schema" in given and not options and given.get("cardinality") != "text":
            options = [SUBMIT]
        if given.get("cardinality") in ("single", "multiple") and not options:
            raise Failure(ErrorKind.TOOL, "This question needs `options` to choose from.")
        given["options"] = tuple(dict.fromkeys(options))
        return cls(**given)


async def ask(scope: Scope, path: str, name: str, spec: QuestionSpec) -> Json:
    """Ask a question in a step of its own below the current one, and return the answer."""
    output = await ask_in_full(scope, path, name, spec)
    return output["answer"]


async def ask_in_full(scope: Scope, path: str, name: str, spec: QuestionSpec) -> JsonObject:
    """Ask as `ask` does, and return the whole output, with any value and feedback."""
    call = StepCall(path, StepKind.QUESTION, name, {"question": spec.question, "context": spec.context})
    output: JsonObject = await run_step(scope, call, partial(await_answer, spec))
    return output


async def await_answer(spec: QuestionSpec, scope: Scope, _input: Json) -> JsonObject:
    """Do the work of a question step: ask, unless that was done before a pause, and wait for the reply."""
    token = _standing_token(scope.step.detail) or _post(scope, spec)
    signal = Signal(scope.activity)
    scope.run.asking[token] = signal
    try:
        while (reply := scope.step.detail["reply"]) is None:
            await scope.park(signal)
    finally:
        del scope.run.asking[token]
    if reply["outcome"] == "answered":
        return _output(spec, reply)
    lack = "it has no default" if spec.default is None else _fault_of_default(spec)
    if lack is None:
        return _output(spec, {"answer": spec.default})
    scope.note(asked=None, reply=None)  # This makes a resume or a retry ask again.
    raise Failure(ErrorKind.TIMEOUT, f"Nobody answered {spec.question!r} in time, and {lack}.")


async def stay_dormant(scope: Scope, path: str) -> None:
    """If the step at `path` was waiting when the run paused, wait without entering it until it has some news.

    Otherwise each answer to a big fan-out would walk through every other item that waits.
    """
    run = scope.run
    tokens = run.dormant.pop(path, None)
    if not tokens or not all(token in run.state.questions for token in tokens):
        return
    signal = Signal(scope.activity)
    run.asking.update(dict.fromkeys(tokens, signal))
    try:
        await scope.park(signal)
    finally:
        for token in tokens:
            del run.asking[token]


def _output(spec: QuestionSpec, given: AnswerData | ReplyData) -> JsonObject:
    has_draft = spec.draft is not _NO_DRAFT
    with_value = has_draft or spec.schema is not None
    if spec.call:  # An approval that was not edited gives only its answer.
        with_value = "value" in given
    return answer_output(given, spec.draft if has_draft else None, with_value=with_value)


def _fault_of_default(spec: QuestionSpec) -> str | None:
    """A default may not accept a draft that a person would not have been allowed to accept."""
    if spec.schema is None or spec.default not in spec.options[:1]:
        return None
    wrong = violations(spec.schema, None if spec.draft is _NO_DRAFT else spec.draft)
    return f"its draft does not fit its schema: {' '.join(wrong).rstrip('.')}" if wrong else None


def _standing_token(detail: StepDetail) -> str | None:
    """Return the token of the question that the step has already asked, unless that was withdrawn."""
    asked, reply = detail.get("asked"), detail.get("reply")
    if not asked or (reply and reply["outcome"] == "withdrawn"):
        return None
    return asked["token"]


def _usual_addressee(scope: Scope) -> str:
    """Return the role that the nearest agent is shared with, or else the person who started the run."""
    roles = (scope.run.plan.agents[name].shared_with for name in reversed(scope.via))
    return next(filter(None, roles), scope.run.person)


def _post(scope: Scope, spec: QuestionSpec) -> str:
    """Record the question, and return its token."""
    run = scope.run
    default_cardinality: Cardinality = "single" if spec.options else "text"
    asked: QuestionData = {
        "token": secrets.token_hex(6),
        "question": spec.question,
        "context": spec.context,
        "options": list(spec.options),
        "cardinality": spec.cardinality or default_cardinality,
        "via": list(scope.via),
        "to": spec.to or _usual_addressee(scope),
        "deadline": None if spec.timeout is None else run.store.now() + round(spec.timeout * 1000),
    }
    if spec.draft is not _NO_DRAFT and spec.draft is not None:
        asked["draft"] = spec.draft
    if spec.schema is not None:
        asked["schema"] = spec.schema
    if spec.call:
        asked["call"] = spec.call
    make_audit(scope, asked)
    run.log.append(events.QuestionAsked, scope.here, asked)
    if asked["deadline"] is not None:
        heapq.heappush(run.deadlines, (asked["deadline"], asked["token"]))
        run.attention.set()  # The driver has a new deadline to wake up for.
    return asked["token"]
