"""Applies a trigger's `when`, `key` and `input` to an event. No I/O."""

from workbench.definitions.triggers import Trigger
from workbench.errors import WorkbenchError
from workbench.expressions import ExpressionError, parse, render
from workbench.records.attachments import (
    MAX_BYTES,
    MAX_COUNT,
    MAX_TOTAL_BYTES,
    MB,
    Attachment,
    require_size,
    require_totals,
)
from workbench.records.triggers import Arrival, Judgement
from workbench.values import Json, as_text, clean_text, digest


def within_limits(arrival: Arrival) -> Arrival:
    """Leave out the files that no run could have attached, and if there are any, give that as the event's fault."""
    kept: list[Attachment] = []
    left_out = []
    for file in arrival.files:
        try:
            require_size(file.name, len(file.data))
            require_totals([len(each.data) for each in (*kept, file)])
        except WorkbenchError:
            left_out.append(file.name)
        else:
            kept.append(file)
    if not left_out:
        return arrival
    limits = f"{MAX_BYTES // MB} MB each, {MAX_TOTAL_BYTES // MB} MB together and {MAX_COUNT} files"
    fault = (
        f"{left_out[0][-200:]!r} is over the limit for attachments: {limits}. "
        "A retry runs the event without the files that do not fit."
    )
    return arrival._replace(files=kept, fault=arrival.fault or fault)


def judge(trigger: Trigger, arrival: Arrival) -> Judgement:
    """Decide whether an event should get a run."""
    # An event that is ignored must not use up the `key` of a later one that is wanted.
    key = _own_key(arrival)
    if arrival.passed_over:
        return Judgement(key, "ignored", arrival.passed_over)
    if trigger.when is not None:
        verdict = parse(trigger.when).explain({"input": arrival.data})
        if not verdict.holds:
            return Judgement(key, "ignored", f"`when` is false: {verdict.reason}")
    try:
        if trigger.key is not None:
            key = digest(["key", _key_for(trigger.key, arrival)])
        input_for(trigger, arrival)
    except WorkbenchError as error:
        return Judgement(key, "failed", str(error))
    return Judgement(key, "failed" if arrival.fault else "waiting", arrival.fault)


def unjudged(arrival: Arrival, reason: str) -> Judgement:
    """Fail an event that came while its trigger had errors."""
    return Judgement(_own_key(arrival), "failed", reason)


def input_for(trigger: Trigger, arrival: Arrival) -> Json:
    """Return the input of the event's run. Raises WorkbenchError if the template does not fit the event."""
    return arrival.data if trigger.input is None else _filled("input", trigger.input, arrival)


def _own_key(arrival: Arrival) -> str:
    return digest(["source", clean_text(arrival.identity)])


def _key_for(template: str, arrival: Arrival) -> str:
    value = _filled("key", template, arrival)
    if value is None or value == "":
        raise WorkbenchError("The template of `key` gives nothing for this event.")
    return as_text(value)


def _filled(setting: str, template: Json, arrival: Arrival) -> Json:
    try:
        return render(template, {"input": arrival.data})
    except ExpressionError as error:
        raise WorkbenchError(f"The template of `{setting}` does not fit this event: {error}") from None
