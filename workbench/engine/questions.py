"""Questions to a person: asking, waiting, and what counts as an answer."""

import secrets
from functools import partial
from typing import NamedTuple

from workbench.engine.activity import Signal
from workbench.engine.failures import Failure
from workbench.engine.scope import Call, Scope
from workbench.engine.steps import run_step
from workbench.errors import WorkbenchError
from workbench.records import events
from workbench.records.results import Question
from workbench.values import Json, JsonObject, as_text, clean_text


class QuestionSpec(NamedTuple):
    question: str
    context: str | None = None
    options: tuple[str, ...] = ()
    cardinality: str | None = None
    timeout: float | None = None
    default: Json = None
    to: str | None = None

    @classmethod
    def of(cls, config: JsonObject, arguments: JsonObject) -> "QuestionSpec":
        given = arguments | {key: value for key, value in config.items() if value is not None}
        options = given["options"] = tuple(dict.fromkeys(as_text(option) for option in given.get("options") or ()))
        if given.get("cardinality") in ("single", "multiple") and not options:
            raise Failure("tool", "This question needs `options` to choose from.")
        return cls(**given)


async def ask(scope: Scope, path: str, name: str, wording: QuestionSpec) -> Json:
    """The answer, from a question step of its own below the current one."""
    call = Call(path, "question", name, {"question": wording.question, "context": wording.context})
    return (await run_step(scope, call, partial(await_answer, wording)))["answer"]


async def await_answer(wording: QuestionSpec, scope: Scope, _input: Json) -> JsonObject:
    run, detail = scope.run, scope.step.detail
    if not detail.get("asked") or (detail["reply"] or {}).get("outcome") == "withdrawn":
        _post(scope, wording)
    token = scope.step.detail["asked"]["token"]
    signal = run.asking[token] = Signal(scope.activity)
    try:
        while (reply := scope.step.detail["reply"]) is None:
            await scope.park(signal)
    finally:
        del run.asking[token]
    if reply["outcome"] == "answered":
        return {"answer": reply["answer"]}
    if wording.default is not None:
        return {"answer": wording.default}
    scope.note(asked=None, reply=None)  # so that a resume or a retry asks again
    raise Failure("timeout", f"Nobody answered {wording.question!r} in time, and it has no default.")


def _post(scope: Scope, wording: QuestionSpec) -> None:
    run = scope.run
    asked = {
        "token": secrets.token_hex(6),
        "question": wording.question,
        "context": wording.context,
        "options": list(wording.options),
        "cardinality": wording.cardinality or ("single" if wording.options else "text"),
        "via": list(scope.via),
        "to": wording.to or run.person,
        "deadline": None if wording.timeout is None else events.now() + round(wording.timeout * 1000),
    }
    run.log.append(events.QuestionAsked, scope.here, asked)
    if wording.timeout is not None:
        run.attention.set()


def validate_answer(question: Question, answer: object) -> Json:
    """The answer as it is recorded. Raises WorkbenchError, listing the options, if it is not one."""
    given = list(answer) if isinstance(answer, list | tuple) else [answer]
    if not all(isinstance(value, str | int | float) for value in given):
        raise WorkbenchError("An answer is text, or a list of texts.")
    values = [clean_text(as_text(value)) for value in given]
    if question.cardinality == "text":
        if not "".join(values).strip():
            raise WorkbenchError("The answer is empty.")
        return " ".join(values)
    options = ", ".join(question.options)
    for value in values:
        if value not in question.options:
            raise WorkbenchError(f"{value!r} is not one of the options: {options}.")
    if question.cardinality == "multiple":
        return [option for option in question.options if option in values]
    if len(values) != 1:
        raise WorkbenchError(f"Choose exactly one of: {options}.")
    return values[0]
