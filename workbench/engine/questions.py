"""Questions to a person: asking, waiting, and what counts as an answer."""

import secrets
from functools import partial
from typing import NamedTuple

from workbench.engine.activity import Signal
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope, StepCall
from workbench.engine.steps import run_step
from workbench.records import events
from workbench.records.enums import Cardinality, ErrorKind, StepKind
from workbench.records.payloads import QuestionData, StepDetail
from workbench.values import Json, JsonObject, as_text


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
    """Who is asked. None means the person who started the run."""

    @classmethod
    def of(cls, config: JsonObject, arguments: JsonObject) -> "QuestionSpec":
        """Build the question of an `ask_human` call. The tool's settings win over the call's arguments."""
        given = arguments | {key: value for key, value in config.items() if value is not None}
        options = [as_text(option) for option in given.get("options") or ()]
        if given.get("cardinality") in ("single", "multiple") and not options:
            raise Failure(ErrorKind.TOOL, "This question needs `options` to choose from.")
        given["options"] = tuple(dict.fromkeys(options))
        return cls(**given)


async def ask(scope: Scope, path: str, name: str, spec: QuestionSpec) -> Json:
    """Ask a question in a step of its own below the current one, and return the answer."""
    call = StepCall(path, StepKind.QUESTION, name, {"question": spec.question, "context": spec.context})
    output = await run_step(scope, call, partial(await_answer, spec))
    return output["answer"]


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
        return {"answer": reply["answer"]}
    if spec.default is not None:
        return {"answer": spec.default}
    scope.note(asked=None, reply=None)  # This makes a resume or a retry ask again.
    raise Failure(ErrorKind.TIMEOUT, f"Nobody answered {spec.question!r} in time, and it has no default.")


def _standing_token(detail: StepDetail) -> str | None:
    """Return the token of the question that the step has already asked, unless that was withdrawn."""
    asked, reply = detail.get("asked"), detail.get("reply")
    if not asked or (reply and reply["outcome"] == "withdrawn"):
        return None
    return asked["token"]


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
        "to": spec.to or run.person,
        "deadline": None if spec.timeout is None else events.now() + round(spec.timeout * 1000),
    }
    run.log.append(events.QuestionAsked, scope.here, asked)
    if spec.timeout is not None:
        run.attention.set()  # The driver has a new deadline to wake up for.
    return asked["token"]
