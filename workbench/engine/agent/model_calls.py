"""One model step: wait for a turn, reserve its worst case, call, settle, and try again if the fault may pass."""

import asyncio
import random
from dataclasses import replace
from functools import partial

from workbench.display.formatting import count, duration, money
from workbench.engine import ledger
from workbench.engine.agent import waiting
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope
from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest, Unscripted, likely_tokens
from workbench.providers.faults import Fault
from workbench.providers.gate import Caller, OutOfPatience
from workbench.records import events
from workbench.records.enums import ErrorKind, Status
from workbench.records.messages import ModelOutput, StopReason
from workbench.records.model_config import ModelConfig
from workbench.records.payloads import ChargeData, RetryData
from workbench.records.results import Usage
from workbench.values import Json

MAX_ATTEMPTS = 5
_MAX_SCHEMA_ATTEMPTS = 2
_FIRST_BACKOFF_SECONDS = 0.5
_MAX_RETRY_AFTER_SECONDS = 60
# A provider's count is an estimate too.
_COUNT_MARGIN = 1.02
_COUNT_SLACK = 10
_CUT_OFF = (StopReason.MAX_TOKENS, StopReason.CONTEXT_FULL)


class Overflow(Failure):
    """The prompt does not fit the model's window."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorKind.CONTEXT, message)


class Refused(Failure):
    """The model, or the provider's filter, will not answer these messages."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorKind.MODEL, message)


class Unfinished(Failure):
    """The reply was cut off."""

    def __init__(self, message: str, reply: ModelReply) -> None:
        super().__init__(ErrorKind.MODEL, message)
        self.reply = reply


async def call_model(request: ModelRequest, scope: Scope, _input: Json) -> ModelOutput:
    """Do the work of a model step. Raises Failure unless the model gives a whole reply."""
    config = request.config
    caller = waiting.caller_for(scope, config)
    faults: list[Fault] = []  # Those that are waited out do not count as tries.
    while True:
        try:
            grant = await _admit(scope, caller, request)
            limited = request._replace(max_tokens=grant.need.output_tokens) if grant else request
            with waiting.trying(scope, caller):
                reply = await _attempt(scope, limited, grant)
        except OutOfPatience as impatience:
            raise _out_of_patience(scope, config, caller, impatience) from None
        except Unscripted as error:
            raise Failure(ErrorKind.MODEL, f"{config.name}: {error}", caught_at=_whole_run(scope)) from None
        except ModelError as error:
            if error.fault.is_waited_out:
                # Only the 1st, 2nd, 4th, 8th and so on are recorded, or an outage would flood the journal.
                if caller.refusals.bit_count() == 1:
                    _record_retry(scope, error, len(faults) + caller.refusals, caller.pause)
                continue
            faults.append(error.fault)
            if not _may_try_again(faults):
                raise _failure(scope, config, error, len(faults)) from None
            seconds = _back_off(error, len(faults))
            _record_retry(scope, error, len(faults) + caller.refusals, seconds)
            await asyncio.sleep(seconds)
        else:
            if reply.warning:
                scope.note(warning=reply.warning)
            _require_whole(reply, limited, grant)
            return {"content": reply.content, "stop_reason": str(reply.stop_reason)}


def _may_try_again(faults: list[Fault]) -> bool:
    if faults[-1] in (Fault.NO_ACCESS, Fault.CONTEXT_OVERFLOW, Fault.REFUSED, Fault.REJECTED):
        return False
    return len(faults) < MAX_ATTEMPTS and faults.count(Fault.SCHEMA_BROKEN) < _MAX_SCHEMA_ATTEMPTS


def _failure(scope: Scope, config: ModelConfig, error: ModelError, tries: int) -> Failure:
    """Return the failure of a call whose last try ended in this error."""
    message = f"{config.name}: {error}"
    if tries > 1:
        message += f" (tried {tries} times)"
    if error.fault is Fault.CONTEXT_OVERFLOW:
        return Overflow(message)
    if error.fault is Fault.REFUSED:
        return Refused(message)
    if error.fault.is_of_whole_provider:
        return Failure(ErrorKind.MODEL, message, caught_at=scope.provider_boundary)
    return Failure(ErrorKind.MODEL, message)


def _out_of_patience(scope: Scope, config: ModelConfig, caller: Caller, refusal: OutOfPatience) -> Failure:
    waited = duration(round(caller.patience * 1000))
    where = f"the `patience` under [models.{config.tier}] in workbench.toml"
    message = f"{config.name}: {refusal} (no call succeeded for {waited}, {where})"
    return Failure(ErrorKind.MODEL, message, caught_at=scope.provider_boundary)


def _whole_run(scope: Scope) -> str:
    """Return the path of the root step or, in a batch, of the item, which stands for a run of its own."""
    if "batch" in scope.run.state.header:
        return scope.error_boundaries[1]
    return scope.error_boundaries[0]


async def _admit(scope: Scope, caller: Caller, request: ModelRequest) -> ledger.Grant | None:
    """Wait until the gate lets the call through and its worst case fits under every cap, and reserve that.

    A call holds no reservation while it waits at the gate, and no place at the gate while it waits for a cap.
    """
    run = scope.run
    input_tokens = request.input_bound() if scope.accounts else 0
    has_asked_for_count = False
    while True:
        await waiting.wait_for_turn(scope, caller, request.config)
        if not scope.accounts:
            return None
        need = ledger.Need(
            input_tokens, request.max_tokens, request.config.rates, _may_be_regional(scope, request.config)
        )
        # Counting costs a request, so it is done only when the rough bound does not fit. A script is always asked,
        # because its usage has nothing to do with the size of the request.
        if not has_asked_for_count and (run.plan.scripted or not ledger.fits(scope.accounts, need)):
            has_asked_for_count = True
            counted = await run.providers[request.config.tier].count_tokens(request)
            if counted is not None:
                input_tokens = int(counted * _COUNT_MARGIN) + _COUNT_SLACK
            continue
        decision = ledger.reserve(scope.accounts, need)
        if isinstance(decision, ledger.Grant):
            return decision
        if isinstance(decision, ledger.OverCap):
            needed = _amount(decision.account, decision.needed)
            raise _cap_reached(decision.account, f"the next call could take {needed}")
        await run.settled.wait()


def _may_be_regional(scope: Scope, config: ModelConfig) -> bool:
    if config.rates is None or scope.run.plan.scripted:
        return False
    return config.rates.may_be_regional or config.tier in scope.run.regional_tiers


async def _attempt(scope: Scope, request: ModelRequest, grant: ledger.Grant | None) -> ModelReply:
    """Call the provider once, and charge for the call however it ends."""
    log = scope.run.log
    meter = Meter(partial(log.stream, scope.here))
    if grant:
        # What a resume charges if this process dies before the call is settled.
        scope.note(reserved=_worst_case(grant.need))
    reply = None
    was_cut_off = False
    try:
        await log.commit()
        reply = await scope.run.providers[request.config.tier].complete(request, meter)
        if reply.stop_reason == StopReason.SCHEMA_BROKEN:
            raise ModelError("The reply broke the schema that the provider was enforcing", Fault.SCHEMA_BROKEN)
        return reply
    except ModelError as error:
        if error.fault.is_waited_out and meter.output_began:
            error.fault = Fault.OVERLOAD_IN_REPLY
        was_cut_off = reply is None and meter.usage is not None and not error.fault.is_waited_out
        raise
    except asyncio.CancelledError:
        was_cut_off = meter.usage is not None
        if grant and not was_cut_off:
            # The provider may have read the request, though it had not yet said so.
            meter.usage = Usage(input_tokens=grant.need.input_tokens)
        raise
    finally:
        log.end_stream(scope.here)
        _settle(scope, request, grant, meter, was_cut_off=was_cut_off and not scope.run.plan.scripted)
        if reply is None or reply.stop_reason in _CUT_OFF:
            _keep_partial(scope, meter)
        elif scope.step.detail.get("incomplete"):
            scope.note(incomplete=False, partial=None)


def _keep_partial(scope: Scope, meter: Meter) -> None:
    if meter.streamed:
        scope.note(incomplete=True, partial={kind: meter.text(kind) for kind in meter.streamed})


def _worst_case(need: ledger.Need) -> ChargeData:
    usage = Usage(input_tokens=need.input_tokens, output_tokens=need.output_tokens)
    return {"usage": usage.to_dict(), "cost_micros": need.amount(ledger.MONEY) if need.rates else None}


def _metered(request: ModelRequest, meter: Meter) -> ChargeData:
    """Return the charge for what the provider reported, with an estimate for what it did not."""
    usage = meter.usage or Usage()
    if meter.unreported_bytes:
        # A broken stream never gets its final count.
        streamed = likely_tokens(meter.unreported_bytes)
        usage = replace(usage, output_tokens=min(request.max_tokens, max(usage.output_tokens, streamed)))
    rates = request.config.rates
    return {"usage": usage.to_dict(), "cost_micros": rates.cost(usage, meter.billing) if rates else None}


def _settle(
    scope: Scope, request: ModelRequest, grant: ledger.Grant | None, meter: Meter, *, was_cut_off: bool
) -> None:
    """Record what the attempt used, and release what was reserved for it."""
    run = scope.run
    if not (grant or meter.usage):
        return
    if meter.billing.regional:
        run.regional_tiers.add(request.config.tier)
    # A model writes unseen while it reasons, so a try that was cut off may have used all that it was allowed.
    charge = _worst_case(grant.need) if grant and was_cut_off else _metered(request, meter)
    charge["provider_usage"] = meter.provider_usage
    if was_cut_off or meter.unreported_bytes:
        charge["estimated"] = True
    run.log.append(events.Charged, scope.here, charge)
    if grant:
        ledger.settle(scope.accounts, grant, charge["cost_micros"] or 0, Usage(**charge["usage"]).total)
        run.announce_settlement()


def _back_off(error: ModelError, tries: int) -> float:
    """Return the seconds to wait after so many failed tries."""
    if error.retry_after is not None:
        return min(error.retry_after, _MAX_RETRY_AFTER_SECONDS)
    return _FIRST_BACKOFF_SECONDS * 2.0 ** (tries - 1) * random.uniform(0.75, 1)


def _record_retry(scope: Scope, error: ModelError, attempt: int, seconds: float) -> None:
    retry: RetryData = {"attempt": attempt, "message": str(error), "delay_ms": round(seconds * 1000), "discard": True}
    scope.run.log.append(events.Retried, scope.here, retry)


def _require_whole(reply: ModelReply, request: ModelRequest, grant: ledger.Grant | None) -> None:
    """Fail if the reply was cut off or refused. If a cap had lowered its limit, that cap stops the work."""
    if reply.is_whole:
        return
    name = request.config.name
    limit = count(request.max_tokens, "token")
    match reply.stop_reason:
        case StopReason.MAX_TOKENS:
            if grant and grant.lowered_by:
                raise _cap_reached(grant.lowered_by, f"the reply was cut off at the {limit} that were left for it")
            message = f"The reply of {name} was cut off at {limit}. Raise max_output_tokens."
        case StopReason.CONTEXT_FULL:
            message = f"The conversation of {name} no longer fits the model. Give it less to read."
        case StopReason.REFUSAL:
            raise Refused(f"The model refused to answer {name}. {reply.explanation or ''}".strip())
        case unknown:
            message = f"The reply of {name} ended for an unknown reason: {unknown}."
    raise Unfinished(message, reply)


def _amount(account: ledger.Account, amount: int) -> str:
    return money(amount) if account.kind == ledger.MONEY else count(amount, "token")


def _cap_reached(account: ledger.Account, reason: str) -> Failure:
    key = "budget" if account.kind == ledger.MONEY else "token_budget"
    spent = _amount(account, account.spent)
    limit = _amount(account, account.limit)
    message = f"{account.owner} ran out of its {key} of {limit}: it has used {spent}, and {reason}."
    return Failure(ErrorKind(account.kind), message, status=Status.STOPPED, caught_at=account.caught_at)
